"""How the time and the memory of reading a document grow with its size."""

import base64
import json
import subprocess
import sys

from benchmarks.bench import row
from support.office import cell, docx, paragraph, table, text_cell, xlsx
from support.other_formats import ods, xlsb
from support.pdfs import drawn_pdf, text_at

# In a new process that collects garbage as the reader process does. Imports are not counted.
_MEASURE = """
import gc, json, sys, time
from skillkeep.documents.extraction import Source, extract, load_reader
def megabytes(name):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if name in line) / 1024
gc.set_threshold(100_000)
reader = load_reader(sys.argv[1])
seconds, before = time.process_time(), megabytes("VmRSS")
reading = extract(reader, Source(sys.stdin.buffer.read()))
assert reading.text, reading.why_no_text
print(json.dumps([time.process_time() - seconds, megabytes("VmHWM") - before]))
"""


def _word_table(first_cell):
    return lambda rows: docx(table(*(first_cell(n) + cell(f"item {n}") for n in range(rows))))


def _nested(number):
    inner = cell(f"part {number}")
    for _ in range(3):
        inner = cell(table(inner) + paragraph(""))
    return inner


def _sheet(cells, around=lambda rows: ""):
    def make(rows):
        xml = "".join(f'<row r="{n}">{cells(n)}</row>' for n in range(1, rows + 1))
        return xlsx(xml, around(rows))

    return make


def _record(row_):
    numbers = "".join(f'<c r="{column}{row_}"><v>{row_}.5</v></c>' for column in "BCDE")
    return text_cell(f"A{row_}", f"G-{row_}") + numbers


def _merges(rows):
    pairs = "".join(f'<mergeCell ref="B{n}:C{n + 1}"/>' for n in range(1, rows, 2))
    return f'<mergeCells><mergeCell ref="A1:A{rows}"/>{pairs}</mergeCells>'


def _web_table(rows):
    first = f"<tr><td rowspan={rows}>North<td>item"
    nested = (f"<tr><td><table><tr><td>item<td>{n}</table>" for n in range(1, rows))
    return f"<table>{first}{''.join(nested)}</table>".encode()


def _pdf_table(rows):
    page = "".join(text_at(x, 780 - 14 * n, f"item {n}") for n in range(50) for x in (50, 200, 350))
    return drawn_pdf(*[page] * (rows // 50))


def _mail(rows):
    head = b"Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n"
    return head + base64.encodebytes(_web_table(rows))


def _rtf_table(rows):
    cells = (rf"\trowd\intbl Gr\'f6\'dfe\cell{{\strike {n}}}\cell\row" for n in range(rows))
    return rf"{{\rtf1 {''.join(cells)}}}".encode()


def _records(write):
    return lambda rows: write(*((f"G-{n}", n, n + 0.5) for n in range(rows)))


_CASES = {
    ("a plain table", "docx"): _word_table(lambda n: cell("North")),
    ("one cell merged down every row", "docx"): _word_table(
        lambda n: cell("", "<w:vMerge/>") if n else cell("North", '<w:vMerge w:val="restart"/>')
    ),
    ("tables nested four deep", "docx"): _word_table(_nested),
    ("a sparse table", "docx"): _word_table(
        lambda n: f'<w:trPr><w:gridBefore w:val="{n % 60}"/></w:trPr>'
    ),
    ("a plain sheet", "xlsx"): _sheet(_record),
    ("merges in every row", "xlsx"): _sheet(_record, _merges),
    ("an empty cell in the last column", "xlsx"): _sheet(
        lambda n: f'{_record(n)}<c r="XFD{n}" s="1"/>'
    ),
    ("a value in the last column", "xlsx"): _sheet(
        lambda n: _record(n) + text_cell(f"XFD{n}", "far")
    ),
    ("a merged and nested table", "html"): _web_table,
    ("a table", "pdf"): _pdf_table,
    ("a plain sheet", "xlsb"): _records(xlsb),
    ("a plain sheet", "ods"): _records(ods),
    ("a merged and nested table", "eml"): _mail,
    ("a table", "rtf"): _rtf_table,
}


def growth(_bench):
    row("File", "5,000 rows", "50,000 rows", "Times the time", "Times the memory")
    for (name, extension), make in _CASES.items():
        command = [sys.executable, "-c", _MEASURE, f"a.{extension}"]
        small, large = (
            json.loads(subprocess.check_output(command, input=make(rows)))
            for rows in (5_000, 50_000)
        )
        row(
            f"{extension.upper()}, {name}",
            *(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (small, large)),
            *(f"{after / before:.1f}" for before, after in zip(small, large, strict=True)),
        )
