"""Runs' records. Only `skillkeep.runs.states` changes one."""

import json
import math
import time
from collections.abc import Callable
from typing import IO, Any, Literal, NamedTuple, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import settings
from skillkeep.errors import unavailable
from skillkeep.limits import DAY, KIB
from skillkeep.skills.manifest import Frozen
from skillkeep.store.accounts import accounts
from skillkeep.store.aws import bucket, clients, table, writes
from skillkeep.store.aws.table import Key, Record, Rows
from skillkeep.store.aws.writes import Write
from skillkeep.store.library.catalog import Revision, Skill

# Waiting callers read the item again and again, so long text goes to S3.
_INLINE_BYTES = 48 * KIB
# A run whose worker died must still be there when someone comes to settle it.
_UNSETTLED_SECONDS = 35 * DAY
# What a token read from the provider's cache counts against the budgets.
CACHE_READ_SHARE = 0.1
# Some models charge more for a prompt that has over so many tokens.
PROMPT_BANDS = (0, 32_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000)
# The template has a rule for each, which removes the long text of runs kept for up to so many days.
_KEEP_TAGS = (1, 7, 30)

State = Literal["queued", "running", "ended"]
Writer = Callable[[str, bytes, int], None]


class StoredJson(Frozen):
    """A JSON value, in the item or in S3."""

    inline: Any = None
    key: str | None = None

    def read(self) -> Any:
        try:
            return json.loads(bucket.read(self.key)) if self.key else self.inline
        except bucket.DamagedError:
            raise unavailable() from None


class Tariff(NamedTuple):
    """What the price of a call's tokens depends on."""

    model: str
    # Of an OpenAI-compatible server. Empty for Bedrock.
    host: str
    # The greatest of PROMPT_BANDS that its prompt was longer than.
    prompt_over: int


class Tokens(Frozen):
    # Those read from the cache and those written to it included.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # Of the input and output, those of calls that ended before the provider reported its count.
    estimated_tokens: int = 0


class Usage(Tokens):
    # The same tokens, in parts. Earlier releases stored none.
    by_tariff: list[tuple[Tariff, Tokens]] = []
    steps: int = 0
    script_seconds: float = 0

    @property
    def charged_tokens(self) -> int:
        """Returns the tokens that count against the budgets."""
        uncached = self.input_tokens - self.cache_read_tokens + self.output_tokens
        return uncached + math.ceil(CACHE_READ_SHARE * self.cache_read_tokens)


class Outcome(Frozen):
    # `completed`, or an error code.
    code: str
    message: str = ""
    reason: str | None = None
    # Such a run is continued like any truncated one, but is counted as failed.
    is_servers_fault: bool = False

    @property
    def counted_as(self) -> str:
        return "internal_error" if self.is_servers_fault else self.code


class FilePart(Frozen):
    # A path; for the files of the running skill and its siblings a UUID; for a work file a hash.
    id: str
    start: int
    length: int


class Reference(Frozen):
    """Something that a turn read, for later turns to read again."""

    part: FilePart
    turn: int
    tokens: int
    # A hash of what it read, to tell whether that has changed.
    digest: str = ""


class TracedCall(TypedDict):
    tool: str
    target: NotRequired[str]
    status: str


class TracedStep(TypedDict):
    step: int
    seconds: float
    inputTokens: int
    outputTokens: int
    calls: list[TracedCall]


class DeliveredFile(Frozen):
    name: str
    media_type: str
    size: int
    sha256: str
    key: str


class Output(Frozen):
    """What a run has to show. Of the model's words, only what guard and review let through."""

    text: str = ""
    # Then the text is the skill's public one.
    declined: bool = False
    withheld: int = 0
    reworded: int = 0
    files: list[DeliveredFile] = []
    withheld_files: int = 0
    notices: list[str] = []
    trace: list[TracedStep] = []
    # These cover the whole conversation.
    sources: list[str] = []
    references: list[Reference] = []
    # Of the arguments to connectors.
    sent_characters: int = 0


class StoredFolder(Frozen):
    """A work folder's manifest, and enough of it to tell whether more fits without reading it."""

    key: str
    # If not, it holds the files themselves.
    is_manifest: bool = False
    # By the hashes of their names, which a script may have taken from sealed text.
    sizes: dict[str, int] = {}
    folders: list[str] = []
    # For files that were stored without the revision whose scripts made them.
    revision: int | None = None

    def bare(self) -> "StoredFolder":
        return self.model_copy(update={"sizes": {}, "folders": []})


