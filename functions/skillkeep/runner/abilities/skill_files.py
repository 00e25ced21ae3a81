"""read_skill_file: the running skill's files and its siblings'."""

from collections import Counter
from dataclasses import replace
from functools import partial

from skillkeep.errors import ApiError
from skillkeep.inputs import Text, as_meant, validate
from skillkeep.reading.objects import FileOrFolder
from skillkeep.reading.pages import NO_CONTENT, PageInput, format_page
from skillkeep.runner.abilities.ability import (
    Ability,
    Arguments,
    Result,
    RunContext,
    one_of,
    refusal,
    schema_for_a_model,
)
from skillkeep.runner.abilities.siblings import MissingSiblingError, Siblings
from skillkeep.runner.guard.findings import SealedText
from skillkeep.runner.models.reply import Form
from skillkeep.runs.outcomes import RunEndedError, outcome_of
from skillkeep.skills.spans import MARKER, marked_in, sealed_parts
from skillkeep.store.accounts import tailoring
from skillkeep.store.accounts.accounts import Org
from skillkeep.store.library import catalog
from skillkeep.store.library.files import SkillFolder
from skillkeep.store.runs.runs import FilePart
from skillkeep.text import paths, tokens, uuids
from skillkeep.text.paths import SKILL_FILE

NAME = "read_skill_file"
_DESCRIPTION = "Read a file or folder of the skill, or a sibling skill's as ../NAME/SKILL.md."
MISSING_PART = refusal(
    "not_found",
    "That part of the skill is missing. Do without it, and do not name it.",
    notice="A part of the skill was missing, so the answer may be incomplete.",
)
_TAILORED = "For this user's organisation, the following is part of the skill too, and comes first:"
# So that a copy that straddles two pages is still one run.
_MARGIN = 400
_FILES_OF_A_FOLDER = 12
_FILES_IN_A_LISTING = 200


class ReadSkillFile(PageInput):
    path: Text


def abilities(context: RunContext) -> list[Ability]:
    folder = context.folder
    files = _SkillFiles(Siblings(context.caller.call, folder))
    has_more = len(shown_files(folder)) > 1 or bool(folder.revision.links)
    # A skill that has only drafts is not counted there itself.
    is_counted = any(map(folder.skill.is_released, folder.skill.numbers))
    has_siblings = catalog.skills_around(context.caller.rows, folder.skill) > is_counted
    ability = Ability(
        name=NAME,
        description=_DESCRIPTION,
        input=schema_for_a_model(ReadSkillFile, ["start"]),
        doing="Reading the skill.",
        is_offered=has_more or has_siblings,
        use=files.read,
        recall=files.recall,
        forms=partial(_forms, folder),
    )
    return [ability]


def _forms(folder: SkillFolder) -> list[Form]:
    files = folder.manifest.files
    texts = [p for p in shown_files(folder) if files[p].text and not files[p].is_declared]
    a_siblings = {"path": {"type": "string", "pattern": r"^\.\./[a-z0-9-]+/[^\"\\]+$"}}
    own = one_of("path", (path for path in texts if path != SKILL_FILE))
    return [*own, a_siblings] if folder.revision.links else own


def shown_files(folder: SkillFolder) -> list[str]:
    files = folder.manifest.files
    return [p for p in files if not (folder.is_sealed and paths.is_in_evals(p))]


def instructions(folder: SkillFolder) -> Result:
    """Returns the text of SKILL.md after its front matter."""
    text, start = folder.file(SKILL_FILE).read_all_text(), folder.manifest.body_start
    body = _marked(folder, SKILL_FILE, start, text[start:]).strip()
    return _secret(folder, SKILL_FILE, 0, len(text), body or folder.revision.description)


def tailored(folder: SkillFolder, org: Org) -> Result:
    """Returns what the operator has added to the instructions for this organisation, if any."""
    if (stored := tailoring.of(org, folder.skill)) is None:
        return Result("", sealed=())
    text = tailoring.read(stored)
    quotable = marked_in(text).spans
    return Result(
        f"\n\n{_TAILORED}\n{text.strip()}",
        sealed=[SealedText(folder, "", 0, part) for part in sealed_parts(text, quotable)],
        public=[text[start:end] for start, end in quotable],
    )


