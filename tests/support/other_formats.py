"""Small MSG, XLSB and ODS files, which no library here can write."""

import io
import struct
import zipfile

_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def _compound_file(root):
    """`root` maps names to bytes, or to folders like itself. Each stream is under 4,096 bytes."""
    entries, small, small_chains = [], bytearray(), []

    def add(name, content):
        entry = {"name": name, "next": _NONE, "child": _NONE, "start": _END, "size": 0}
        entries.append(entry)
        number, link = len(entries) - 1, (entry, "child")
        if isinstance(content, dict):
            entry["kind"] = 1 if number else 5
            for child in content.items():
                link[0][link[1]] = at = add(*child)
                link = entries[at], "next"
        else:
            first, count = len(small_chains), -(-len(content) // 64)
            entry.update(kind=2, start=first, size=len(content))
            small.extend(content.ljust(64 * count, b"\0"))
            small_chains.extend([*range(first + 1, first + count), _END])
        return number

    add("Root Entry", root)
    sectors, chains = bytearray(), [0xFFFFFFFD]

    def store(data):
        first, count = len(chains), -(-len(data) // 512)
        sectors.extend(data.ljust(512 * count, b"\0"))
        chains.extend([*range(first + 1, first + count), _END])
        return first

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers) + b"\xff" * (-4 * len(numbers) % 512)

    entries[0].update(start=store(bytes(small)), size=len(small))
    small_table = store(table(small_chains))
    listing = store(
        b"".join(
            struct.pack(
                "<64sHBB3I36xIQ",
                *(one["name"].encode("utf-16-le"), 2 * len(one["name"]) + 2, one["kind"], 1),
                *(_NONE, one["next"], one["child"], one["start"], one["size"]),
            )
            for one in entries
        )
    )
    places = (0, 1, listing, 0, 4096, small_table, listing - small_table, _END, 0, 0)
    header = struct.pack(
        "<8s16x5H6x10I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, *places
    )
    return header.ljust(512, b"\xff") + table(chains) + sectors


def _properties(header_bytes, values):
    streams, listed = {}, bytes(header_bytes)
    for id_, value in values.items():
        if isinstance(value, int):
            listed += struct.pack("<HHIQ", 0x40 if value >> 32 else 3, id_, 0, value)
            continue
        kind, data = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        listed += struct.pack("<HHIQ", kind, id_, 0, len(data))
        streams[f"__substg1.0_{id_:04X}{kind:04X}"] = data
    return {**streams, "__properties_version1.0": listed}


def msg(values, recipients=(), attachments=()):
    """Each of these maps the ids of properties to their values."""
    root = _properties(32, {0x1A: "IPM.Note", **values})
    for kind, parts in (("recip", recipients), ("attach", attachments)):
        for number, part in enumerate(parts):
            root[f"__{kind}_version1.0_#{number:08X}"] = _properties(8, part)
    return _compound_file(root)


def _archive(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def _record(kind, data=b""):
    head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
    return bytes([*head, len(data)]) + data


def _wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(*rows):
    cells = b""
    for number, row in enumerate(rows):
        cells += _record(0, struct.pack("<I13x", number))
        for column, value in enumerate(row):
            place = struct.pack("<II", column, 0)
            if isinstance(value, str):
                cells += _record(6, place + _wide(value))
            else:
                cells += _record(5, place + struct.pack("<d", value))
    size = _record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    listed = _record(156, bytes(8) + _wide("rId1") + _wide("Data"))
    link = '<Relationship Id="rId1" Type="{}" Target="{}"/>'
    standard = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = f"<Relationships>{link}</Relationships>"
    return _archive(
        {
            "_rels/.rels": links.format(f"{standard}/officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": listed + _record(144) + _record(132),
            "xl/_rels/workbook.bin.rels": links.format(f"{standard}/worksheet", "worksheets/1.bin"),
            "xl/worksheets/1.bin": size + _record(145) + cells + _record(146) + _record(130),
        }
    )


def ods(*rows):
    """A cell is a text, a number, or the XML of its attributes in a tuple."""

    def cell(value):
        if isinstance(value, str):
            value = (f'office:value-type="string" office:string-value="{value}"',)
        elif not isinstance(value, tuple):
            value = (f'office:value-type="float" office:value="{value}"',)
        return f"<table:table-cell {value[0]}/>"

    xml = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    table = f'<table:table table:name="Data">{xml}</table:table>'
    return _archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        }
    )
