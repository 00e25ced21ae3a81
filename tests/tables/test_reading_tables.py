import datetime

import openpyxl
import pytest

from support.documents import sheet_of

SALES = [("North", 1200.5), ("South", 30), ("West", -4)]


def column_of(table, values):
    sheet, rows = table("Key\tValue\n" + "".join(f"k\t{value}\n" for value in values))
    return sheet.columns["Value"], [value for _, value in rows], sheet.notice


@pytest.mark.parametrize(
    "text",
    [
        "Region,Amount\nNorth,1200.5\nSouth,30\nWest,-4\n",
        'Region,Amount\r\nNorth,"$1,200.50"\r\nSouth,$30\r\nWest,($4.00)',
        "Region;Amount\rNorth;1.200,50 €\rSouth;30,- €\rWest;4,00- €\r",
        "Sales, 2026\nNet, all\nIn €, too\nRegion;Amount\nNorth;1200,5\nSouth;30,0\nWest;-4,0",
        "Region,Amount\n,[EUR]\nNorth,１２００．５\nSouth,30\nWest,－４\n",
        "Region,Amount\n-,$\nNorth,1200.5\nSouth,30\nWest,-4\n",
        "sep=|\nRegion|Amount\nNorth|1 200,5\nSouth|+30\nWest|−4\n",
        "Sales,,\n,,\nRegion, Amount,\n\nNorth, CHF 1'200.50,\n,,\nSouth,30\nWest,-4\n",
        "Printed:,2026-01-05\nBy:,Ann\nRegion,Amount\nNorth,1200.5\nSouth,30\nWest,-4\n",
        "Region,Amount\nNorth,1200.5\nRegion,Amount\nSouth,30\nWest,-4\n\nFrom the ledger\n",
        "Region,Amount\nNorth,1200.5\nSouth,30\nWest,-4\nTotal,1226.5\nChecked by Ann\n",
        "Region,Amount\nNorth,1200.5\nSouth,30\nWest,-4\n,1226.5\n",
        "Region,Amount\nNorth,1200.5\nSouth,30\nWest,-4\nSumme:,9999\nAverage,408.83\n",
        "Region,Amount\nTotal,1226.5\nNorth,1200.5\nSouth,30\nWest,-4\n",
        "Region,Amount\nNorth,1200.5\nSouth,30\nA total,1230.5\nWest,-4\nB total,-4\nTotal,1226.5",
    ],
)
def test_a_table_reads_alike_however_it_is_saved(table, text):
    sheet, rows = table(text)
    assert (sheet.columns, rows) == ({"Region": "text", "Amount": "real"}, SALES)


@pytest.mark.parametrize(
    ("written", "type_", "values"),
    [
        (["1,234", "1,234,567", ""], "integer", [1234, 1234567, None]),
        (["1,234", "0,5"], "real", [1.234, 0.5]),
        (["$1,200", "$ -", "n/a"], "integer", [1200, None, None]),
        (["₹12,34,567", "-₹5"], "integer", [1234567, -5]),
        (["Rs. 5", "Rs. 1,200.5"], "real", [5, 1200.5]),
        (["19%", "1.1 %", "0"], "real", [0.19, 0.011, 0]),
        (["1.5E+3", ".5", "1.25e2"], "real", [1500, 0.5, 125]),
        (["00420", "12345", '="007"'], "text", ["00420", "12345", "007"]),
        (["1234567890123456", "1"], "text", ["1234567890123456", "1"]),
        (["a\xa0b"], "text", ["a b"]),
        (["+4930123456", "12E3"], "text", ["+4930123456", "12E3"]),
        (["01/02/2026", "13/02/2026"], "date", ["2026-02-01", "2026-02-13"]),
        (["1/2/26", "1/13/26 2:30 PM"], "date", ["2026-01-02", "2026-01-13T14:30:00"]),
        (["1.2.2026", "3. März 2026"], "date", ["2026-02-01", "2026-03-03"]),
        (["Mon, Jan 5th, 2026", "05-JAN-26", "2026年1月5日"], "date", ["2026-01-05"] * 3),
        (["2026-01-05 08:00+0100"], "date", ["2026-01-05T08:00:00+01:00"]),
    ],
)
def test_values_are_read_as_they_are_meant(table, written, type_, values):
    assert column_of(table, written)[:2] == (type_, values)


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (["5", "1.234"], '"1.234" in row 3 could have a decimal point or a decimal comma'),
        (["01/02/2026"], "could have the day first or the month first"),
        (["1.5", "1,5"], '"1,5" in row 3 is written unlike'),
        (["13/01/2026", "01/13/2026"], "is written unlike"),
        (["$5", "€5"], "different units"),
        (["5%", "5"], "different units"),
        (["1", "2", "about 3"], '"about 3" in row 4 is not a number'),
        (["2026-01-01", "2026-02-30"], "is not a date"),
    ],
)
def test_a_doubtful_column_stays_text_and_says_why(table, written, reason):
    type_, values, notice = column_of(table, written)
    assert (type_, values) == ("text", written)
    assert reason in notice


