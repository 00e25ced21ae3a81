"""Pictures for a model to look at, and for OCR. Like a reader, it runs in the reader process."""

import base64
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps, UnidentifiedImageError

from skillkeep import limits
from skillkeep.documents.every_part import EMBEDDED, embedded_bytes, pictures_on
from skillkeep.documents.outgoing import ZIP, picture_kind
from skillkeep.documents.result import NoTextError, Source

# Claude scales a longer side down anyway.
_LONGEST_SIDE = 1_568
# So that all the pictures of a run fit one request to the model.
_MOST_BYTES = 600_000
# Pixels for a point, below which a sheet's text cannot be read.
_LEGIBLE = 0.9
# Not those that Pillow hands to another program, such as EPS.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")

Image.MAX_IMAGE_PIXELS = limits.PICTURE_PIXELS
warnings.simplefilter("error", Image.DecompressionBombWarning)


def view(source: Source, *, page: int, is_sheet: bool, to: str) -> Iterator[str]:
    """Writes a picture, or a page of a PDF, as a model is to get it. Yields what it shows."""
    if b"%PDF-" in source.data[:1_024]:
        picture, shows = _page(source.data, page, is_sheet)
    else:
        opened = _opened(source.data)
        _require_page(page, count := getattr(opened, "n_frames", 1))
        opened.seek(page - 1)
        picture = _flat(opened, "white")
        shows = f"{picture.width} by {picture.height} pixels."
        shows += f" Page {page} of {count}." * (count > 1)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    data, quality = _saved(picture, "PNG"), 85
    while len(data) > _MOST_BYTES and quality > 0:
        data, quality = _saved(picture, "JPEG", quality=quality), quality - 20
    Path(to).write_bytes(data)
    yield shows


def _page(pdf: bytes, number: int, is_sheet: bool) -> tuple[Image.Image, str]:
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        document.init_forms()  # Or what is filled into a form is not drawn.
        _require_page(number, len(document))
        page = document[number - 1]
        shows = f"{'Sheet' if is_sheet else 'Page'} {number} of {len(document)}."
        width, height = page.get_size()
        scale, right, bottom = min(_LONGEST_SIDE / max(width, height), 3), 0.0, 0.0
        if is_sheet and scale < _LEGIBLE:
            scale, shows = _LEGIBLE, f"{shows} Only its top left fits."
            right, bottom = (max(side - _LONGEST_SIDE / scale, 0) for side in (width, height))
        return page.render(scale, crop=(0, bottom, right, 0)).to_pil().convert("RGB"), shows


def _require_page(number: int, count: int) -> None:
    if number > count:
        raise NoTextError(f"It has only {count:,} page(s).")


def _opened(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise NoTextError(f"A picture may have {limits.PICTURE_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise NoTextError("It is no picture, PDF or Office file, or it is damaged.") from None


def _flat(picture: Image.Image, ground: str) -> Image.Image:
    """Returns it upright, on a ground of this colour, and with nothing but its pixels."""
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I;16"):  # Pillow would make all above 255 white.
        upright = upright.convert("I").point(lambda grey: grey / 256)
    upright = upright.convert("RGBA")
    flat = Image.new("RGB", upright.size, ground)
    flat.paste(upright, mask=upright)
    return flat


def _saved(picture: Image.Image, format_: str, **options: object) -> bytes:
    picture.save(data := io.BytesIO(), format_, **options)
    return data.getvalue()


def clean(source: Source, *, digests: list[str], folder: str) -> Iterator[str]:
    """Writes the file as `clean`, with these pictures' metadata gone, and each as a PNG for OCR."""

    def keep_for_ocr(digest: str, picture: Image.Image) -> None:
        # On grey, both black and white text show.
        _flat(picture, "grey").save(Path(folder, f"{digest}.png"), compress_level=1)

    def cleaned(data: bytes) -> bytes:
        if (digest := sha256(data).hexdigest()) not in digests:
            return data
        picture = _opened(data)
        if getattr(picture, "n_frames", 1) > 1:
            raise NoTextError("It holds an animation, which cannot be checked. Use one picture.")
        keep_for_ocr(digest, picture)
        upright = ImageOps.exif_transpose(picture)
        upright.info = {k: v for k, v in upright.info.items() if k == "transparency"}
        # A Word file that gives no size for a picture takes it from its resolution.
        resolution = {"dpi": picture.info["dpi"]} if "dpi" in picture.info else {}
        return _saved(upright, picture.format or "PNG", quality=95, **resolution)

    data = source.data
    if data.startswith(b"%PDF-"):
        # Its pictures' bytes stay as they are, and `every_part` gives the guard their strings.
        with closing(pypdfium2.PdfDocument(data)) as document:
            for digest, image in (one for page in document for one in pictures_on(page)):
                if digest in digests:
                    keep_for_ocr(digest, image.get_bitmap(render=True).to_pil())
    else:
        data = _with_pictures(data, cleaned)
    Path(folder, "clean").write_bytes(data)
    yield "."


def _with_pictures(data: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Returns a picture, an Office file or a text, with each picture in it changed."""
    if picture_kind(data):
        return change(data)
    if not data.startswith(ZIP):

        def changed(found: re.Match[str]) -> str:
            new = change(old := embedded_bytes(found))
            return found[0] if new is old else found["start"] + base64.b64encode(new).decode()

        return EMBEDDED.sub(changed, data.decode()).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        for entry in old.infolist():
            part = old.read(entry)
            may_hold_one = picture_kind(part) or part.startswith(ZIP)
            new.writestr(entry, _with_pictures(part, change) if may_hold_one else part)
    return packed.getvalue()
