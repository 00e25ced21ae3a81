"""The files that come with a request. They are checked before a run is counted."""

import base64
import io
import time
import zipfile
from hashlib import sha256
from operator import not_
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found, quoted
from skillkeep.inputs import Id, Input, Text
from skillkeep.reading.objects import locate
from skillkeep.store.aws.bucket import Original
from skillkeep.store.library.files import damage_as
from skillkeep.store.runs import uploads
from skillkeep.store.runs.runs import StoredFolder
from skillkeep.store.runs.work_folders import Storage, WorkFile, folders_of
from skillkeep.text import file_names

_OFFICE = ("docx", "xlsx", "pptx")
_FORMS = "{name, text}, {name, base64}, {uploadId} or {id}"

FileName = Annotated[Text, AfterValidator(file_names.checked)]


class Attachment(Input):
    name: FileName | None = None
    text: str | None = None
    base64: str | None = None
    id: Id | None = None
    upload_id: Annotated[str, Field(min_length=1, max_length=100)] | None = Field(
        default=None, exclude_if=not_
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        forms = sum(form is not None for form in (self.text, self.base64, self.id, self.upload_id))
        if forms != 1 or not (self.name or self.id or self.upload_id):
            raise ValueError(f"should be {_FORMS}")
        return self


Attachments = Annotated[
    list[Attachment],
    Field(description=f"Files to work on: {_FORMS}. Use start_upload for a large one."),
]


def too_large() -> ApiError:
    limit = f"{limits.WORK_BYTES // limits.MIB} MiB and {limits.WORK_FILES:,} files"
    return ApiError("request_too_large", f"A run's files are over the limit of {limit}.")


def require_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        limit = f"{limits.FILE_BYTES // limits.MIB} MiB"
        raise ApiError("request_too_large", f"{quoted(name)} is over the limit of {limit} a file.")


def work_files(
    caller: Caller, attachments: list[Attachment], storage: Storage
) -> dict[str, WorkFile]:
    if len(attachments) > limits.WORK_FILES:
        raise too_large()
    sent = {one.upload_id: _upload(caller, one.upload_id) for one in attachments if one.upload_id}
    if sum(upload.size for upload in sent.values()) > limits.WORK_BYTES:
        raise too_large()
    files: dict[str, WorkFile] = {}
    room = limits.WORK_BYTES
    for one in attachments:
        if one.id:
            name, file = copy_of(caller, one.id, storage, one.name)
        elif one.upload_id:
            name, file = _uploaded(sent[one.upload_id], storage, one.name)
        else:
            name, file = _inline(one, storage)
        if files.setdefault(name, file) is not file:
            raise _clash(name)
        if (room := room - file.content.size) < 0:
            raise too_large()
    if both := files.keys() & folders_of(files):
        raise _clash(both.pop())
    return files


def joined(earlier: list[StoredFolder], attached: list[StoredFolder]) -> list[StoredFolder]:
    """Returns a turn's work folder. Refuses files that would push out those of the turns before."""
    parts = [*earlier, *attached]
    sizes = {name: size for part in parts for name, size in part.sizes.items()}
    folders = {name for part in parts for name in part.folders}
    advice = "Nothing was changed. Attach less, or start a new conversation."
    if max(len(sizes), len(folders)) > limits.WORK_FILES or sum(sizes.values()) > limits.WORK_BYTES:
        message = f"{too_large().message} Those of earlier turns count too. {advice}"
        raise ApiError("request_too_large", message)
    if folders & sizes.keys():
        message = '"files": a name would be both a file and a folder, with those of earlier turns.'
        raise ApiError("invalid_request", f"{message} Give it another `name`.")
    # The last one speaks for all, so that the run's record stays within its size.
    bare = [part.bare() for part in parts[:-1]]
    whole = {"sizes": sizes, "folders": sorted(folders)}
    return [*bare, *(part.model_copy(update=whole) for part in parts[-1:])]


def copy_of(
    caller: Caller, id_: str, storage: Storage, name: str | None = None
) -> tuple[str, WorkFile]:
    """Copies any file that the key may read, with its own name unless another is given."""
    found = locate(caller, id_)
    if (stored := found.file) is None:
        raise _refused(found.path, "is a folder. Give each of its files")
    try:
        name = name or file_names.checked(found.name)
    except ValueError as rule:
        raise _refused(found.name, f"{rule} as a name. Attach it with another `name`") from None
    if file_names.extension_of(name) in ("pdf", *_OFFICE):
        _require_whole(name, stored.read_bytes())
    with damage_as(stored.if_damaged):
        content = storage.copy_of(stored.facts.sha256, stored.facts.size, Original(stored.key))
    return name, WorkFile(content=content, is_callers=True, source=found.path)


def _upload(caller: Caller, upload_id: str) -> uploads.Upload:
    upload = caller.rows.get(uploads.row(caller.org.name, upload_id), uploads.Upload)
    if upload is None or upload.key_id != caller.key.id or time.time() > upload.expires_at:
        raise not_found("An upload can be attached for a day, with the key that started it.")
    return upload


def _uploaded(upload: uploads.Upload, storage: Storage, name: str | None) -> tuple[str, WorkFile]:
    name = name or upload.name
    if (arrived := upload.read()) is None:
        raise _refused(name, f"has not arrived. PUT exactly its {upload.size:,} bytes to its link")
    data, original = arrived
    _require_whole(name, data)
    content = storage.copy_of(sha256(data).hexdigest(), len(data), original)
    return name, WorkFile(content=content, is_callers=True)


def _inline(attachment: Attachment, storage: Storage) -> tuple[str, WorkFile]:
    name = attachment.name or ""
    if attachment.text is not None:
        data = attachment.text.encode()
    else:
        # As people send it: wrapped, in either alphabet, unpadded, or as a data URL.
        digits = "".join((attachment.base64 or "").rpartition(";base64,")[2].split()).rstrip("=")
        try:
            data = base64.b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)
        except ValueError:
            raise _refused(name, "is not valid base64. Encode it again") from None
    _require_whole(name, data)
    return name, WorkFile(content=storage.content_of(data), is_callers=True)


def _clash(name: str) -> ApiError:
    return _refused(name, "clashes with another file's name. Give it a `name` of its own")


def _require_whole(name: str, data: bytes) -> None:
    """Refuses a file that, at a quick look, is cut short, locked or not what its name says."""
    extension = file_names.extension_of(name)
    is_bad_pdf = extension == "pdf" and not (b"%PDF-" in data[:1_024] and b"%%EOF" in data)
    if is_bad_pdf or (extension in _OFFICE and not _is_an_office_file(data)):
        raise _refused(name, "is damaged, locked, or not what its name says. Export it again")


def _is_an_office_file(data: bytes) -> bool:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_XML_BYTES:
                return False
            names = map(str.lower, archive.namelist())
            return "[content_types].xml" in names and archive.testzip() is None
    except Exception:  # A damaged archive can make zipfile raise anything.
        return False


def _refused(name: str, problem: str) -> ApiError:
    return ApiError("invalid_request", f'"files": {quoted(name)} {problem}.')