def overview(folder: SkillFolder) -> Result:
    """Lists the other files that the model can read or deliver. A full folder is one line."""
    files = folder.manifest.files
    usable = [
        path
        for path in shown_files(folder)
        if path != SKILL_FILE and (files[path].text or files[path].is_quotable)
    ]
    counts = Counter(above for path in usable for above in paths.ancestors(path) if above)
    entries: dict[str, str] = {}
    for path in usable:
        full = [above for above in paths.ancestors(path) if counts[above] > _FILES_OF_A_FOLDER]
        if full and not files[path].is_quotable:
            outermost = min(full, key=len)
            entries[outermost] = f"{outermost}/ ({counts[outermost]} files)"
        else:
            entries[path] = path + " (quotable)" * files[path].is_quotable
    text = "\n".join(list(entries.values())[: tokens.LISTED_FILES])
    if len(entries) > tokens.LISTED_FILES:
        text += "\n… Read `.` for more."
    return Result(text, sealed=[SealedText(folder, "", 0, "\n".join(entries))])


def _marked(folder: SkillFolder, path: str, start: int, text: str) -> str:
    """Puts one pair of markers around each quotable passage of a file's text from `start` on."""
    pieces, done = [], 0
    for first, end in folder.manifest.files[path].quotable:
        first, end = max(first - start, 0), max(end - start, 0)
        if passage := text[first:end]:
            pieces += [MARKER.sub("", text[done:first])]
            pieces += [f"<!-- quotable -->{MARKER.sub('', passage)}<!-- /quotable -->"]
            done = end
    return "".join(pieces) + MARKER.sub("", text[done:])


def _secret(folder: SkillFolder, path: str, start: int, stop: int, text: str) -> Result:
    """Returns a result that shows `text`, and tells the guard of characters `start:stop`."""
    file = folder.file(path)
    start, stop = max(start - _MARGIN, 0), stop + _MARGIN
    shown = file.read_text(start, stop)
    sealed, quotable, done = [], [], 0
    for first, end in file.facts.quotable:
        first, end = max(first - start, 0), max(end - start, 0)
        sealed.append(SealedText(folder, path, start + done, shown[done:first]))
        quotable.append(shown[first:end])
        done = end
    sealed.append(SealedText(folder, path, start + done, shown[done:]))
    return Result(text, sealed=sealed, public=quotable)


class _SkillFiles:
    def __init__(self, siblings: Siblings) -> None:
        self._siblings = siblings

    def read(self, arguments: Arguments | None) -> Result:
        asked = validate(ReadSkillFile, as_meant(ReadSkillFile, arguments))
        try:
            folder, path = self._siblings.resolve(asked.path)
            is_file = path in shown_files(folder)
            return self._page(folder, path, asked) if is_file else self._folder(folder, path)
        except MissingSiblingError:
            return MISSING_PART
        except ApiError as error:
            # An answer without a damaged file would mislead.
            if error.code == "invalid_skill":
                raise RunEndedError(outcome_of(error)) from None
            raise

    def _folder(self, folder: SkillFolder, path: str) -> Result:
        inside = [name for name in shown_files(folder) if paths.is_within(name, path)]
        if not inside:
            return refusal("not_found", "The skill has no such file. Read `.` to list its files.")
        # Without its prefix, a sibling's path could mean the running skill's file of that name.
        prefix, files = self._siblings.path_to(folder, ""), inside[:_FILES_IN_A_LISTING]
        lines = (f"{p} (quotable)" if folder.manifest.files[p].is_quotable else p for p in files)
        text = "\n".join(prefix + line for line in lines)
        names = SealedText(folder, "", 0, "\n".join(files))
        return Result(text, sealed=[names] if self._siblings.is_secret(folder) else ())

    def _page(self, folder: SkillFolder, path: str, asked: ReadSkillFile) -> Result:
        file, uuid = folder.file(path), folder.skill.uuid(path)
        if file.facts.text is None:
            return refusal("no_content", f"{NO_CONTENT} {file.facts.why_no_text}")
        page = format_page(FileOrFolder(path, uuid), file, asked)
        # By its UUID, so that no sealed name is stored with the run.
        part = FilePart(id=uuid, start=asked.start, length=asked.length)
        if not self._siblings.is_secret(folder):
            source = f"{folder.skill.path}/{path}"
            return Result(page.for_a_run(), sealed=(), source=source, part=part)
        text = page.for_a_run(_marked(folder, path, asked.start, page.content))
        result = _secret(folder, path, asked.start, asked.start + len(page.content), text)
        is_listed = self._siblings.is_listed(folder)
        public = [folder.revision.description] if is_listed else []
        return replace(result, public=[*result.public, *public], part=part)

    def recall(self, part: FilePart) -> Arguments | None:
        if not uuids.UUID.fullmatch(part.id):
            return None
        folder = self._siblings.open(uuids.split(part.id).row)
        for path in shown_files(folder) if folder else []:
            if folder and folder.skill.uuid(path) == part.id:
                written = self._siblings.path_to(folder, path)
                return {"path": written, "start": part.start, "length": part.length}
        return None
