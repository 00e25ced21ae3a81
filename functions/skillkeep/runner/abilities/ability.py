"""What an ability is, what it is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from skillkeep.calls.caller import Caller
from skillkeep.runner.budget import Budget
from skillkeep.runner.deliveries import Deliveries
from skillkeep.runner.guard.guard import Guard
from skillkeep.runner.guard.sealed import SealedText
from skillkeep.runner.work_folder import WorkFolder
from skillkeep.store.files import SkillFolder
from skillkeep.store.runs import FilePart

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """Where a run takes place. `caller` is as of its start: abilities check the key again."""

    caller: Caller
    folder: SkillFolder
    # The first entries of /data, as far as the key may see them.
    documents: list[str]
    guard: Guard
    work: WorkFolder
    deliveries: Deliveries
    budget: Budget


@dataclass(frozen=True)
class Result:
    text: str
    # What the text shows of server skills. It has no default, so that none can forget to say.
    sealed: Sequence[SealedText]
    # Stored text that the caller has anyway, or may have.
    exempt: Sequence[str] = ()
    # `ok`, or an error code.
    status: str = "ok"
    # The path of the file that was read, if the caller may read it too.
    source: str | None = None
    # The paths of such files that were copied for a script.
    copied: Sequence[str] = ()
    # What a later turn reads again.
    part: FilePart | None = None
    # For the caller.
    notice: str | None = None


@dataclass(frozen=True)
class Ability:
    name: str
    description: str
    # A model of its arguments, or their JSON Schema.
    input: type | dict[str, Any]
    # What the caller is told while it is in use.
    doing: str
    # Whether it could give this run anything. If not, the model is not told of it.
    is_offered: bool
    # The arguments are None if the model did not send a JSON object.
    use: Callable[[Arguments | None], Result]
    # A refusal, if the call must not be made. A step's calls are screened first, in their order.
    screen: Callable[[Arguments | None], Result | None] = lambda _arguments: None
    # The arguments that read an earlier turn's part again, if this is the ability for it.
    recall: Callable[[FilePart], Arguments | None] = lambda _part: None
    # Such calls take their turns, in the order in which the model made them.
    uses_work_folder: bool = False
    # The path that the trace gives for each call, however it ends.
    target: str | None = None


def refusal(code: str, message: str, notice: str | None = None) -> Result:
    text = to_json({"error": code, "message": message}).decode()
    return Result(text, sealed=(), status=code, notice=notice)
