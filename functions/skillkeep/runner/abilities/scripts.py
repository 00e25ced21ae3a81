"""run_script and run_python."""

import json
import re
from collections.abc import Collection
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skillkeep import limits
from skillkeep.calls import log
from skillkeep.calls.caller import authenticate
from skillkeep.errors import ApiError
from skillkeep.inputs import Id, Input, Text, as_meant, validate
from skillkeep.runner.abilities import sandbox_briefing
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
from skillkeep.runner.files import exchange, mounts, sandbox
from skillkeep.runner.guard.guard import Checked, CopyError
from skillkeep.runner.models.reply import SHORT_TEXT
from skillkeep.runs.attachments import too_large
from skillkeep.skills import scripts
from skillkeep.store.aws import table
from skillkeep.store.library.files import SkillFolder
from skillkeep.store.runs.work_folders import Content, PastCall

_SKILL = "../skill/"
_BOTH = (
    f"It runs in the work folder, for {limits.SCRIPT_SECONDS} s at most, with no network. Only "
    "files there last. Only you see its output; give the user its files with deliver_file."
)
_COPYING = " `documents` are paths in /data, which are first copied there by name."
_RUN_SCRIPT = (
    "Run one of the skill's scripts: {scripts}. `args` is the list of its arguments. "
    f"Its data files are in {_SKILL}. {_BOTH}"
)
_RUN_PYTHON = (
    "Run Python code of your own. Code that copies the skill's confidential text is refused, so "
    "write its samples in your own way. Of the skill it sees just the quotable files, in "
    f"{_SKILL}. {_BOTH}"
)
_STRINGS = {"type": "array", "items": SHORT_TEXT}
_SKILL_DIR = re.compile(r"\$\{?(CLAUDE_)?SKILL_DIR\}?/|\{baseDir\}/")

_BROKEN = refusal(
    "internal_error", "It was stopped: it broke the sandbox or its reply. No file was changed."
)
_FORGETFUL = refusal(
    "registry_unavailable",
    "The sandbox kept losing its files, so none was changed. Try once more.",
)
_UNAVAILABLE = refusal(
    "registry_unavailable",
    "The sandbox did not answer. Try once more, or say what you could not compute.",
    notice="A script could not be run, so the answer may be incomplete.",
)

# Models often send a number as it is. Linux takes 128 KiB in an argument.
_Argument = Annotated[
    str,
    Field(max_length=30_000, pattern=r"^[^\x00]*$"),
    BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value),
]
_Documents = Annotated[list[Id], Field(max_length=limits.WORK_FILES)]
_WHY_STOPPED: dict[exchange.Limit, str] = {
    "time": "It ran out of time.",
    "memory": "It needed over 2 GB of memory.",
    "disk": "It filled the disk.",
    "processes": "It started too many processes.",
    "output": "It printed too much.",
    "files": too_large().message,
}
_LISTED_CHARACTERS = 4_000
_REMEMBERED_CHARACTERS = 2_000


class RunScript(Input):
    script: Text
    args: Annotated[list[_Argument], Field(max_length=1_000)] = []
    stdin: str = ""
    documents: _Documents = []


class RunPython(Input):
    code: Annotated[str, Field(min_length=1)]
    documents: _Documents = []


def declared(folder: SkillFolder) -> list[str]:
    """Lists the skill's scripts that a sandbox could run."""
    return scripts.offered(folder.manifest.files)


def _runnable(folder: SkillFolder) -> list[str]:
    return declared(folder) if sandbox.is_on() else []


def _allows_free_code(folder: SkillFolder) -> bool:
    in_its_file = scripts.python_in(folder.manifest.frontmatter)
    return sandbox.is_on() and scripts.allows_free_code(folder.revision.python, in_its_file)


def are_offered(folder: SkillFolder) -> bool:
    return bool(_runnable(folder)) or _allows_free_code(folder)


def abilities(context: RunContext) -> list[Ability]:
    """Returns only the abilities that are offered, since a model can call any that exists."""
    calls, runnable = _Calls(context), _runnable(context.folder)
    manifest = context.folder.manifest
    names, unfit = sandbox_briefing.some_of(runnable), sandbox_briefing.on_scripts(manifest)
    contents = sandbox_briefing.on_contents(manifest.libraries)
    copying, documents = (_COPYING, ["documents"]) if context.documents else ("", [])
    # A small model that is given both ways to a file puts it under the wrong one.
    more = {} if context.work.files else dict.fromkeys(documents, _STRINGS)
    both = [
        Ability(
            name="run_script",
            description=_RUN_SCRIPT.format(scripts=names) + copying + unfit,
            input=schema_for_a_model(RunScript, ["args", "stdin", *documents]),
            doing="Running a script.",
            is_offered=bool(runnable),
            use=calls.run_script,
            forms=lambda: one_of("script", runnable, args=_STRINGS, **more),
            # Or it reads the file, and guesses what the script would have computed.
            is_due=bool(context.attached),
            uses_work_folder=True,
        ),
        Ability(
            name="run_python",
            description=_RUN_PYTHON + copying + contents + ("" if runnable else unfit),
            input=schema_for_a_model(RunPython, documents),
            doing="Running code.",
            is_offered=_allows_free_code(context.folder),
            use=calls.run_python,
            uses_work_folder=True,
        ),
    ]
    return [ability for ability in both if ability.is_offered]


