"""Checks a request for a run, records the run, and starts its worker."""

import json
import time
import uuid
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from itertools import chain, repeat
from typing import Annotated, Any

from pydantic import Field

from skillkeep import settings
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, OverLimitError, not_found
from skillkeep.inputs import Input, RevisionNumber, Text
from skillkeep.reading.objects import find_skill, require_available
from skillkeep.runs import outcomes, output_schemas, states
from skillkeep.runs.answers import RunId
from skillkeep.runs.attachments import Attachments, joined, work_files
from skillkeep.runs.conversations import Place, place_after
from skillkeep.runs.quota import allowance, require_few_declined, require_runs
from skillkeep.runs.waiting import find_run, kept_until
from skillkeep.store.accounts import tailoring
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog, pins
from skillkeep.store.library.catalog import Revision, Skill
from skillkeep.store.library.files import damage_as
from skillkeep.store.runs import conversations, quotas, runs
from skillkeep.store.runs.conversations import Conversation
from skillkeep.store.runs.runs import Output, Run, StoredFolder
from skillkeep.store.runs.work_folders import Manifest, Storage, Write
from skillkeep.text import tokens
from skillkeep.threads import side_by_side

# Waiting callers read the record again and again, so it stays small.
_NAMES_KEPT = 20
_CARRIED_ON = {"sources", "references", "sent_characters"}
_Placed = tuple[Place, Conversation]


def runnable_skill(caller: Caller, id_: str, tried: int | None = None) -> Skill:
    """Finds a skill that may run. The worker asks again, so that it need not trust the record.

    `tried` is a revision that the caller has chosen.
    """
    skill = find_skill(caller, id_, tried)
    if tried and not _may_try(caller, skill, tried):
        raise not_found(f"There is no revision {tried} that this key may choose. Leave it out.")
    if skill.mode == "local":
        raise ApiError("skill_exposed", f"{skill.name} is a local skill. Read it with get_skill.")
    require_available(skill)
    require_runs(caller.org)
    return skill


def _may_try(caller: Caller, skill: Skill, number: int) -> bool:
    past = catalog.past_revision(caller.rows, skill, number)
    return past is not None and caller.may_try(skill, past)


class RunRequest(Input):
    skill: Annotated[Text, Field(description="The server skill's exact name.")]
    request: Annotated[str, Field(pattern=r"\S", description="The request, in the user's words.")]
    previous_run_id: RunId | None = None
    files: Attachments = []
    output_schema: Annotated[
        dict[str, Any] | None, Field(description="A JSON Schema, for an `output` that fits it.")
    ] = None
    revision: (
        Annotated[
            RevisionNumber, Field(description="A draft to try, for its publisher or a reviewer.")
        ]
        | None
    ) = None

    @property
    def fingerprint(self) -> str:
        # The later ones only if given, so that a stored run's fingerprint still matches.
        later = (name for name in ("files", "revision", "output_schema") if getattr(self, name))
        fields = {"skill", "request", "previous_run_id", *later}
        return sha256(self.model_dump_json(include=fields).encode()).hexdigest()


