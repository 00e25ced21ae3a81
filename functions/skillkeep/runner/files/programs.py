"""The server's own calls of the sandbox's programs, under tenants of their own."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import IO

from skillkeep import settings
from skillkeep.errors import ApiError
from skillkeep.runner.budget import Budget
from skillkeep.runner.files import exchange, sandbox
from skillkeep.store.aws import table

_SECONDS = 90
_CONVERT = 'soffice --headless --norestore --convert-to "$1" --outdir out in.* >&2'
_SHEET_TO_A_PAGE = 'pdf:calc_pdf_Export:{"SinglePageSheets":{"type":"boolean","value":"true"}}'
# Mode 11 finds scattered text, such as a chart's labels.
_OCR = 'set -e; for one in *; do tesseract "$one" - --psm 11 >> ../text; done; mv ../text .'
_NAMES = {"soffice": "LibreOffice", "tesseract": "tesseract"}


class ProgramError(Exception):
    """Its message says why, for the model."""


def has(program: str) -> bool:
    return sandbox.is_on() and program not in settings.missing_programs()


class Programs:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tenant = table.random_id(32)

    def pdf_of(self, data: bytes, extension: str, *, is_sheets: bool, is_sealed: bool) -> bytes:
        # An Office file can link to local paths, so no other file goes where sealed ones have been.
        kind = "sealed" if is_sealed else "office"
        export = _SHEET_TO_A_PAGE if is_sheets else "pdf"
        return self._run("soffice", kind, _CONVERT, [export], {f"in.{extension}": data})

    def recalculated(self, workbook: bytes) -> bytes:
        return self._run("soffice", "office", _CONVERT, ["xlsx"], {"in.xlsx": workbook})

    def text_in(self, pictures: Iterable[bytes]) -> str:
        files = {str(number): data for number, data in enumerate(pictures)}
        return self._run("tesseract", "ocr", _OCR, [], files).decode(errors="replace")

    def _run(
        self, program: str, kind: str, code: str, args: list[str], files: Mapping[str, bytes]
    ) -> bytes:
        """Returns the one file that the code makes."""
        name = _NAMES[program]
        if not has(program):
            raise ProgramError(f"That takes {name}, which this server lacks.")
        made: list[bytes] = []

        def keep(_digest: str, _size: int, file: IO[bytes]) -> None:
            made.append(file.read())

        command = {"code": code, "interpreter": "bash", "args": args, "stdin": ""}
        given = exchange.Mounts({path: exchange.in_memory(data) for path, data in files.items()})
        seconds = partial(self._budget.seconds_for_a_call, _SECONDS)
        try:
            with self._budget.running_a_script():
                ended = exchange.run(command, given, f"{self._tenant}-{kind}", keep, seconds)
        except (sandbox.BrokenReplyError, exchange.ForgetfulError, ApiError) as error:
            if isinstance(error, ApiError) and error.code != "registry_unavailable":
                raise
            raise ProgramError("The sandbox did not answer. Try once more.") from None
        if ended.stopped:
            raise ProgramError(f"{name} was stopped: the file takes too much {ended.stopped}.")
        if ended.exit_status or len(made) != 1:
            raise ProgramError(f"{name} could not read the file. It may be damaged.")
        return made[0]
