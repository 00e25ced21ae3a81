"""What an ability is, what it is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from skillkeep.calls.caller import Caller
from skillkeep.calls.schemas import schema_of
from skillkeep.runner.budget import Budget
from skillkeep.runner.conversation.prompts import LISTED_DOCUMENTS
from skillkeep.runner.conversation.review import Review
from skillkeep.runner.files.deliveries import Deliveries
from skillkeep.runner.files.inspection import Inspector
from skillkeep.runner.files.mounts import Screening
from skillkeep.runner.files.programs import Programs
from skillkeep.runner.files.work_folder import WorkFolder
from skillkeep.runner.guard.findings import SealedText
from skillkeep.runner.guard.guard import Guard
from skillkeep.runner.models.reply import Form
from skillkeep.store.library.files import SkillFolder
from skillkeep.store.runs.runs import FilePart

if TYPE_CHECKING:
    from skillkeep.runner.conversation.memory import Memory

Arguments = dict[str, Any]


@dataclass(frozen=True)
class RunContext:
    """Where a run takes place. `caller` is as of its start: abilities check the key again."""

    caller: Caller
    folder: SkillFolder
    # The first entries of /data, as far as the key may see them.
    documents: list[str]
    # The first names of the files that came with this turn's request.
    attached: list[str]
    guard: Guard
    review: Review
    work: WorkFolder
    deliveries: Deliveries
    programs: Programs
    inspector: Inspector
    screening: Screening
    budget: Budget
    memory: "Memory"

    def bound_revision(self, *, has_seen_sealed_files: bool = False) -> int | None:
        """Returns the revision that what the model now makes must not outlast, if there is one.

        A later one may seal what is quotable, or want reviewed what this one does not.
        """
        revision, files = self.folder.revision, self.folder.manifest.files.values()
        is_bound = has_seen_sealed_files or not revision.review or any(f.quotable for f in files)
        return revision.number if is_bound else None

    @property
    def all_documents(self) -> list[str] | None:
        """Returns the documents' paths if the model has been told each of them, or else None."""
        is_all = len(self.documents) <= LISTED_DOCUMENTS and not any(
            path.endswith("/") for path in self.documents
        )
        return self.documents if is_all else None


@dataclass(frozen=True)
class Result:
    text: str
    # What the text shows of server skills. It has no default, so that none can forget to say.
    sealed: Sequence[SealedText]
    # Stored text that the caller has anyway, or may have.
    exempt: Sequence[str] = ()
    # What the authors of those server skills let any caller know.
    public: Sequence[str] = ()
    # `ok`, or an error code.
    status: str = "ok"
    # The path of the file that was read, if the caller may read it too.
    source: str | None = None
    # The paths of more such files: those in a search's snippets, or that a script was given.
    more_sources: Sequence[str] = ()
    # What a later turn reads again.
    part: FilePart | None = None
    # For the caller.
    notice: str | None = None
    # A PNG or a JPEG, which the model gets with the text.
    picture: bytes | None = None


@dataclass(frozen=True)
class Ability:
    name: str
    description: str
    # The JSON Schema of its arguments.
    input: dict[str, Any]
    # What the caller is told while it is in use.
    doing: str
    # Whether it could give this run anything. If not, the model is not told of it.
    is_offered: bool
    # It is given what `screen` made of the arguments.
    use: Callable[[Any], Result]
    # A step's calls are screened first, in their order. A Result refuses the call. The arguments
    # are None if the model did not send a JSON object.
    screen: Callable[[Arguments | None], object] = lambda arguments: arguments
    # The arguments that read an earlier turn's part again, if this is the ability for it.
    recall: Callable[[FilePart], Arguments | None] = lambda _part: None
    # Such calls take their turns, in the order in which the model made them.
    uses_work_folder: bool = False
    # The path that the trace gives for each call, however it ends.
    target: str | None = None
    # For a model whose replies are constrained: the calls that make sense now. None for any.
    forms: Callable[[], list[Form] | None] = lambda: None
    # Such a model may not answer before it has tried this ability.
    is_due: bool = False


def one_of(field: str, values: Iterable[str], **others: dict[str, Any]) -> list[Form]:
    """Returns the form in which a field has one of these values, or none without values."""
    listed = list(values)
    return [{field: {"enum": listed}, **others}] if listed else []


def schema_for_a_model(arguments: type, optional: Sequence[str] = ()) -> dict[str, Any]:
    """Returns the bare types of the required fields and these. Errors tell the other rules."""
    schema = schema_of(arguments)
    required = schema.get("required", [])
    fields = {name: _bare_type(schema["properties"][name]) for name in (*required, *optional)}
    return {"type": "object", "properties": fields, **({"required": required} if required else {})}


def _bare_type(field: dict[str, Any]) -> dict[str, Any]:
    items = {"items": _bare_type(field["items"])} if "items" in field else {}
    return {"type": field["type"], **items}


def refusal(code: str, message: str, notice: str | None = None) -> Result:
    text = to_json({"error": code, "message": message}).decode()
    return Result(text, sealed=(), status=code, notice=notice)
