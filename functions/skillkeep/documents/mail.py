"""Mail: its main headers, its body, and the text of its attachments."""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from mimetypes import guess_extension
from typing import cast

from skillkeep.documents import notation, web_page
from skillkeep.documents.extraction import extract, kind_of, load_reader, plain_text
from skillkeep.documents.result import DAMAGED, NoTextError, Reading, Source
from skillkeep.documents.unread import is_picture
from skillkeep.text.decoding import decode

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_UNREAD = "Some attachments are only named, each with the reason ({n})."
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_NEXT_MESSAGE = re.compile(rb"^From \S+ +\w{3} \w{3} .*\n", re.MULTILINE)
_DEEPEST = 10

ENCRYPTED = "It is encrypted, or wrapped in a signature. Open it in a mail program, and save that."


def read(source: Source) -> Iterator[str]:
    parsed = email.message_from_bytes(
        source.data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
    )
    if not any(name in parsed for name in (*_HEADERS, "Content-Type")):
        raise NoTextError(DAMAGED)
    if parsed.get_content_type() in _ENCRYPTED:
        raise NoTextError(ENCRYPTED)
    yield from _message(source, parsed)


def read_mailbox(source: Source) -> Iterator[str]:
    before, *messages = _NEXT_MESSAGE.split(source.data)
    if before.strip():
        raise NoTextError(DAMAGED)
    for number, data in enumerate(messages, 1):
        yield f"[Message {number}]"
        yield from _message(source, email.message_from_bytes(data, policy=email.policy.default))
        yield ""


def _message(source: Source, message: EmailMessage) -> Iterator[str]:
    for name in _HEADERS:
        if value := notation.one_line(*map(_header, message.get_all(name, []))):
            yield f"{name}: {value}"
    yield ""
    yield from _part(source, message)


def _header(value: object) -> str:
    # Bytes that were sent raw, against the standard, are most often UTF-8.
    return decode(str(value).encode(errors="surrogateescape")).text or ""


def _part(source: Source, part: EmailMessage) -> Iterator[str]:
    kind, inner = part.get_content_type(), cast("list[EmailMessage]", part.get_payload())
    if kind in _ENCRYPTED:
        yield from attachment(source, "encrypted part", None, ENCRYPTED)
    elif kind == "message/rfc822" and part.is_multipart():
        yield "\n[Attached message]"
        yield from _message(source, inner[0])
        yield "[End of the attached message]"
    elif kind == "multipart/alternative" and part.is_multipart():
        yield from _richest(source, inner)
    elif part.is_multipart():
        for one in inner:
            yield from _part(source, one)
    elif part.get_content_subtype() not in _SIGNATURES:
        yield from _leaf(source, part)
    if part.defects:
        source.note("It is cut short or malformed, so some of it may be missing or garbled.")


def _richest(source: Source, forms: list[EmailMessage]) -> Iterator[str]:
    """The last form is the one that is shown. Plain text loses tables and struck words."""
    invitations = [one for one in forms if one.get_content_type() == "text/calendar"]
    for form in reversed(forms):
        if form not in invitations and any(map(str.strip, lines := list(_part(source, form)))):
            yield from lines
            break
    for invitation in invitations:
        yield from _leaf(source, invitation)


def _leaf(source: Source, part: EmailMessage) -> Iterator[str]:
    kind, name = part.get_content_type(), part.get_filename()
    data = cast("bytes", part.get_payload(decode=True) or b"")
    is_text = part.get_content_maintype() in ("text", "multipart")
    # An attached web page names its own encoding.
    if is_text and not kind_of(name or "") and (charset := part.get_content_charset()):
        data = _as_utf_8(data, charset)
    if name or part.is_attachment() or not is_text:
        yield from attachment(source, name or f"unnamed{guess_extension(kind) or ''}", data)
        return
    text, remark = decode(data)
    source.note(remark, bool(remark))
    if kind == "text/html":
        yield from web_page.lines_of(source, text or "")
    else:
        yield "\n".join((text or "").splitlines()).rstrip()


def _as_utf_8(data: bytes, charset: str) -> bytes:
    """Leaves it as it is if the name of its encoding is unknown, wrong, or a mere default."""
    if charset != "us-ascii":
        with suppress(LookupError, UnicodeError):
            return data.decode(web_page.as_browsers_read(charset)).encode()
    return data


def attachment(source: Source, name: str, data: bytes | None, why_not: str = "") -> Iterator[str]:
    """Yields its text between two marks, or its name with the reason why it has none."""
    name = notation.one_line(name)
    reading = Reading(None, why_not) if data is None else _reading(source, name, data)
    if reading.text is None:
        source.note(_UNREAD)
        yield f"\n[Attachment: {name}, not read. {reading.why_no_text}]"
    else:
        yield f"\n[Attachment: {' '.join([f'{name}.', *reading.notes]).removesuffix('.')}]"
        yield "\n".join(reading.text.splitlines()).rstrip()
        yield "[End of the attachment]"


def _reading(source: Source, name: str, data: bytes) -> Reading:
    if source.depth == _DEEPEST:
        return Reading(None, "It lies in too many other attachments.")
    if is_picture(name):
        return Reading(None, "It is a picture.")
    if not kind_of(name):
        return plain_text(data, name)
    return extract(load_reader(name), Source(data, depth=source.depth + 1))
