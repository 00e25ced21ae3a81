from contextlib import closing

import apsw
import pytest

from skillkeep.documents.extraction import extract, load_reader
from skillkeep.documents.result import Source
from skillkeep.tables import database, writing
from support.documents import saved


@pytest.fixture
def table(tmp_path):
    """The sheet's description and rows, for a CSV file's text, an XLSX file or a worksheet."""

    def read(content):
        path = str(tmp_path / "tables")
        if isinstance(content, str):
            writing.write_delimited(path, content)
        else:
            source = Source(content if isinstance(content, bytes) else saved(content.parent.save))
            extract(load_reader("a.xlsx"), source)
            writing.write(path, source.tables)
        [sheet] = database.sheets_in(path)
        with closing(apsw.Connection(path)) as db:
            return sheet, sheet.columns and db.execute(f"SELECT * FROM {sheet.table}").fetchall()

    return read
