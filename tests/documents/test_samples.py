import json
import subprocess
import sys
from contextlib import closing

import pytest

from skillkeep.documents.process import ReaderProcess
from support.deployed import not_deployed
from support.documents import SAMPLES

TEXTS = {
    "arabic.pdf": (
        "[Page 1: has right-to-left text, whose order may be wrong]\n"
        "سياسة الإجازات للموظفين\nلا يجوز تأجيل الإجازة خلال فترة الاختبار\n"
    ),
    "before.docx": "| Item | Q1 | Q2 |\n|  | 5 | 7 |\n",
    "blank-formula.xlsx": "## S\nok,1\n",
    "boxplace.pdf": (
        "[Page 1]\nWhat should happen to your policy? Tick one.\n"
        "| a. ☒ Renew it for a year | c. ☐ Cancel it at once |\n"
        "| b. ☐ Renew it for two years | d. ☐ Pause it |\n"
    ),
    "bubble.pptx": (
        "[Slide 1]\n[Chart]\n|  | 12 | 30 |\n| Products | 4 | 9 |\n"
        "| Products (size) | 830 | 215 |\n"
    ),
    "cellpicture.xlsx": "## Sheet1\nItem,Photo,Price\nMug,[Picture],7\nCap,[Picture],12\n",
    "columns.pdf": "[Page 1]\n| Item | Debit | Credit |\n| Rent | 300 |  |\n| Refund |  | 300 |\n",
    "cp932.csv": "品名,数量\r\n鉛筆,12\r\n",
    "currency.xlsx": "## S\nOslo,$40.00\nBonn,40.00 €\n",
    "doubled.pdf": (
        "[Page 1]\nStatement of account\n| Amount due: | 1,250 |\n| Pay by: | 14 March |\n"
        "| Reference: | KT-5521 |\n| Branch: | Eastgate |\n"
    ),
    "far-column.xlsx": "## Sheet\n" + "".join(f"G-{n},{n}\n" for n in range(1, 1001)),
    "form.pdf": "[Page 1]\n| Amount claimed: | 4821 |\n| Approved: | ☒ |\n",
    "glued.pdf": (
        "[Page 1]\n| Date | Particulars | Debit |\n| 02 Apr | Rent | 900 |\n"
        "| 09 Apr | Settlement of the invoice dated 12.03.2025 | 48200 |\n"
        "| 11 Apr | Postage | 35 |\n"
    ),
    "header.docx": "[Header: DRAFT POL-77]\nBody.\n",
    "hidden.docx": "Price 900.\n",
    "hidden.xlsx": "## Now\nprice 90\n",
    "hyphen.pdf": "[Page 1]\nStaff may ask for reimbursement\nof fares.\n",
    "levels.pptx": (
        "[Slide 1]\n[Chart]\n|  | Leeds Shop | Leeds Online | York Shop | York Online |\n"
        "| Orders | 31 | 44 | 27 | 58 |\n"
    ),
    "link.docx": "Apply here (https://example.org/leave#form)\n",
    "literal-percent.xlsx": '## S\nvat,19%\ntip,7.5%\npad,"1,200"\n',
    "long-merge.docx": "Intro\n" + "".join(f"| Region North | item {n} |\n" for n in range(500)),
    "mail.eml": (
        "From: a@example.org\nTo: b@example.org\nSubject: Delivery\n\n"
        "The turbine arrives on 9 June. The penalty is 400 € a day.\n"
    ),
    "math.docx": "Bonus is 0.2×S a year.\n",
    "merged.xlsx": "## S\nNorth,Pumps\nNorth,Valves\n",
    "move.docx": "Deposits are refunded. Keys stay here.\nEnd.\n",
    "null.docx": "Readable text.\n",
    "numbers.docx": "1. Scope\n2. Payment\n3. Ending; see clause 2\n",
    "old.xls": "## Data\nTeam,Tickets\nBilling,12\nRepairs,30\n",
    "part-scan.pdf": "[Page 1]\nCover sheet\n\n[Page 2: no text]\n",
    "pivot.xlsx": (
        "## Pivot\nRow Labels,Sum of Sales\nNorth,460\nChairs,120\nDesks,340\n"
        "South,340\nChairs,75\nDesks,210\nLamps,55\nGrand Total,800\n"
    ),
    "rtf.rtf": "Die Kündigungsfrist beträgt ~~drei~~ sechs Monate.\n",
    "shortcols.pdf": (
        "[Page 1]\nThe landlord will repaint the\nstairwell and\n"
        "replace the two broken lamps\nbefore the winter.\n"
    ),
    "strict.docx": "Readable text.\n",
    "strict.xlsx": "## S\na,1\n",
    "strike.docx": "Notice is ~~30~~60 days.\n",
    "table-and-columns.pdf": (
        "[Page 1]\n| Depot | Year | Parcels | Late | Lost | Staff | Vans | Region |\n"
        + "".join(
            f"| Depot {name} | 2025 | {41000 + 977 * n} | {300 + 7 * n} | {11 + n} | {40 + n} "
            f"| {12 + n} | Coast |\n"
            for n, name in enumerate("ABCDEFGHIJKLMN")
        )
        + "Refunds are paid within thirty days of a written complaint,\n"
        "provided that the sender has kept the receipt\n"
        "and that the parcel was properly insured at the counter\n"
        "before it left the building. Claims that arrive\n"
        "later are looked at one by one by the depot manager.\n"
        "Drivers may not accept cash at the door under any\n"
        "circumstances, and must report each damaged consignment\n"
        "to the office on the day that they find it.\n"
        "The rented hall near the station will be given up\n"
        "again when the roof repairs end in the autumn.\n"
    ),
    "ticks.pdf": (
        "[Page 1: has drawn boxes, not read]\nSupplier declaration\n"
        "| Is the firm insured? | Yes | No |\n| Has it been fined since 2020? | Yes | No |\n"
        "| Does it use subcontractors? | Yes | No |\n"
    ),
}
AS_DEPLOYED = """
import json, pathlib, sys
sys.modules.update(dict.fromkeys(set(json.loads(sys.argv[1])) - set(sys.modules)))
from skillkeep.documents.extraction import Source, extract, kind_of, load_reader, plain_text
def read(name, data):
    return extract(load_reader(name), Source(data)) if kind_of(name) else plain_text(data, name)
paths = pathlib.Path(sys.argv[2]).iterdir()
print(json.dumps({path.name: vars(read(path.name, path.read_bytes())) for path in paths}))
"""


@pytest.fixture(scope="module")
def readings():
    with closing(ReaderProcess()) as reader:
        return {path.name: reader.read(path.name, path.read_bytes()) for path in SAMPLES.iterdir()}


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_sample_reads_as_people_see_it(readings, name):
    assert readings[name].text == TEXTS[name]


def test_only_the_samples_with_something_left_out_have_notes(readings):
    noted = {name for name, reading in readings.items() if reading.notes}
    assert noted == {
        *("arabic.pdf", "cellpicture.xlsx", "cp932.csv", "hidden.docx", "hidden.xlsx"),
        *("move.docx", "old.xls", "part-scan.pdf", "ticks.pdf"),
    }


def test_no_library_that_only_the_tests_install_changes_a_reading(readings):
    command = [sys.executable, "-c", AS_DEPLOYED, json.dumps(not_deployed()), SAMPLES]
    deployed = json.loads(subprocess.check_output(command, env={}))
    assert deployed == {name: vars(reading) for name, reading in readings.items()}
