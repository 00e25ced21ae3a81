"""A tool is declared once, and every way in reaches it through `invoke`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, cast, get_type_hints

from typing_extensions import TypedDict

from skillkeep.calls.caller import Call, Caller, authenticate
from skillkeep.errors import ApiError, unavailable
from skillkeep.inputs import In, as_meant, validate
from skillkeep.store.accounts.accounts import Scope
from skillkeep.store.aws.table import Key
from skillkeep.store.library.documents import SupersededError

Out = TypeVar("Out")


@dataclass(frozen=True)
class TextPage:
    """A part of a file's text. Its header lines are `identity`, its position and `remarks`."""

    # How a page begins for a run, if the file goes on.
    TRUNCATED: ClassVar[str] = "truncated: "

    path: str
    content: str
    start: int
    total: int
    identity: Sequence[str] = ()
    remarks: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.start > self.total:
            message = f'"start" is past the end: totalSize is {self.total}.'
            raise ApiError("invalid_request", message)

    @property
    def next_start(self) -> int | None:
        end = self.start + len(self.content)
        return end if end < self.total else None

    @property
    def text(self) -> str:
        """The page as a caller gets it, between its header and an end marker."""
        rest = [f"nextStart: {self.next_start}"] if self.next_start else []
        lines = [
            "=== FILE METADATA ===",
            *self.identity,
            f"totalSize: {self.total}",
            f"start: {self.start}",
            f"returnedLength: {len(self.content)}",
            f"truncated: {'true' if rest else 'false'}",
            *rest,
            *self.remarks,
            "=== FILE CONTENT ===",
            self.content,
            "=== END OF FILE ===",
        ]
        return "\n".join(lines)

    def for_a_run(self, content: str | None = None) -> str:
        """Returns the page with only the header lines that a model can act on.

        `content` replaces the page's own.
        """
        more = f"{self.TRUNCATED}read on with start={self.next_start}, of {self.total} characters"
        lines = [*([more] if self.next_start else []), *self.remarks]
        shown = self.content if content is None else content
        return "\n".join([*lines, *["---"] * bool(lines), shown if shown.strip() else "(empty)"])


@dataclass(frozen=True)
class Action(Generic[In, Out]):
    """A function that callers may reach. Its name and type hints are the action's own."""

    run: Callable[[Caller, In], Out]
    # `any` takes every valid key. For `admin`, `operator` will do as well.
    scope: Scope | Literal["any"]
    # Given the key's organisation: whether the arguments reach beyond it, which needs `operator`
    # in place of `scope`. None if they never can.
    reaches_beyond: Callable[[str, In], bool] | None = None
    # Rows to fetch together with the key, given the organisation's name.
    rows: Callable[[str, In], Iterable[Key]] = lambda _org, _arguments: ()
    # It may wait for a run, and answers `running` if that outlasts the wait.
    waits: bool = False

    @property
    def name(self) -> str:
        return self.run.__name__.removeprefix("_")

    @cached_property
    def input(self) -> type[In]:
        _caller, asked, _answer = get_type_hints(self.run).values()
        return cast(type[In], asked)

    @cached_property
    def output(self) -> Any:
        """The function's own return type, so that mypy checks what the schemas promise."""
        return get_type_hints(self.run)["return"]

    def parse(self, arguments: Any) -> In:
        return validate(self.input, arguments)


class FileLink(TypedDict):
    name: str
    mediaType: str
    bytes: int
    sha256: str
    url: str


class Shown(NamedTuple):
    """What a tool's answer shows a run's model of the stored files."""

    # The path of the file that was read, if one was.
    source: str | None = None
    # The organisation's own stored text. Never what a tool echoes of its arguments.
    stored_text: Sequence[str] = ()
    # Whether the answer is the source's text, which a later turn should have too.
    is_read_whole: bool = False
    # The paths of the files that it gives snippets of.
    excerpted: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class InRuns(Generic[Out]):
    # The tool is offered only to a run whose key can see some of one of these. With none it is
    # not offered, and still answers if a skill's text leads the model to call it.
    needs: tuple[Literal["documents", "tables", "local skills"], ...] = ()
    doing: str
    # Every step pays for it, and for each optional field that the model is told of.
    description: str = ""
    optional_fields: tuple[str, ...] = ()
    shows: Callable[[Out], Shown] = lambda _answer: Shown()
    # Given the arguments: the path of the file that was read, for an answer that lacks it.
    source_of: Callable[[Caller, Any], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Tool(Action[In, Out]):
    title: str
    description: str
    errors: tuple[str, ...] = ()
    example: dict[str, Any] = field(default_factory=dict)
    read_only: bool = True
    # It takes an Idempotency-Key, and over MCP it may answer with a task.
    starts_a_run: bool = False
    # Plain text to show in place of the answer's JSON, where a door can show both.
    as_texts: Callable[[Out], list[str]] = lambda _answer: []
    links: Callable[[Out], list[FileLink]] = lambda _answer: []
    # None if a run's model is not offered the tool.
    in_runs: InRuns[Out] | None = None

    def parse(self, arguments: Any) -> In:
        return validate(self.input, as_meant(self.input, arguments))


def invoke(action: Action[In, Out], call: Call, arguments: Any) -> Out:
    """Checks the caller and the arguments, and runs the action.

    `arguments` may be the error that reading them gave. A caller who may not call learns only that.
    """
    try:
        if isinstance(arguments, ApiError):
            raise arguments
        parsed = action.parse(arguments)
    except ApiError:
        caller = authenticate(call)
        if not (action.reaches_beyond and caller.key.has("operator")):
            _require_scope(caller, action.scope)
        raise
    wanted = list(action.rows(call.credential.org, parsed)) if call.credential else []
    for _ in range(5):
        caller = authenticate(call, wanted)
        is_beyond = action.reaches_beyond and action.reaches_beyond(caller.org.name, parsed)
        _require_scope(caller, "operator" if is_beyond else action.scope)
        try:
            return action.run(caller, parsed)
        except SupersededError:
            continue
    raise unavailable()


def _require_scope(caller: Caller, scope: Scope | Literal["any"]) -> None:
    if scope != "any" and not (scope == "admin" and caller.key.has("operator")):
        caller.require(scope)