class Run(Record):
    id: str
    key_id: str
    key_label: str = ""
    # Whether it is counted among an invited person's runs.
    is_of_invited: bool = False
    # The `run_owner` of the caller who started it.
    owner: str = ""
    conversation_id: str
    # Whether it has reserved tokens of the month, and so has some to give back.
    counts_for_month: bool = True
    # Of the request, to tell a repeated Idempotency-Key from a reused one.
    fingerprint: str
    has_idempotency_key: bool = False
    skill: Skill
    revision: Revision
    # Whether the caller chose that revision, and the one on which its organisation was pinned.
    is_tried: bool = False
    pin: int | None = None
    model: str
    base_url: str
    # Requests and answers in turn, ending in this run's request.
    conversation: StoredJson
    output_schema: StoredJson | None = None
    # The sources and references of the turns before.
    earlier: StoredJson | None = None
    # The objects that make up the work folder, oldest first: the last turn's and the request's
    # files, until the worker joins them.
    work: list[StoredFolder] = []
    # The same objects as it began with them, so that it can be repeated.
    first_work: list[StoredFolder] | None = None
    # The names of the first files that came with the request, to show beside it.
    attached: list[str] = []
    # Those of its admission. The worker's are in its output.
    notices: list[str] = []
    max_tokens: int
    # Why `max_tokens` is less than the organisation allows a run, if it is.
    short_of_tokens: Literal["held_by_runs", "spent_today", "spent_this_month"] | None = None
    max_steps: int
    created_at: float
    deadline: float
    # Seconds for which it was queued until its model was ready. They moved the deadline.
    postponed: float = 0
    # After the deadline.
    review_seconds: float = 0
    keep_days: int = 1
    state: State = "queued"
    is_cancelled: bool = False
    doing: str = "Waiting to start."
    output: StoredJson | None = None
    usage: Usage = Field(default_factory=Usage)
    withheld: int = 0
    declined: bool = False
    outcome: Outcome | None = None
    ended_at: float | None = None

    @property
    def org(self) -> str:
        return accounts.org_of(self.key_id)

    @property
    def row(self) -> Key:
        return run_row(self.org, self.id)

    @property
    def expires_at(self) -> float:
        return self.created_at + self.keep_days * DAY

    @property
    def seconds(self) -> float:
        return round((self.ended_at or time.time()) - self.created_at, 2)

    def attributes(self) -> dict[str, str | float]:
        return {"expires": self.expires_at + (0 if self.outcome else _UNSETTLED_SECONDS)}

    def read_output(self) -> Output:
        return Output.model_validate(self.output.read()) if self.output else Output()

    def read_earlier(self) -> Output:
        return Output.model_validate(self.earlier.read()) if self.earlier else Output()


def _tag_for(keep_days: int) -> int:
    return min(tag for tag in _KEEP_TAGS if tag >= keep_days)


def tagging(keep_days: int) -> str:
    return f"keep={_tag_for(keep_days)}"


def kept_until(written_at: float, keep_days: int) -> float:
    """Returns the earliest time at which the bucket's rules delete an object of a run."""
    return written_at + (_tag_for(keep_days) + 1) * DAY


def write_for_a_run(key: str, data: bytes | IO[bytes], keep_days: int) -> None:
    bucket.write(key, data, Tagging=tagging(keep_days))


def store_json(org: str, keep_days: int, value: Any, write: Writer = write_for_a_run) -> StoredJson:
    data = json.dumps(value, ensure_ascii=False).encode()
    if len(data) <= _INLINE_BYTES:
        return StoredJson(inline=value)
    key = f"runs/{org}/{table.random_id(32)}.json"
    write(key, data, keep_days)
    return StoredJson(key=key)


def store_file(run: Run, data: bytes) -> str:
    key = f"runs/{run.org}/{table.random_id(32)}"
    write_for_a_run(key, data, run.keep_days)
    return key


def run_row(org: str, run_id: str) -> Key:
    return f"run#{org}", run_id.lower()


def _open_row(org: str, run_id: str) -> Key:
    return f"quota#{org}", f"open#{run_id}"


def opening(run: Run) -> Write:
    """Lists the run as one that holds tokens, so that it is found even if nobody asks for it."""
    return writes.put(_open_row(run.org, run.id), Record(), **run.attributes())


def closing(run: Run) -> Write:
    return writes.delete(_open_row(run.org, run.id))


def open_runs(org: str) -> list[Run]:
    partition, prefix = _open_row(org, "")
    items = table.query(partition, prefix=prefix)
    keys = [run_row(org, table.key_of(item)[1].removeprefix(prefix)) for item in items]
    rows = Rows(keys)
    return [run for key in keys if (run := rows.get(key, Run))]


def start(run: Run) -> None:
    clients.start_function(settings.run_worker(), {"org": run.org, "runId": run.id})
