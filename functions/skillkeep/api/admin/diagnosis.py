"""What `skillkeep doctor` asks."""

from typing_extensions import TypedDict

from skillkeep import settings
from skillkeep.api.admin import keys, orgs
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError
from skillkeep.inputs import Input
from skillkeep.store.aws import bucket, clients


class Whoami(TypedDict):
    key: keys.KeyShown
    org: orgs.OrgShown
    model: str
    runs: bool


class Checked(TypedDict):
    ok: bool


class ModelChecked(Checked):
    calledTool: bool


class SandboxChecked(TypedDict):
    isOn: bool
    # Each goes on from "The sandbox".
    faults: list[str]
    # Those of the image that a dev server's machine lacks.
    missingPrograms: list[str]


def whoami(caller: Caller, _asked: Input) -> Whoami:
    """Describes the key."""
    return {
        "key": keys.shown(caller.key),
        "org": orgs.shown(caller.org),
        "model": settings.model(),
        "runs": settings.runs_enabled() and caller.org.runs,
    }


def check_bucket(caller: Caller, _asked: Input) -> Checked:
    """Checks that the bucket answers."""
    bucket.require_reachable(caller.org.name)
    return {"ok": True}


def check_model(_caller: Caller, _asked: Input) -> ModelChecked:
    """Checks that the model answers."""
    if not settings.model():
        raise ApiError("llm_unavailable", "No model is set.")
    answer = clients.send_on_errand("check_model", 18)
    if not answer["ok"]:
        words = answer.get("providerMessage", "")
        raise ApiError("llm_unavailable", answer["message"], providerMessage=words)
    return {"ok": True, "calledTool": answer["calledTool"]}


def check_sandbox(_caller: Caller, _asked: Input) -> SandboxChecked:
    """Checks that the sandbox is isolated."""
    answer = clients.send_on_errand("check_sandbox", 22)
    return {
        "isOn": answer["isOn"],
        "faults": answer["faults"],
        "missingPrograms": answer["missingPrograms"],
    }
