"""Why a file of a known format has no text, and what to save it as."""

from skillkeep.text.file_names import extension_of

PICTURE = "It is a picture, so it has no text. A run can look at it, if its model takes images."

_PICTURES = ("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "avif")
_FORMATS = {
    extension: f"It is {name} (.{extension}), which has no reader. {advice}"
    for extensions, name, advice in (
        ("doc dot", "in Word's old format", "Save it as DOCX or PDF."),
        ("odt ott fodt", "an OpenDocument text", "Save it as DOCX or PDF."),
        ("pages wpd wps hwp sxw", "a word processor's own file", "Save it as DOCX or PDF."),
        ("ppt pps pot", "in PowerPoint's old format", "Save it as PPTX or PDF."),
        ("odp otp fodp", "an OpenDocument presentation", "Save it as PPTX or PDF."),
        ("key", "a Keynote presentation", "Save it as PPTX or PDF."),
        ("numbers fods", "a spreadsheet program's own file", "Save it as XLSX or CSV."),
        ("parquet sqlite db mdb accdb dbf sav dta", "a data file", "Save its tables as CSV."),
        ("epub mobi xps oxps djvu one pub", "a publication or notebook", "Save it as PDF."),
        ("odg vsd vsdx dwg", "a drawing", "Save it as PDF."),
        ("heic heif psd", "a picture in a rare format", "Save it as PNG or JPEG."),
        ("pst ost", "an Outlook mailbox", "Save its messages as EML or MSG."),
        ("zip 7z rar tar gz tgz bz2 xz", "an archive", "Unpack it, and store its files."),
        ("mp3 m4a wav ogg flac mp4 mov webm", "a recording", "Store a transcript of it."),
    )
    for extension in extensions.split()
}
# These may be markup inside, which is no more their text than other bytes would be.
_NEVER_PLAIN = ("doc", "fodt", "fodp", "fods")


def is_picture(path: str) -> bool:
    return extension_of(path) in _PICTURES


def is_never_plain(path: str) -> bool:
    return extension_of(path) in _NEVER_PLAIN


def why_no_text(path: str) -> str | None:
    """Returns None for an unknown format."""
    return PICTURE if is_picture(path) else _FORMATS.get(extension_of(path))
