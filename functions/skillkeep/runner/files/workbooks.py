"""A workbook with its formulas' values."""

import json
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skillkeep.documents.process import ReaderProcess
from skillkeep.text.file_names import extension_of


class Computed(NamedTuple):
    data: bytes
    # The cells that show an error, such as #REF!.
    errors: str = ""
    # Which formulas have no value, and why.
    not_computed: str = ""


def with_values(name: str, data: bytes) -> Computed:
    """Returns any other file, and a workbook that lacks no value, as it is."""
    if extension_of(name) != "xlsx":
        return Computed(data)
    with TemporaryDirectory() as folder, closing(ReaderProcess()) as reader:
        made = Path(folder, "computed")
        reading = reader.apply("excel.computing:compute", data, to=str(made))
        if reading.text is None:
            return Computed(
                data, not_computed=f"Its formulas may lack values. {reading.why_no_text}"
            )
        found = json.loads(reading.text)
        data = made.read_bytes() if made.exists() else data
    return Computed(data, found["errors"], found["notComputed"])