def start(
    caller: Caller, asked: RunRequest, place: Place | None = None, repeated: Run | None = None
) -> Run:
    """Starts a run, or returns the one that the call's Idempotency-Key has already started.

    Without a `place`, `previousRunId` decides that. With `repeated`, the run begins with the
    earlier turns and the files that that one began with.
    """
    row = runs.run_row(caller.org.name, _run_id(caller))
    known = caller.rows.get(row, Run) if caller.call.idempotency_key else None
    if known and _is_repeated(caller, known, asked.fingerprint):
        return known
    if (schema := asked.output_schema) is not None:
        output_schemas.require_usable(schema)
    tried = asked.revision or draft_being_tried(
        caller, repeated.id if repeated else asked.previous_run_id
    )
    skill = runnable_skill(caller, asked.skill, tried)
    require_few_declined(caller.rows, caller.key.id, skill.path, time.time())
    previous = _previous(caller, skill, asked.previous_run_id) if asked.previous_run_id else None
    pin = skill.current.number if pins.in_force(caller.org, skill) else None
    conversation, earlier = _history(previous) if previous else ([], None)
    folder, attached = previous.work if previous else [], []
    if repeated:
        if not is_run_of(skill, repeated):
            raise ApiError("conflict", "This conversation was with another skill. Start a new one.")
        conversation, earlier = repeated.conversation.read()[:-1], repeated.read_earlier()
        folder, attached = _first_work(repeated), repeated.attached
    # A first turn that is repeated gets the current revision, in which the fault may be mended.
    before = (repeated or previous) if conversation else None
    revision, notices = _revision_after(before, skill, pin)
    if tried:
        revision, notices = caller.require_revision(skill, tried).revision, []
    conversation.append(asked.request)
    needed = _fewest_tokens(
        caller, skill, revision, [*conversation, json.dumps(schema) * bool(schema)]
    )
    # Written only once the run is admitted, so that a refused one stores nothing.
    objects: list[Write] = []

    def write_later(key: str, data: bytes, keep_days: int) -> None:
        objects.append(partial(runs.write_for_a_run, key, data, keep_days))

    store = partial(runs.store_json, caller.org.name, caller.org.keep_days, write=write_later)
    storage = Storage(caller.org.name, caller.org.keep_days, objects.append)
    files = work_files(caller, asked.files, storage)
    work = joined(folder, storage.save(Manifest(files=files)))
    now = time.time()
    run = Run(
        id=row[1],
        key_id=caller.key.id,
        key_label=caller.key.label,
        owner=caller.run_owner,
        conversation_id="",
        fingerprint=asked.fingerprint,
        is_of_invited=caller.parent.invitation is not None,
        has_idempotency_key=caller.call.idempotency_key is not None,
        skill=skill,
        revision=revision,
        is_tried=bool(tried),
        pin=pin,
        model=_model(),
        base_url=caller.call.base_url,
        conversation=store(conversation),
        output_schema=None if schema is None else store(schema),
        earlier=store(earlier.model_dump(include=_CARRIED_ON)) if earlier else None,
        work=work,
        first_work=[part.bare() for part in work],
        attached=list(dict.fromkeys([*attached, *files]))[:_NAMES_KEPT],
        notices=notices,
        keep_days=caller.org.keep_days,
        max_tokens=caller.org.max_tokens,
        max_steps=caller.org.max_steps,
        created_at=now,
        deadline=now + caller.org.run_seconds,
        review_seconds=settings.review_seconds(caller.org.run_seconds),
    )

    def placed(rows: Rows) -> _Placed:
        chosen = place or place_after(caller, rows, previous)
        return chosen, chosen.filled(caller, run, conversation[0])

    return _admit(caller, run, known, needed, objects, placed)


def _first_work(run: Run) -> list[StoredFolder]:
    """Returns the folder that a run began with. Its last sizes stand in for those not kept."""
    if not run.first_work:
        # Earlier releases kept only the folder that a run ended with.
        return run.work if run.first_work is None else []
    sizes = {"sizes": run.work[-1].sizes, "folders": run.work[-1].folders} if run.work else {}
    return [*run.first_work[:-1], run.first_work[-1].model_copy(update=sizes)]


def _run_id(caller: Caller) -> str:
    if caller.call.idempotency_key is None:
        return str(uuid.uuid4())
    digest = sha256(json.dumps([caller.key.id, caller.call.idempotency_key]).encode()).digest()
    return str(uuid.UUID(bytes=digest[:16], version=4))


def _is_repeated(caller: Caller, run: Run, fingerprint: str) -> bool:
    if kept_until(caller, run) < time.time():
        states.expire_if_overdue(run)  # Before its record is replaced.
        return False
    if run.fingerprint != fingerprint:
        raise ApiError("conflict", "This Idempotency-Key came with another request. Use a new one.")
    return True


def draft_being_tried(caller: Caller, previous_id: str | None) -> int | None:
    """Returns the draft on which a conversation goes on, as long as that is open."""
    run = caller.rows.get(runs.run_row(caller.org.name, previous_id), Run) if previous_id else None
    if run is None or not run.is_tried or not caller.owns(run):
        return None
    skill = caller.rows.get(catalog.skill_row(run.skill.library, run.skill.row), Skill)
    return run.revision.number if skill and run.revision.number in skill.drafts else None


def is_run_of(skill: Skill, run: Run) -> bool:
    """Whether the run is of this skill, and not of an earlier one with its name."""
    return run.skill.path == skill.path and run.revision.number >= skill.first_revision