def test_other_columns_settle_a_doubt(table):
    sheet, rows = table("Count;Price\n1.200;3,50\n")
    assert rows == [(1200, 3.5)]
    assert sheet.notice == '"Count" is read with a decimal comma, like the other columns.'


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ('a,A,,a_2,"x ""y""\nz"\n1,2,3,4,5\n', ["a", "A_3", "column_3", "a_2", 'x "y" z'], 1),
        (",Amount\nNorth,1\nSouth,2\n", ["column_1", "Amount"], 2),
        ("Region,2025,2026\nNorth,2000,7\n", ["Region", "2025", "2026"], 1),
        ("North,1\nSouth,2\n", ["column_1", "column_2"], 2),
        ("a,b,c\n1\n1,2\n1,2,3,4\n", ["a", "b", "c", "column_4"], 3),
        ("a,b,c\nx,y\nx,y\nx,y,z\n", ["a", "b", "c"], 3),
        ("Amount\n1,5\n2,25\n", ["Amount"], 2),
        ("Name\nAnn\nLee, Bo\nCy\n", ["Name"], 3),
        ("Title\n\nAmount\n1\n2\n", ["Amount"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("Name:,Town:\nAnn,Rome\nBo,Oslo\n", ["Name:", "Town:"], 2),
        ("Q1: Who,Q2: Where\nAnn,Rome\nBo,Oslo\n", ["Q1: Who", "Q2: Where"], 2),
        ("Client: Acme\nAmount\n1\n2\n", ["Amount"], 2),
        ("Client: Acme,By: Ann\n\nName,Town\nBo,Oslo\n", ["Name", "Town"], 1),
        ("Re: what,Count\n\nAnn,1\nBo,2\n", ["Re: what", "Count"], 2),
        ("# of cars,Town\nfew,Rome\nmany,Oslo\n", ["# of cars", "Town"], 2),
    ],
)
def test_odd_headers_and_ragged_rows_lose_nothing(table, text, names, count):
    sheet, rows = table(text)
    assert (list(sheet.columns), len(rows)) == (names, count)


@pytest.mark.parametrize(
    "above",
    [
        "Client: Acme,Period: spring,By: Ann\n",
        "Client:,Acme,Period:,spring\n",
        "Client:,Acme,draft\nPeriod:,spring,final\n",
        "Client: Acme,,Page 1\n",
        "客户：,Acme,draft\n",
        "Client,Acme,draft\n\n",
        "Client,Acme\nPrinted,2026-01-05\n\n",
    ],
)
@pytest.mark.parametrize("names", [["Region", "Plan", "Actual"], ["Region", "2025", "2026"]])
def test_labels_with_values_above_a_table_are_not_its_header(table, above, names):
    sheet, rows = table(f"{above}{','.join(names)}\nNorth,1,7\nSouth,3,4\n")
    assert (list(sheet.columns), rows) == (names, [("North", 1, 7), ("South", 3, 4)])


