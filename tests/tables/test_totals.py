"""A row is left out as a total only on evidence, and a doubt is told."""

import random

import pytest
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.table import Table

from support.documents import SAMPLES, sheet_of
from support.office import part, text_cell, xlsx

HEADER = "Name", "Sum"
PIVOT = "North,460 Chairs,120 Desks,340 South,340 Chairs,75 Desks,210 Lamps,55"


@pytest.fixture
def summed(table):
    """The values that stay and the notice, also for rows written as `a,1 b_c,2`."""

    def read(content):
        if isinstance(content, str):
            content = "Name,Sum\n" + content.replace(" ", "\n").replace("_", " ")
        sheet, rows = table(content)
        return [row[-1] for row in rows], sheet.notice

    return read


def test_a_pivot_table_counts_once(summed):
    assert summed((SAMPLES / "pivot.xlsx").read_bytes()) == (
        [120, 340, 75, 210, 55],
        "Totals are left out, so that nothing counts twice (rows 4, 7, 11).",
    )


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        (f"{PIVOT} Grand_Total,800", [120, 340, 75, 210, 55]),
        (PIVOT, [120, 340, 75, 210, 55]),
        (" ".join(reversed(PIVOT.split())), [55, 210, 75, 340, 120]),
        ("N,3 a,1 b,2 S,4 a,4 Total,7", [1, 2, 4]),
        ("EU,10 DE,3 a,1 b,2 FR,7 a,7 US,9 NY,9 a,4 b,5 Total,19", [1, 2, 7, 4, 5]),
        ("World,8172 a,1410 b,1450 c,345 d,283 e,4684", [1410, 1450, 345, 283, 4684]),
        ("Shell,5 Total_Energies,5 BP,1 Total,11", [5, 5, 1]),
        ("a,1 b,2 c,3 Total_costs,6", [1, 2, 3]),
        ("a,4 A_total,4 b,150 c,50 B_total,200", [4, 150, 50]),
    ],
)
def test_sums_that_agree_across_enough_rows_show_totals(summed, rows, values):
    found, notice = summed(rows)
    assert (found, notice.partition(" (")[0]) == (
        values,
        "Totals are left out, so that nothing counts twice",
    )
    assert notice.count(".") == 1


@pytest.mark.parametrize(
    ("rows", "told"),
    [
        ("Shell,5 Total_Energies,5", ""),
        ("Total_Energies,5 Shell,5", ""),
        ("Cholesterol,5 Total_Cholesterol,7 Iron,1", ""),
        ("a,2 b,1 c,1", ""),
        ("a,5 b,5 c,5 d,5 e,5 f,5", ""),
        ("a,2400 b,1200 c,1200 d,2400 e,1200 f,1200", ""),
        ("Shell,2 BP,3 Total_Energies,5", "too few rows confirm it (row 4)"),
        ("Shell,5 Total,5", "too few rows confirm it (row 3)"),
        ("N,46 a,12 b,34 S,28 a,7 b,21", "too few rows confirm it (rows 2, 5)"),
        (
            "Shell,5 BP,6 Total,7",
            'row 4 disagrees: it states 7 for "Sum", whose other rows sum to 11',
        ),
    ],
)
def test_without_evidence_every_row_is_kept(summed, rows, told):
    found, notice = summed(rows)
    assert found == [int(row.split(",")[1]) for row in rows.split()]
    assert told in notice if told else not notice


def test_chance_takes_no_row_from_plain_tables(tmp_path, summed):
    chance = random.Random(1)
    for _ in range(300):
        values = [chance.randint(1, chance.choice((3, 9))) for _ in range(chance.randint(2, 12))]
        assert summed(" ".join(f"a,{value}" for value in values))[0] == values
        (tmp_path / "tables").unlink()


@pytest.mark.parametrize(
    ("rows", "told"),
    [
        ("N,9 a,1 b,2 Grand_Total,3", 'states 3 for "Sum", whose other rows sum to 12.'),
        ("a,500 b,500 Total,1001", 'states 1001 for "Sum", whose other rows sum to 1000.'),
    ],
)
def test_a_stated_total_that_disagrees_is_told(summed, rows, told):
    _, notice = summed(rows)
    assert notice.startswith("Totals are left out (row")
    assert notice.endswith(told)


def test_a_mean_beside_a_sum_is_no_disagreement(table):
    sheet, _ = table("Name,Count,Price\na,1,10\nb,2,20\nTotal,3,15\n")
    assert sheet.notice == "Totals are left out, so that nothing counts twice (row 4)."


