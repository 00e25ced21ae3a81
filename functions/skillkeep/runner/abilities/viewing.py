"""view_file: a picture, or a page of a PDF or an Office file, as an image."""

from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

from pydantic import Field

from skillkeep import limits, settings
from skillkeep.calls.caller import authenticate
from skillkeep.documents.process import ReaderProcess
from skillkeep.errors import ApiError
from skillkeep.inputs import NUMBER, Input, Text, as_meant, validate
from skillkeep.reading.objects import locate
from skillkeep.runner.abilities import scripts
from skillkeep.runner.abilities.ability import (
    Ability,
    Arguments,
    Result,
    RunContext,
    refusal,
    schema_for_a_model,
)
from skillkeep.runner.abilities.siblings import MissingSiblingError, Siblings
from skillkeep.runner.abilities.skill_files import MISSING_PART, shown_files
from skillkeep.runner.abilities.work_files import bytes_of
from skillkeep.runner.files import programs, workbooks
from skillkeep.runner.files.inspection import PICTURE_TYPES
from skillkeep.runner.files.programs import ProgramError
from skillkeep.runner.guard.findings import SealedText
from skillkeep.store.library.files import SkillFolder
from skillkeep.text.file_names import extension_of

NAME = "view_file"
_DESCRIPTION = (
    "Look at a picture, or at one page, slide or sheet of a PDF or Office file. `path` is a work "
    "file, a document or a file of the skill. Check what you have laid out before you deliver it."
)
_NO_SUCH_FILE = (
    "Neither the work folder nor the skill has it. A document's path begins with /data/."
)
_SHEETS = ("xlsx", "xlsm", "xls", "ods")
# What LibreOffice makes a PDF of.
_CONVERTED = (*_SHEETS, "docx", "doc", "odt", "rtf", "pptx", "ppt", "odp", "svg")
_VIEWED = (*_CONVERTED, *PICTURE_TYPES, "pdf")


class ViewFile(Input):
    path: Text
    page: Annotated[int, Field(ge=1), NUMBER] = 1


class _Found(NamedTuple):
    name: str
    data: bytes
    # The stored file that the caller may read too.
    source: str | None = None
    # The skill of which it is a sealed file.
    sealed_in: SkillFolder | None = None


def could_be_of_use(context: RunContext) -> bool:
    stored = (*context.documents, *shown_files(context.folder), *context.work.files)
    has_any = any(path.endswith("/") or extension_of(path) in _VIEWED for path in stored)
    return has_any or scripts.are_offered(context.folder)


def abilities(context: RunContext) -> list[Ability]:
    """Returns it only for a model that can see, since any other's server may refuse an image."""
    ability = Ability(
        name=NAME,
        description=_DESCRIPTION,
        input=schema_for_a_model(ViewFile, ["page"]),
        doing="Looking at a file.",
        is_offered=could_be_of_use(context),
        use=_Viewer(context).view,
        uses_work_folder=True,
    )
    return [ability] if settings.model_sees() else []


class _Viewer:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._siblings = Siblings(context.caller.call, context.folder)
        self._views = 0
        # The last file that was converted, for its next page: its digest and its PDF.
        self._converted = "", b""

    def view(self, arguments: Arguments | None) -> Result:
        asked = validate(ViewFile, as_meant(ViewFile, arguments))
        if self._views == limits.VIEWS:
            return refusal("rate_limited", f"A run can look at {limits.VIEWS} pictures or pages.")
        try:
            found = self._find(asked.path)
            shown = self._as_pdf(found) if extension_of(found.name) in _CONVERTED else found.data
            shows, picture = _rendered(shown, asked.page, extension_of(found.name) in _SHEETS)
            result = Result(shows, sealed=(), source=found.source, picture=picture)
            if folder := found.sealed_in:
                text = self._text_of(shown, picture)
                result = replace(result, sealed=[SealedText(folder, found.name, 0, text)])
        except MissingSiblingError:
            return MISSING_PART
        except ProgramError as error:
            return refusal("no_content", f"It cannot be shown. {error}")
        self._views += 1
        return result

    def _find(self, written: str) -> _Found:
        context = self._context
        if file := context.work.files.get(name := written.removeprefix("./")):
            if context.guard.is_a_sealed_file({file.content.sha256}):
                raise ApiError("conflict", "That is a file of the skill. Give its path there.")
            if file.is_scripts:
                context.inspector.protect_declared_pictures()
            return _Found(name, bytes_of(context, name), file.source)
        if not written.startswith("/"):
            folder, path = self._siblings.resolve(written.removeprefix("../skill/"))
            if path in shown_files(folder):
                stored = folder.file(path)
                if not self._siblings.is_secret(folder):
                    return _Found(path, stored.read_bytes(), f"{folder.skill.path}/{path}")
                sealed_in = None if stored.facts.is_quotable else folder
                return _Found(path, stored.read_bytes(), sealed_in=sealed_in)
        try:
            document = locate(authenticate(context.caller.call), written)
        except ApiError as error:
            if error.code != "not_found" or written.startswith("/"):
                raise
            raise ApiError("no_content", _NO_SUCH_FILE) from None
        if document.file is None:
            raise ApiError("no_content", "That is a folder.")
        return _Found(document.name, document.file.read_bytes(), document.path)

    def _as_pdf(self, found: _Found) -> bytes:
        if (digest := sha256(found.data).hexdigest()) != self._converted[0]:
            extension = extension_of(found.name)
            pdf = self._context.programs.pdf_of(
                workbooks.with_values(found.name, found.data).data,
                extension,
                is_sheets=extension in _SHEETS,
                is_sealed=found.sealed_in is not None,
            )
            self._converted = digest, pdf
        return self._converted[1]

    def _text_of(self, shown: bytes, picture: bytes) -> str:
        """Returns the words that the model can read in a sealed picture, for the guard."""
        with closing(ReaderProcess()) as reader:
            text = reader.read("a.pdf", shown).text if shown.startswith(b"%PDF-") else None
        if text and not programs.has("tesseract"):
            return text
        return f"{text or ''}\n\n{self._context.programs.text_in([picture])}"


def _rendered(data: bytes, page: int, is_sheet: bool) -> tuple[str, bytes]:
    with TemporaryDirectory() as folder, closing(ReaderProcess()) as reader:
        made = Path(folder, "picture")
        reading = reader.apply("pictures:view", data, page=page, is_sheet=is_sheet, to=str(made))
        if reading.text is None:
            raise ApiError("no_content", f"It cannot be shown. {reading.why_no_text}")
        return reading.text.strip(), made.read_bytes()