def test_a_total_is_named_and_a_firm_called_total_is_kept(table):
    sheet, rows = table("Firm,Land,Sales\nShell,UK,5\nBP,UK,6\nTotal,FR,7\nTotal,,18\n")
    assert [firm for firm, *_ in rows] == ["Shell", "BP", "Total"]
    assert "Totals are left out (row 5)" in sheet.notice
    assert "do not add up (row 4)" in sheet.notice


@pytest.mark.parametrize("label", ["{} Ergebnis", "Totaal {}", "{} Result", "{} 集計", ""])
def test_subtotals_count_once_whatever_they_are_called(table, label):
    north, south = label.format("N"), label.format("S")
    _, rows = table(f"Area,Sales\nN,5\nN,6\n{north},11\nS,1\nS,2\n{south},3\nTotal,14\n")
    assert [sales for _, sales in rows] == [5, 6, 1, 2]


def test_a_subtotal_that_counts_a_hidden_row_is_left_out(table):
    sheet = openpyxl.Workbook().active
    for row in [("Area", "Sales"), ("N", 5), ("N", 6), ("N Total", 11), ("S", 1)]:
        sheet.append(row)
    sheet.row_dimensions[3].hidden = True
    assert table(sheet)[1] == [("N", 5), ("S", 1)]


def test_a_result_and_a_row_without_a_label_are_data_unless_they_add_up(table):
    _, rows = table("Item,Sum\nUmsatz,100\nKosten,80\n,7\nZins,1\nErgebnis,12\n")
    assert [amount for _, amount in rows] == [100, 80, 7, 1, 12]


def test_an_open_quote_is_refused_with_its_line(table):
    sheet, _ = table('a,b\n1,"x" \n2,"y\n3,z\n')
    assert (sheet.columns, sheet.notice[:29]) == ({}, "Line 3 opens a quotation mark")


def test_a_workbooks_cells_keep_their_values(table):
    day = datetime.date(2026, 1, 2)
    sheet = sheet_of(
        ["Title"],
        ["Team", "Budget", "Share", "Code", "Day", "Secret"],
        ["A", 1.234, 0.19, 420, day, "x"],
        [None, None, "#N/A", 12345, day, "x"],
        ["Hidden", 9, 9, 9, day, "x"],
    )
    sheet["C3"].number_format, sheet["D3"].number_format = "0%", "00000"
    for cells in ("A1:E1", "A3:A4", "B3:B4"):
        sheet.merge_cells(cells)
    sheet.row_dimensions[5].hidden = sheet.column_dimensions["F"].hidden = True
    assert table(sheet)[1] == [
        ("A", 1.234, 0.19, "00420", "2026-01-02"),
        ("A", None, None, "12345", "2026-01-02"),
    ]


def test_a_merged_heading_is_joined_with_the_names_below_it(table):
    sheet = sheet_of(["Team", 2026, None], [None, "Plan", "Actual"], ["A", 1, 2])
    sheet.merge_cells("A1:A2")
    sheet.merge_cells("B1:C1")
    assert list(table(sheet)[0].columns) == ["Team", "2026 Plan", "2026 Actual"]


def test_a_workbooks_currencies_are_not_mixed(table):
    sheet = sheet_of(["Price"], [5], [6])
    sheet["A2"].number_format, sheet["A3"].number_format = '"$"0', "0 [$€-407]"
    assert table(sheet)[1] == [("$5",), ("6 €",)]


def test_groups_that_are_named_only_in_their_first_row_are_told(table):
    sheet, _ = table("Region,Product,Sales\nNorth,Chairs,1\n,Desks,5\nSouth,Chairs,2\n")
    assert sheet.notice == '"Region" is NULL in rows such as 3, which may belong to a name above.'


def test_a_postcode_keeps_its_zeros_under_a_format_with_a_locale(table):
    sheet = sheet_of(["Postcode"], [420])
    sheet["A2"].number_format = "[$-409]00000"
    assert table(sheet)[1] == [("00420",)]
