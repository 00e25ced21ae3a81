"""Outlook's MSG files, written like other mail."""

from collections.abc import Iterator
from email.utils import format_datetime

from oxmsg import Message
from oxmsg.attachment import Attachment

from skillkeep.documents import mail, notation, web_page
from skillkeep.documents.result import DAMAGED, OLE, NoTextError, Source
from skillkeep.text.decoding import decode

# The ids of properties, from [MS-OXPROPS].
_RECIPIENT_TYPE, _DISPLAY_NAME, _SHORT_FILE_NAME, _RTF_BODY = 0x0C15, 0x3001, 0x3704, 0x1009
_SENDER_NAME, _SENDER_SMTP_ADDRESS, _SENDER_ADDRESS, _HTML_BODY = 0x0C1A, 0x5D01, 0x0C1F, 0x1013
_RECIPIENT_TYPES = {"To": 1, "Cc": 2, "Bcc": 3}


def read(source: Source) -> Iterator[str]:
    if not source.data.startswith(OLE):
        # Programmers' text files have this ending too.
        text, _ = decode(source.data)
        if text is None:
            raise NoTextError(DAMAGED)
        yield from mail.read(source) if "\nMIME-Version:" in text else [text]
        return
    # Some programs end each string with NUL.
    yield from (line.replace("\0", "") for line in _message(source, Message.load(source.data)))


def _message(source: Source, message: Message) -> Iterator[str]:
    if not message.message_class:
        raise NoTextError(DAMAGED)
    if message.message_class.upper().rstrip("\0") == "IPM.NOTE.SMIME":
        raise NoTextError(mail.ENCRYPTED)
    if not message.message_class.upper().startswith("IPM.NOTE"):
        source.note(
            "It is no mail, but an item such as an appointment. Its own fields are left out."
        )
    for name, value in _headers(message).items():
        if value:
            yield f"{name}: {notation.one_line(value)}"
    yield ""
    yield from _body(source, message)
    for one in message.attachments:
        yield from _attachment(source, one)


def _headers(message: Message) -> dict[str, str | None]:
    text = message.properties.str_prop_value
    address = text(_SENDER_SMTP_ADDRESS) or text(_SENDER_ADDRESS)
    recipients = {
        header: ", ".join(
            _person(one.name, one.email_address)
            for one in message.recipients
            if (one.properties.int_prop_value(_RECIPIENT_TYPE) or 1) & 3 == kind
        )
        for header, kind in _RECIPIENT_TYPES.items()
    }
    return {
        "From": _person(text(_SENDER_NAME), address) or message.sender,
        **recipients,
        "Date": format_datetime(message.sent_date) if message.sent_date else None,
        "Subject": message.subject,
    }


def _person(name: str | None, address: str | None) -> str:
    # Within a firm, the address may be a path in its directory.
    if name and address and name != address and "@" in address:
        return f"{name} <{address}>"
    return name or address or ""


def _body(source: Source, message: Message) -> Iterator[str]:
    try:
        html = message.html_body
    except UnicodeError:  # Its code page is not the one that it names.
        html = decode(message.properties.binary_prop_value(_HTML_BODY) or b"").text
    if lines := list(web_page.lines_of(source, html or "")):
        yield from lines
    elif message.body:
        yield "\n".join(message.body.splitlines()).rstrip()
    elif message.properties.binary_prop_value(_RTF_BODY):
        source.note("Its body is in a form of Outlook's own, and is left out. Save it as EML.")


def _attachment(source: Source, attached: Attachment) -> Iterator[str]:
    text = attached.properties.str_prop_value
    name = attached.file_name or text(_SHORT_FILE_NAME) or text(_DISPLAY_NAME) or "unnamed"
    # Signed mail is kept as it was sent, with its own attachments inside.
    if (attached.mime_type or "").startswith("multipart/signed"):
        name = "signed.eml"
    why_not = "It is a link, or an item of Outlook's own. Save the mail as EML."
    return mail.attachment(source, name.rstrip("\0"), attached.file_bytes, why_not)