class _Calls:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._tenant = table.random_id(32)

    def run_script(self, arguments: Arguments | None) -> Result:
        asked = validate(RunScript, as_meant(RunScript, arguments))
        files = self._context.folder.manifest.files
        if (script := self._script_meant(asked.script)) is None:
            names = sandbox_briefing.some_of(_runnable(self._context.folder))
            return refusal("invalid_request", f"That cannot be run. `script` is one of: {names}.")
        args = [_SKILL_DIR.sub(_SKILL, argument) for argument in asked.args]
        # Naming a file to a script that has it gives nothing away.
        mounted = {_SKILL + path for path in scripts.for_the_sandbox(files, with_declared=True)}
        options = (argument.rpartition("=") for argument in args)
        own_words = [
            name + is_ + ("" if value in mounted else value) for name, is_, value in options
        ]
        command = {"script": script, "interpreter": files[script].interpreter, "args": args}
        entering = "\n".join([*own_words, asked.stdin])
        return self._call(asked, command | {"stdin": asked.stdin}, entering)

    def run_python(self, arguments: Arguments | None) -> Result:
        asked = validate(RunPython, as_meant(RunPython, arguments))
        command = {"code": asked.code, "interpreter": "python", "args": [], "stdin": ""}
        return self._call(asked, command, asked.code)

    def _script_meant(self, written: str) -> str | None:
        own = self._context.folder
        try:
            siblings = Siblings(self._context.caller.call, own)
            folder, path = siblings.resolve(written.removeprefix(_SKILL))
        except MissingSiblingError:
            return None
        return path if folder is own and path in _runnable(own) else None

    def _call(self, asked: RunScript | RunPython, command: dict[str, Any], entering: str) -> Result:
        context, is_script = self._context, "script" in command
        try:
            checked = context.guard.check(command, entering)
        except CopyError as copy:
            return refusal("skill_sealed", f"It was not run. {copy}")
        copies = {
            context.work.copy_in(authenticate(context.caller.call), id_)
            for id_ in asked.documents
            if id_ not in context.work.files
        }
        files = context.work.files
        every_file = {name: file.content for name, file in files.items()}
        sent = every_file if is_script else context.screening.for_free_code()
        hidden = files.keys() - sent.keys()
        sources = [file.source for file in files.values() if file.source]
        ended = self._in_the_sandbox(checked, sent, is_script)
        if isinstance(ended, Result):
            return ended
        revision = context.bound_revision(has_seen_sealed_files=is_script)
        status, lines = _take_in(context, ended, sent, is_scripts=is_script, revision=revision)
        lines += listed("documents copied in", copies)
        lines += listed("not given to your code, as they could not be delivered either", hidden)
        end = ended.output[-_REMEMBERED_CHARACTERS:]
        context.work.remember(
            PastCall(
                turn=context.memory.turn,
                tool="run_script" if is_script else "run_python",
                arguments=asked.model_dump(exclude_defaults=True),
                end_of_result="\n".join([lines[0], "=== END OF ITS OUTPUT ===", end]),
                sources=sources,
                revision=revision,
            )
        )
        return Result(
            "\n".join([*lines, "=== OUTPUT ===", _shortened(ended.output)]),
            # The guard has had every declared file since the turn began.
            sealed=(),
            status=status,
            more_sources=sources,
        )

    def _in_the_sandbox(
        self, command: Checked[dict[str, Any]], files: dict[str, Content], is_script: bool
    ) -> exchange.Ended | Result:
        context = self._context
        given = mounts.for_a_call(context.folder, files, with_declared=is_script)
        seconds = partial(context.budget.seconds_for_a_call, limits.SCRIPT_SECONDS)
        # So that free code never lands where the skill's scripts have been.
        tenant = f"{self._tenant}-{'script' if is_script else 'code'}"
        try:
            with context.budget.running_a_script():
                return exchange.run(command.value, given, tenant, context.work.storage.add, seconds)
        except sandbox.BrokenReplyError:
            return _BROKEN
        except exchange.ForgetfulError:
            return _FORGETFUL
        except ApiError as error:
            if error.code != "registry_unavailable":
                raise
            log.line("sandbox", outcome="failed", **log.cause_of(error))
            log.count(WorkerFailures=1)
            return _UNAVAILABLE


def _take_in(
    context: RunContext,
    ended: exchange.Ended,
    sent: Collection[str],
    *,
    is_scripts: bool,
    revision: int | None,
) -> tuple[str, list[str]]:
    """Applies a call's changes, all or none. Returns its status, and lines for the model."""
    if ended.stopped:
        return "truncated", [f"stopped: {_WHY_STOPPED[ended.stopped]} No file was changed."]
    try:
        changed, removed, left_out = context.work.take_in(
            ended, sent, is_scripts=is_scripts, revision=revision
        )
    except ApiError as error:
        return error.code, [f"stopped: {error.message} No file was changed."]
    outdated = list(filter(context.deliveries.has, changed))
    return "ok", [
        f"exitStatus: {ended.exit_status}",
        *(listed("changed", changed) or ["changed: []"]),
        *listed("deliver again, or the user gets the old one", outdated),
        *listed("removed", removed),
        *listed("not kept, as links, special files or unfit names", left_out),
    ]


def listed(heading: str, names: Collection[str]) -> list[str]:
    shown = json.dumps(sorted(names), ensure_ascii=False)
    more = "…" * (len(shown) > _LISTED_CHARACTERS)
    return [f"{heading}: {shown[:_LISTED_CHARACTERS]}{more}"] if names else []


def _shortened(output: str) -> str:
    """Cuts the middle out of long output. The end stays, since that is where an error is."""
    most, gap = limits.SCRIPT_OUTPUT_CHARACTERS, "\n[… the middle is left out …]\n"
    if len(output) <= most:
        return output
    return output[: most * 3 // 4 - len(gap)] + gap + output[-(most // 4) :]