def _previous(caller: Caller, skill: Skill, run_id: str) -> Run:
    previous = find_run(caller, run_id)
    if not is_run_of(skill, previous):
        raise ApiError(
            "invalid_request", '"previousRunId" is a run of another skill. Leave it out.'
        )
    if previous.outcome is None:
        raise ApiError("conflict", "The previous run is still going. Wait for its end.")
    if not outcomes.can_be_continued(previous.outcome):
        raise ApiError(
            "invalid_request", '"previousRunId" is a run that failed. Use an earlier one.'
        )
    return previous


def _revision_after(
    previous: Run | None, skill: Skill, pin: int | None
) -> tuple[Revision, list[str]]:
    """Returns the revision to run and any notice. A conversation keeps its own until a recall."""
    if previous is None or previous.revision.number == skill.current.number:
        return skill.current, []
    number, is_recalled = previous.revision.number, previous.skill.recalls != skill.recalls
    if previous.is_tried:
        why = f"Revision {number} was only being tried"
    elif previous.pin != pin:
        why = f"The skill's owner has moved your organisation from revision {number}"
    elif is_recalled or pin:
        why = f"The skill's owner has withdrawn revision {number}"
    else:
        return previous.revision, []
    return skill.current, [
        f"{why}, so this conversation goes on with revision {skill.current.number}."
    ]


def _history(previous: Run) -> tuple[list[str], Output]:
    # A run that never saved anything still stands in its conversation.
    output = previous.read_output() if previous.output else previous.read_earlier()
    answer = output.text
    if previous.outcome and previous.outcome.code in outcomes.PARTIAL:
        answer += "\n\n[This answer was cut off.]"
    if output.files:
        answer += f"\n\n[Delivered: {', '.join(file.name for file in output.files)}]"
    return [*previous.conversation.read(), answer], output


def _fewest_tokens(
    caller: Caller, skill: Skill, revision: Revision, conversation: list[str]
) -> int:
    needed = tokens.PROMPT_OVERHEAD + revision.tokens + tokens.SHORTEST_ANSWER
    needed += sum(map(tokens.estimate, conversation))
    if tailored := tailoring.of(caller.org, skill):
        needed += tailored.tokens
    if needed > caller.org.max_tokens:
        raise OverLimitError(
            "request_too_large",
            f"The skill and the request need about {needed:,} tokens, over the limit of "
            f"{caller.org.max_tokens:,} for a run. Shorten the request, or start a new "
            "conversation.",
            "This is too long. Shorten the request, or start a new conversation.",
        )
    return needed


def _model() -> str:
    if model := settings.model():
        return model
    raise ApiError(
        "llm_unavailable",
        "No model is set. Give `skillkeep serve` --model built-in, or --model ID for Bedrock, with "
        "--model-url URL for an OpenAI-compatible server. Or deploy with the Model parameter.",
    )


def _replaced() -> ApiError:
    return ApiError("conflict", "An attached file has just been replaced. Send the request again.")


def _admit(
    caller: Caller,
    run: Run,
    known: Run | None,
    needed: int,
    objects: list[Write],
    placed: Callable[[Rows], _Placed],
) -> Run:
    # The counters came with the key. Any later try reads them again.
    views = chain([caller.rows], map(Rows, repeat(quotas.rows_at(run.org, run.created_at))))
    undoing: list[writes.Write] = []

    def run_for(old: Run | None) -> tuple[Run, list[writes.Write]] | None:
        if old and _is_repeated(caller, old, run.fingerprint):
            return None
        rows = next(views)
        place, conversation = placed(rows)
        undoing[:] = conversations.replacing(conversation, place.stored)
        allowed = allowance(caller.org, rows, run.created_at, needed)
        admitted = run.changed(
            conversation_id=place.id,
            max_tokens=allowed.tokens,
            short_of_tokens=allowed.short_because,
        )
        return admitted, place.storing(conversation)

    admission = states.admit(caller, run.row, known, run_for)
    admitted = admission.after or run
    try:
        if admission.changed:
            with damage_as(_replaced):
                side_by_side(lambda write: write(), objects)
            runs.start(admitted)
    except ApiError:
        if states.withdraw(admitted, undoing):
            raise
    return admitted
