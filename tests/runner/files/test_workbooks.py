"""A delivered workbook has its values."""

import io
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table

from support.api import followed
from support.files import prose, skill
from support.model import says, tool_results, uses, verdict
from support.needs import need_programs
from support.pictures import attached

METHOD = " ".join(prose(60).split())
DELIVER = "deliver_file", {"path": "a.xlsx"}


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", METHOD, server=True))


@pytest.fixture
def office(stack, bubblewrap):
    need_programs("soffice")
    stack.set_sandbox(bubblewrap)
    yield
    stack.set_sandbox(None)


def workbook(*cells):
    book = openpyxl.Workbook()
    book.active.append(cells)
    (chart := BarChart()).add_data(Reference(book.active, 1, 1, 2, 1))
    book.create_sheet("Chart").add_chart(chart)
    book.save(data := io.BytesIO())
    return data.getvalue()


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_sheet(data, old, new):
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name, part in parts(data).items():
            archive.writestr(name, part.replace(old, new, 1) if "sheet1" in name else part)
    assert changed.getvalue() != data
    return changed.getvalue()


def run(api, model, data, *calls):
    model.script(uses(*calls), says("Done."))
    answer = api.call("run_skill", skill="coach", request="Hi", files=[attached("a.xlsx", data)])
    files = [followed(file["url"]).content for file in answer["files"]]
    return answer, tool_results(model.requests[-1]), files


def first_row(data, **options):
    return list(next(openpyxl.load_workbook(io.BytesIO(data), **options).active.values))


def test_formulas_get_their_results_and_nothing_else_changes(api, model):
    cells = [2, 3, "=A1*B1", '="n"&C1', "=C1>5", "=SUM(A1:C1)"]
    answer, _, [got] = run(api, model, sent := workbook(*cells), DELIVER)
    assert (first_row(got, data_only=True), first_row(got)) == ([2, 3, 6, "n6", True, 11], cells)
    changed = [name for name, part in parts(got).items() if part != parts(sent)[name]]
    assert (changed, list(parts(got))) == (["xl/worksheets/sheet1.xml"], list(parts(sent)))
    assert "notices" not in answer


@pytest.mark.parametrize(("saved", "result"), [(b"7", 7), (b"0", 2)])
def test_a_saved_result_stays_unless_it_is_a_librarys_zero(api, model, saved, result):
    sent = with_sheet(workbook("=1+1", "=2+2"), b"<v></v>", b"<v>%s</v>" % saved)
    assert first_row(run(api, model, sent, DELIVER)[2][0], data_only=True) == [result, 4]


def test_errors_are_told_to_the_model_before_it_delivers(api, model):
    sent = workbook("=1/0", "=Gone!A1")
    answer, [heard], _ = run(api, model, sent, DELIVER)
    assert "Sheet!A1 is #DIV/0!, Sheet!B1 is #REF!" in heard
    assert "skill_sealed" not in heard
    assert (answer["files"], answer["withheldFiles"]) == ([], 1)
    answer, _, [got] = run(api, model, sent, DELIVER, DELIVER)
    assert (first_row(got, data_only=True), answer["withheldFiles"]) == (["#DIV/0!", "#REF!"], 0)


@pytest.mark.parametrize(("cell", "why"), [("=IFERROR(MYRATE(1),5)", "MYRATE"), ("=A1", "CIRC")])
def test_what_cannot_be_computed_is_a_notice_and_never_a_wrong_value(api, model, cell, why):
    answer, heard, [got] = run(api, model, sent := workbook(cell), DELIVER, DELIVER)
    [notice] = answer["notices"]
    assert (why in heard[0], why in notice, notice[:7], got) == (True, True, "a.xlsx:", sent)


def test_with_libreoffice_a_balance_check_rounds_as_in_excel(api, model, office):
    _, _, [got] = run(api, model, workbook(0.1, 0.2, "=A1+B1=0.3", '="x"&A1+B1'), DELIVER)
    assert first_row(got, data_only=True)[2:] == [True, "x0.3"]


