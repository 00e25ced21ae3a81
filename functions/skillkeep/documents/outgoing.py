"""What is known of a file that a run wants to deliver, without the readers' libraries."""

import re

from skillkeep.text.file_names import extension_of

# How `every_part` reports the SHA-256 of each part, each picture, and what it cannot read.
PART_NOTE = "part:"
PICTURE_NOTE = "picture:"
OPAQUE_NOTE = "opaque:"
WITH_PARTS = ("docx", "dotx", "xlsx", "xltx", "pptx", "potx", "pdf", "html", "htm", "svg", "md")
# All four bytes, since text may begin with PK too.
ZIP = b"PK\x03\x04"

_PICTURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a(?s:.*?)\x00",
    "webp": rb"RIFF(?s:....)WEBP",
}
_OFFICE = "application/vnd.openxmlformats-officedocument."
BINARY_TYPES = {
    "docx": f"{_OFFICE}wordprocessingml.document",
    "xlsx": f"{_OFFICE}spreadsheetml.sheet",
    "pptx": f"{_OFFICE}presentationml.presentation",
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}
_TEXT_TYPES = {
    "md": "text/markdown",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "html": "text/html",
    "htm": "text/html",
    "svg": "image/svg+xml",
    "xml": "application/xml",
}


def picture_kind(data: bytes) -> str | None:
    return next((kind for kind, start in _PICTURES.items() if re.match(start, data)), None)


def media_type(name: str, data: bytes) -> str:
    otherwise = "application/octet-stream" if b"\0" in data else "text/plain"
    return (BINARY_TYPES | _TEXT_TYPES).get(extension_of(name), otherwise)