@pytest.mark.parametrize("formula", ["=SUM(B2:B3)", "=SUBTOTAL(9,$B$2:$B$3)", "=B2+B3"])
def test_a_formula_over_its_own_column_shows_a_total(summed, formula):
    assert summed(sheet_of(HEADER, ("a", 1), ("b", 2), ("Both", formula), ("c", 4)))[0] == [1, 2, 4]


def number(reference, value, formula=""):
    return f'<c r="{reference}">{formula and f"<f>{formula}</f>"}<v>{value}</v></c>'


def workbook(*rows, **options):
    cells = [text_cell("A1", "Name") + text_cell("B1", "Sum")]
    cells += [text_cell(f"A{n}", a) + number(f"B{n}", *b) for n, (a, *b) in enumerate(rows, 2)]
    return xlsx("".join(f"<row>{row}</row>" for row in cells), **options)


def test_other_formulas_are_data(summed):
    rows = ("a", 1, "SUM(C2:D2)"), ("b", 2, "B2*2"), ("c", 4, "B3+C4"), ("d", 9, "SUM(T!B2:B3)")
    assert summed(workbook(*rows)) == ([1, 2, 4, 9], "")


def test_a_formula_that_misses_a_row_is_told(summed):
    found, notice = summed(workbook(("a", 1), ("b", 2), ("c", 4), ("All", 3, "SUM(B2:B3)")))
    assert (found, notice.endswith("whose other rows sum to 7.")) == ([1, 2, 4], True)


def test_a_pivot_table_of_means_declares_its_subtotals(summed):
    items = '<i><x/></i><i r="1"><x/></i><i r="1"><x/></i><i><x/></i><i t="grand"><x/></i>'
    xml = f'<location ref="A1:B6" firstDataRow="1"/><rowItems>{items}</rowItems>'
    rows = ("North", 15), ("a", 10), ("b", 20), ("Folded", 6), ("All", 12)
    parts = {"pivotTable": part("pivotTableDefinition", xml)}
    assert summed(workbook(*rows, sheet_parts=parts))[0] == [10, 20, 6]


def test_a_tables_own_row_of_totals_is_left_out(summed):
    sheet = sheet_of(HEADER, ("a", 1), ("b", 5), ("Highest", 5))
    sheet.add_table(Table(displayName="T", ref="A1:B4", totalsRowCount=1))
    assert summed(sheet)[0] == [1, 5]


def test_folded_groups_show_their_totals(summed):
    sheet = sheet_of(HEADER, ("a", 1), ("b", 2), ("North", 3), ("c", 7))
    sheet.row_dimensions.group(2, 3)
    assert summed(sheet)[0] == [1, 2, 7]


def test_a_row_above_indented_ones_that_it_does_not_sum_is_kept_and_told(summed):
    sheet = sheet_of(HEADER, ("Costs", 9), ("of which rent", 2))
    sheet["A3"].alignment = Alignment(indent=1)
    assert summed(sheet) == (
        [9, 2],
        "Rows that may be totals are kept, though they do not add up (row 2).",
    )


def test_a_bold_total_of_one_row_is_left_out(summed):
    sheet = sheet_of(HEADER, ("Rent", 5), ("Total", 5))
    sheet["A3"].font = Font(bold=True)
    assert summed(sheet)[0] == [5]


def test_a_pivot_table_whose_grand_total_has_a_longer_name_counts_once(summed):
    assert summed(f"{PIVOT} Total_Result,800")[0] == [120, 340, 75, 210, 55]


def test_subtotals_of_accounts_without_a_word_or_a_formula_are_told(summed):
    assert summed("a,1200 b,3400 c,150 Net,4750 VAT,950 Due,5700") == (
        [1200, 3400, 150, 4750, 950, 5700],
        "Rows that may be totals are kept, since too few rows confirm it (rows 5, 7).",
    )


def test_a_difference_of_other_rows_is_kept_and_told(summed):
    rows = ("a", 5), ("b", 4), ("Income", 9, "B2+B3"), ("Rent", 2), ("Profit", 7, "B4-B5")
    assert summed(workbook(*rows)) == (
        [5, 4, 2, 7],
        "Totals are left out (row 4). Rows that may be totals are kept, though formulas take them "
        "from other rows (row 6).",
    )


def test_a_sum_beside_a_typed_account_number_is_told(table):
    rows = (4000, "a", 1), (4100, "b", 2), (4999, "Income", "=SUM(C2:C3)")
    assert "from other rows (row 4)" in table(sheet_of(("No", *HEADER), *rows))[0].notice


def test_a_bank_statement_of_round_amounts_raises_no_doubt(summed):
    chance = random.Random(1)
    assert summed(" ".join(f"a,{chance.randint(-40, 40) * 25}" for _ in range(300)))[1] == ""
