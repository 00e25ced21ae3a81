"""write_work_file and edit_work_file."""

from functools import partial
from typing import Annotated

from pydantic import Field

from skillkeep import settings
from skillkeep.errors import ApiError
from skillkeep.inputs import Input, as_meant, validate
from skillkeep.runner.abilities import scripts
from skillkeep.runner.abilities.ability import (
    Ability,
    Arguments,
    Result,
    RunContext,
    refusal,
    schema_for_a_model,
)
from skillkeep.runner.abilities.work_files import as_file, bytes_of
from skillkeep.runner.files.work_folder import NamedFile
from skillkeep.runner.guard.guard import CopyError
from skillkeep.runs.attachments import FileName

# On each side of an edit, the guard reads this much too, since edits can build a copy up.
_AROUND_CHARACTERS = 2_000


class WriteWorkFile(Input):
    path: FileName
    text: str


class EditWorkFile(Input):
    path: FileName
    old: Annotated[str, Field(min_length=1)]
    new: str


def abilities(context: RunContext) -> list[Ability]:
    has_work = bool(context.work.files) or scripts.are_offered(context.folder)
    # A small model writes a file and then forgets to deliver it. deliver_file does both.
    is_offered = has_work and not settings.constrains_replies()
    return [
        Ability(
            name="write_work_file",
            description="Write a text file in the work folder. The user does not get it yet.",
            input=schema_for_a_model(WriteWorkFile),
            doing="Writing a file.",
            is_offered=is_offered,
            use=partial(_write, context),
            uses_work_folder=True,
        ),
        Ability(
            name="edit_work_file",
            description="In a text file there, replace `old`, which must occur exactly once.",
            input=schema_for_a_model(EditWorkFile),
            doing="Changing a file.",
            is_offered=is_offered,
            use=partial(_edit, context),
            uses_work_folder=True,
        ),
    ]


def _write(context: RunContext, arguments: Arguments | None) -> Result:
    asked = validate(WriteWorkFile, as_meant(WriteWorkFile, arguments))
    file = NamedFile(asked.path, as_file(asked.path, asked.text))
    return _keep(context, file, asked.text, asked.text, is_scripts=False)


def _edit(context: RunContext, arguments: Arguments | None) -> Result:
    asked = validate(EditWorkFile, as_meant(EditWorkFile, arguments))
    try:
        text = bytes_of(context, asked.path).decode()
    except UnicodeDecodeError:
        raise ApiError("no_content", "It is not text in UTF-8. Write it anew.") from None
    is_scripts = context.work.files[asked.path].is_scripts
    # Edits can disguise a text, as free code can.
    if is_scripts and asked.path not in context.screening.for_free_code():
        return refusal("skill_sealed", "A script's file that may not be delivered stays as it is.")
    old, new = asked.old, asked.new
    if "\r\n" in text:  # The model has read it with plain line breaks.
        old, new = (one.replace("\r\n", "\n").replace("\n", "\r\n") for one in (old, new))
    if (matches := text.count(old)) != 1:
        advice = "Give more of the text around it." if matches else "Read the file, and copy it."
        return refusal("invalid_request", f"`old` occurs {matches:,} times. {advice}")
    before, _, after = text.partition(old)
    file = NamedFile(asked.path, as_file(asked.path, before + new + after))
    place = before[-_AROUND_CHARACTERS:] + new + after[:_AROUND_CHARACTERS]
    return _keep(context, file, place, asked.new, is_scripts=is_scripts)


def _keep(
    context: RunContext, file: NamedFile, place: str, own_words: str, *, is_scripts: bool
) -> Result:
    try:
        checked = context.guard.check(
            file, f"{file.path}\n\n{place}", written=f"{file.path}\n\n{own_words}"
        )
    except CopyError as copy:
        return refusal("skill_sealed", f"Nothing was written. {copy}")
    revision = context.bound_revision(has_seen_sealed_files=is_scripts)
    context.work.write(checked, revision=revision, is_scripts=is_scripts)
    # What the user gets is the file as it was when it was delivered.
    again = " Deliver it again, or the user gets the old one." * context.deliveries.has(file.path)
    return Result(f"Written.{again}", sealed=())
