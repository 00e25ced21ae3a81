from email.message import EmailMessage

import pytest

from support.documents import lines, reading, word_file
from support.other_formats import msg
from support.pdfs import pdf
from support.pictures import picture

HEAD = ["From: Jörg <j@example.org>", "Date: Tue, 09 Jun 2026 08:00:00 +0000", "Subject: Größe", ""]
STRUCK = "<p>Pay <s>300</s> 400 €</p>"


def mail(body="Hello", **options):
    message = EmailMessage()
    for line in HEAD[:-1]:
        name, _, value = line.partition(": ")
        message[name] = value
    message.set_content(body, **options)
    return message


def body_of(message):
    read = lines("a.eml", bytes(message))
    assert read[:4] == HEAD
    return list(filter(None, read[4:]))


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "windows-1252"])
def test_a_body_reads_alike_however_it_is_sent(cte, charset):
    assert body_of(mail("Pay 400 €\nby Friday", cte=cte, charset=charset)) == [
        "Pay 400 €",
        "by Friday",
    ]


@pytest.mark.parametrize("charset", ["us-ascii", "no-such", "utf-8"])
def test_raw_utf_8_is_read_whatever_is_declared(charset):
    data = f"Subject: Größe\r\nContent-Type: text/plain; charset={charset}\r\n\r\n400 €".encode()
    assert lines("a.eml", data) == ["Subject: Größe", "", "400 €"]


def test_the_form_that_is_shown_is_read_and_only_once():
    message = mail("Pay 300 400 €")
    message.add_alternative(STRUCK, subtype="html")
    assert body_of(message) == ["Pay ~~300~~ 400 €"]


def test_attachments_are_read_or_named_with_the_reason():
    message = mail()
    files = {"a.pdf": pdf("Offer"), "b.png": picture(), "c.doc": b"\0", "d.docx": word_file()[:99]}
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(mail("Earlier"))
    assert body_of(message) == [
        "Hello",
        *("[Attachment: a.pdf]", "[Page 1]", "Offer", "[End of the attachment]"),
        "[Attachment: b.png, not read. It is a picture.]",
        "[Attachment: c.doc, not read. It is in Word's old format (.doc), which has no reader. "
        "Save it as DOCX or PDF.]",
        "[Attachment: d.docx, not read. It is damaged, or is not what its name says. "
        "Export it again.]",
        *("[Attached message]", *HEAD[:-1], "Earlier", "[End of the attached message]"),
    ]
    assert reading("a.eml", bytes(message)).notes == [
        "Some attachments are only named, each with the reason (3)."
    ]


def test_mail_within_mail_ends_somewhere():
    message = mail("Innermost")
    for _ in range(12):
        inner, message = bytes(message), mail()
        message.add_attachment(inner, "application", "octet-stream", filename="a.eml")
    assert "not read. It lies in too many" in reading("a.eml", bytes(message)).text


def test_a_mail_that_is_cut_short_says_so():
    message = mail()
    message.add_attachment("x" * 999, filename="a.txt")
    assert "cut short" in reading("a.eml", bytes(message)[:-300]).notes[0]


def test_an_encrypted_mail_says_so():
    data = b"Subject: x\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG"
    assert "encrypted" in reading("a.eml", data).why_no_text


def test_a_mailbox_is_read_message_by_message():
    start = b"From j@example.org Tue Jun  9 08:00:00 2026\n"
    data = b"".join(start + bytes(mail(text, cte="base64")) for text in ("One", "Two"))
    assert lines("a.mbox", data) == ["[Message 1]", *HEAD, "One", "", "[Message 2]", *HEAD, "Two"]


def test_outlooks_mail_reads_like_any_other():
    sent = (1_780_992_000 + 11_644_473_600) * 10**7
    data = msg(
        {0x0C1A: "Jörg", 0x0C1F: "j@example.org", 0x39: sent, 0x37: "Größe\0", 0x1000: "Hello\r\n"},
        [{0x3001: "Ann", 0x3003: "/O=FIRM/CN=ANN", 0x0C15: 1}, {0x39FE: "b@a.org", 0x0C15: 2}],
        [{0x3707: "a.csv", 0x3701: b"a,1"}, {0x3001: "Agenda"}],
    )
    assert list(filter(None, lines("a.msg", data))) == [
        *(HEAD[0], "To: Ann", "Cc: b@a.org", *HEAD[1:3], "Hello"),
        *("[Attachment: a.csv]", "a,1", "[End of the attachment]"),
        "[Attachment: Agenda, not read. It is a link, or an item of Outlook's own. "
        "Save the mail as EML.]",
    ]


def test_outlooks_richest_body_is_read_and_one_that_cannot_be_is_noted():
    values = {0x1000: "Pay 300 400", 0x1013: STRUCK.encode(), 0x3FDE: 65001}
    assert lines("a.msg", msg(values)) == ["Pay ~~300~~ 400 €"]
    assert "is left out" in reading("a.msg", msg({0x37: "Hi", 0x1009: b"LZFu"})).notes[0]


def test_a_programmers_msg_file_is_text():
    assert lines("Point.msg", b"float64 x\n") == ["float64 x"]


def test_the_attachments_inside_outlooks_signed_mail_are_read():
    signed = (
        b"Content-Type: multipart/signed; boundary=b\n\n--b\n"
        b"Content-Disposition: attachment; filename=a.txt\n"
        b"Content-Transfer-Encoding: base64\n\nUGF5IDQwMA==\n--b--\n"
    )
    data = msg({0x37: "Hi"}, attachments=[{0x370E: "multipart/signed", 0x3701: signed}])
    assert "Pay 400" in lines("a.msg", data)
