"""What the model is sent before its first step: the skill, and the conversation so far."""

from dataclasses import replace
from itertools import accumulate

from skillkeep import settings
from skillkeep.calls.caller import Caller
from skillkeep.reading import listings
from skillkeep.runner.abilities import skill_files, viewing
from skillkeep.runner.abilities.ability import Result, RunContext, refusal
from skillkeep.runner.conversation import prompts
from skillkeep.runner.conversation.memory import Memory
from skillkeep.runner.conversation.transcript import Exchange, Transcript
from skillkeep.runner.models.reply import ToolCall
from skillkeep.runner.toolbox import Toolbox
from skillkeep.skills.facts import path_hash
from skillkeep.store.accounts import connectors
from skillkeep.store.library import documents
from skillkeep.store.runs.runs import Reference
from skillkeep.store.runs.work_folders import PastCall
from skillkeep.text import tokens
from skillkeep.threads import side_by_side

_FILES_GONE = "Some files of earlier turns have expired, or may no longer be read."
_BLIND = "You cannot see pictures or layout. Say so where it matters."
_NO_ROOM = refusal("left_out", prompts.LEFT_OUT)
_GONE = refusal("not_found", prompts.GONE)
_SCRIPT_FILES_GONE = "The skill has changed, so the files that its scripts made before are gone."


def top_of_data(caller: Caller) -> list[str]:
    """Lists the paths in /data that the key may see. It opens folders while all would fit."""
    has_any = caller.rows.item(documents.change_marker_row(caller.org.name))
    if not (has_any and caller.can_see(documents.ROOT)):
        return []
    children = listings.of_documents(caller.rows, caller.org.name).children

    def opened(entry: str) -> list[str]:
        if not entry.endswith("/"):
            return [entry]
        return [
            node.path + ("" if node.is_file else "/")
            for node in children.get(entry.removesuffix("/"), [])
            if (caller.can_read if node.is_file else caller.can_see)(node.path)
        ]

    entries = [f"{documents.ROOT}/"]
    while True:
        deeper = [inner for entry in entries for inner in opened(entry)]
        if deeper == entries or (len(entries) > 1 and len(deeper) > prompts.LISTED_DOCUMENTS):
            return entries
        entries = deeper


def open_transcript(
    model: str,
    context: RunContext,
    conversation: list[str],
    toolbox: Toolbox,
) -> Transcript:
    folder, memory, budget = context.folder, context.memory, context.budget
    system = prompts.system(
        folder.skill.name,
        folder.revision.public_text,
        toolbox.show(skill_files.instructions(folder))
        + toolbox.show(skill_files.tailored(folder, context.caller.org)),
        toolbox.show(skill_files.overview(folder)),
        {ability.name for ability in toolbox.offered},
    )
    public = [folder.revision.description, folder.revision.public_text]
    toolbox.show(Result("", sealed=(), exempt=conversation[::2], public=public))
    # In every turn, since the work folder may hold what a script of an earlier one wrote.
    context.guard.protect_declared(folder)
    transcript = Transcript(model, system, toolbox.specifications())

    size = transcript.tokens + sum(map(tokens.estimate, conversation))
    room = budget.room_for_memory(size)
    ran = _past_calls(context.work.manifest.calls, toolbox, room // 2)
    room -= sum(_tokens_of(exchange) for some in ran.values() for exchange in some)
    recalled = _read_again(toolbox, memory, room)
    for index, said in enumerate(conversation):
        transcript.add_text("assistant" if index % 2 else "user", said)
        # Where the model itself read them: after a request, and before its answer.
        exchanges = [*recalled.get(index // 2, []), *ran.get(index // 2, [])]
        if exchanges and not index % 2:
            transcript.add_calls([one.call for one in exchanges])
            transcript.add_results(exchanges)
    if context.documents:
        transcript.add_note(prompts.documents(context.documents))
        toolbox.show(Result("", sealed=(), exempt=context.documents))
    # A call cannot be repeated for the model, since its arguments are never stored.
    if live := [path for path in memory.sources if path.startswith(f"{connectors.ROOT}/")]:
        transcript.add_note(prompts.live_data(live))
    if not settings.model_sees() and viewing.could_be_of_use(context):
        transcript.add_note(_BLIND)
    if context.work.has_lost_script_files:
        transcript.add_note(_SCRIPT_FILES_GONE)
        memory.add_notice(_SCRIPT_FILES_GONE)
    if context.work.has_expired_files or context.work.dropped:
        transcript.add_note(_FILES_GONE)
        memory.add_notice(_FILES_GONE)
    if context.work.files or context.work.dropped:
        files = context.work.files
        transcript.add_note(prompts.work_folder(list(files), context.work.dropped))
        toolbox.show(
            Result("", sealed=(), exempt=[n for n, file in files.items() if file.is_callers])
        )
    return transcript


def _past_calls(calls: list[PastCall], toolbox: Toolbox, room: int) -> dict[int, list[Exchange]]:
    """Returns, by turn, the newest calls of the sandbox that fit."""
    offered = {ability.name for ability in toolbox.offered}
    by_turn: dict[int, list[Exchange]] = {}
    for number, past in reversed(list(enumerate(calls))):
        call = ToolCall(f"call{number:05}", past.tool, past.arguments)
        exchange = Exchange(call, past.end_of_result)
        if past.tool in offered and (room := room - _tokens_of(exchange)) >= 0:
            by_turn.setdefault(past.turn, []).insert(0, exchange)
    return by_turn


def _tokens_of(exchange: Exchange) -> int:
    return tokens.estimate(str(exchange.call.arguments)) + exchange.tokens


def _read_again(toolbox: Toolbox, memory: Memory, room: int) -> dict[int, list[Exchange]]:
    """Repeats earlier turns' reads with the caller's present rights. The newest get room first."""
    references = memory.references[::-1]
    needs = accumulate(reference.tokens for reference in references)
    fitting = sum(need <= room for need in needs)

    def read(numbered: tuple[int, Reference]) -> tuple[ToolCall, Result]:
        number, reference = numbered
        # Nine letters and digits, which is all that some models take as an id.
        call_id = f"read{len(references) - number:05}"
        call = toolbox.call_that_recalls(reference.part, call_id)
        if call is None:
            # Only a skill's files are kept without their names.
            return ToolCall(call_id, skill_files.NAME, {"path": "…"}), skill_files.MISSING_PART
        return call, toolbox.use(call) if number < fitting else _NO_ROOM

    by_turn: dict[int, list[Exchange]] = {}
    results = side_by_side(read, enumerate(references)) if references else []
    for reference, (call, result) in zip(references, results, strict=True):
        if result.status not in ("ok", _NO_ROOM.status):
            memory.forget(reference.part)
            memory.note(result)
            result = _GONE
        # A document may have grown since.
        elif (room := room - tokens.estimate(result.text)) < 0:
            result = _NO_ROOM
        elif result.status == "ok" and reference.digest not in ("", path_hash(result.text)):
            result = replace(result, text=f"{prompts.CHANGED}\n{result.text}")
        by_turn.setdefault(reference.turn, []).insert(0, Exchange(call, toolbox.show(result)))
    return by_turn