def test_a_declined_run_has_no_such_notice(api, model):
    model.review(verdict(True))
    assert "notices" not in run(api, model, workbook("=MYRATE(1)"), DELIVER, DELIVER)[0]


def test_the_guard_reads_the_results(api, model):
    hidden = METHOD.translate(str.maketrans("aeiou", "12345"))[:250]
    formula = "A1"
    for digit, letter in zip("12345", "aeiou", strict=True):
        formula = f'SUBSTITUTE({formula},"{digit}","{letter}")'
    _, [heard], files = run(api, model, workbook(hidden, f"={formula}"), DELIVER)
    assert ("copies the skill's" in heard, files) == (True, [])


def test_a_sheet_is_read_with_its_row_numbers_and_column_letters(api, model):
    book = openpyxl.Workbook()
    book.active["B3"], book.active["E3"], book.active["E7"] = "Item", "Price", 9
    book.save(data := io.BytesIO())
    _, [heard], _ = run(api, model, data.getvalue(), ("read_work_file", {"path": "a.xlsx"}))
    assert heard.splitlines()[1:4] == ["row,,B,,E", "3,,Item,,Price", "7,,,,9"]


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        ("=SUMPRODUCT(LEN(A1:B1))", 3),
        ("=IFERROR(SUMPRODUCT(ABS(A1:B1)),0)", 35),
        ('=SUMPRODUCT(--ISNUMBER(SEARCH("3",A1:B1)))>0', True),
        ('="n"&SUMPRODUCT(1/COUNTIF(A1:B1,A1:B1))', "n2"),
        ("=MATCH(2,INDEX(LEN(A1:B1),0),0)", 2),
    ],
)
def test_a_function_of_each_cell_is_right_or_has_no_value(api, model, request, formula, result):
    sent = workbook(5, 30, formula)
    answer, _, [got] = run(api, model, sent, DELIVER, DELIVER)
    assert ("each cell of a range" in answer["notices"][0], got) == (True, sent)
    request.getfixturevalue("office")
    answer, _, [got] = run(api, model, sent, DELIVER)
    assert (first_row(got, data_only=True), first_row(got)[2]) == ([5, 30, result], formula)
    assert "notices" not in answer


@pytest.mark.usefixtures("office")
def test_libreoffice_computes_the_formulas_of_a_table(api, model):
    book = openpyxl.Workbook()
    for row in (["Price", None, "=SUM(Sales[Price])"], [2], [3]):
        book.active.append(row)
    book.active.add_table(Table(displayName="Sales", ref="A1:A3"))
    book.save(data := io.BytesIO())
    assert first_row(run(api, model, data.getvalue(), DELIVER)[2][0], data_only=True)[2] == 5


@pytest.mark.usefixtures("office")
@pytest.mark.parametrize("cell", ["=IFERROR(MYRATE(1),5)", "=IFERROR(_xlfn.NEWER(1),5)", "=A1"])
def test_what_libreoffice_cannot_compute_has_no_value_either(api, model, cell):
    answer, _, [got] = run(api, model, sent := workbook(cell), DELIVER, DELIVER)
    assert (len(answer["notices"]), got) == (1, sent)


def test_a_librarys_zero_is_not_left_as_a_result(api, model):
    sent = with_sheet(workbook("=MYRATE(1)"), b"<v></v>", b"<v>0</v>")
    assert first_row(run(api, model, sent, DELIVER, DELIVER)[2][0], data_only=True) == [None]


def test_the_model_reads_the_values_that_would_be_delivered(api, model):
    _, [heard], _ = run(
        api, model, workbook(2, 3, "=A1*B1"), ("read_work_file", {"path": "a.xlsx"})
    )
    assert "1,2,3,6" in heard.splitlines()
