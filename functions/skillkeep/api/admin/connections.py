"""A person's own connections, which they can see and end with no admin."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep.api.admin import keys
from skillkeep.calls import log
from skillkeep.calls.caller import Caller
from skillkeep.errors import not_found
from skillkeep.inputs import Input
from skillkeep.store.accounts import accounts
from skillkeep.store.accounts.accounts import ApiKey


class EndConnection(Input):
    key_id: Annotated[str, Field(pattern=f"^{accounts.CONNECTION_ID}$")]


class Connections(TypedDict):
    connections: list[keys.KeyShown]


def _is_own(caller: Caller, connection: ApiKey) -> bool:
    parent = caller.parent
    # All of an organisation's work accounts have one parent.
    is_one_persons = bool(parent.digest or parent.invitation)
    is_sibling = accounts.parent_of(connection.id) == parent.id
    return is_sibling and (is_one_persons or connection.holder == caller.key.holder)


def list_connections(caller: Caller, _asked: Input) -> Connections:
    """Lists the sign-ins that still work of this key or person, the last used first."""
    made = accounts.list_keys(caller.org.name, under=caller.parent.id)
    own = (keys.shown(one, caller.parent) for one in made if _is_own(caller, one))
    active = [one for one in own if one["active"]]
    return {"connections": sorted(active, key=lambda one: one["lastUsedAt"] or "", reverse=True)}


def end_connection(caller: Caller, asked: EndConnection) -> keys.KeyShown:
    """Ends one of them."""
    connection = keys.in_reach(caller, asked.key_id)
    if connection is None or not _is_own(caller, connection):
        raise not_found("You have no such connection.")
    ended = accounts.revoke_key(caller, connection)
    log.audit("end_connection", caller.key.id, target=ended.id, reason="person")
    return keys.shown(ended)
