"""A workbook with its formulas' values."""

import json
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skillkeep.documents.process import ReaderProcess
from skillkeep.runner.files.programs import ProgramError, Programs
from skillkeep.text.file_names import extension_of


class Computed(NamedTuple):
    data: bytes
    # The cells that show an error, such as #REF!.
    errors: str = ""
    # Which formulas have no value, and why.
    not_computed: str = ""


def with_values(name: str, data: bytes, programs: Programs | None = None) -> Computed:
    """Returns any other file, and a workbook that lacks no value, as it is.

    With `programs`, LibreOffice takes over where the quicker library fails or finds errors.
    """
    if extension_of(name) != "xlsx":
        return Computed(data)
    with TemporaryDirectory() as folder, closing(ReaderProcess()) as reader:
        made, bare, by_office = (Path(folder, one) for one in ("made", "bare", "by_office"))

        def compute(**more: str) -> Computed:
            made.unlink(missing_ok=True)
            reading = reader.apply(
                "excel.computing:compute", data, to=str(made), bare=str(bare), **more
            )
            if reading.text is None:
                why = f"Its formulas may lack values. {reading.why_no_text}"
                return Computed(data, not_computed=why)
            found = json.loads(reading.text)
            filled = made.read_bytes() if made.exists() else data
            return Computed(filled, found["errors"], found["notComputed"])

        first = compute()
        if programs and bare.exists():
            with suppress(ProgramError):
                by_office.write_bytes(programs.recalculated(bare.read_bytes()))
                if not (second := compute(by_office=str(by_office))).not_computed:
                    return second
    return first
