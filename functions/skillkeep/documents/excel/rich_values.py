"""Cells that hold a picture, or a linked thing such as a share. Each is saved as #VALUE!."""

from typing import NamedTuple

from skillkeep.documents.office.package import Part

_PICTURES = ("_localImage", "_webimage")


class RichValue(NamedTuple):
    # For a picture, its description.
    text: str
    is_picture: bool


def of(workbook: Part) -> dict[str | None, RichValue]:
    """Returns them by a cell's `vm`, which leads to its value through three lists."""
    structures = list(workbook.elements("rdRichValueStructure", "{*}s"))
    values = list(workbook.elements("rdRichValue", "{*}rv"))
    found: dict[str | None, RichValue] = {}
    for metadata in workbook.elements("sheetMetadata", "{*}metadata"):
        blocks = metadata.findall("{*}futureMetadata[@name='XLRICHVALUE']/{*}bk//{*}rvb")
        for number, record in enumerate(metadata.iterfind("{*}valueMetadata/{*}bk/{*}rc[1]"), 1):
            try:
                value = values[int(blocks[int(record.get("v"))].get("i"))]
                structure = structures[int(value.get("s"))]
            except IndexError:  # Metadata of another kind.
                continue
            texts = (one.text or "" for one in value.iterchildren("{*}v"))
            fields = dict(zip((key.get("n") for key in structure), texts, strict=False))
            if structure.get("t") in _PICTURES:
                found[str(number)] = RichValue(fields.get("Text", ""), is_picture=True)
            elif shown := fields.get("_DisplayString"):
                found[str(number)] = RichValue(shown, is_picture=False)
    return found
