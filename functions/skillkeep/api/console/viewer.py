"""A person who is signed in, with their request for a page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from skillkeep.api.admin.server import ACTIONS as ADMIN_ACTIONS
from skillkeep.api.console import pages
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Request, Response, invoke_in_time
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError
from skillkeep.store import jobs
from skillkeep.store.accounts.accounts import Org, Scope, get_org
from skillkeep.store.runs import quotas
from skillkeep.tools.registry import TOOLS

API: dict[str, Action[Any, Any]] = {**TOOLS, **ADMIN_ACTIONS}
PAGE_SIZE = 50
# Each with the scopes of which it needs one.
_SECTIONS: list[tuple[str, str, tuple[Scope, ...]]] = [
    ("Skills", "/console/skills", ("read", "propose")),
    ("Drafts", "/console/drafts", ("propose", "operator")),
    ("Conversations", "/console/conversations", ("run",)),
    ("Documents", "/console/documents", ("read", "write")),
    ("Access", "/console/access", ("read", "propose", "admin", "operator")),
    ("Usage", "/console/usage", ("admin", "operator")),
    ("Organisations", "/console/organisations", ("operator",)),
]


def is_admin(caller: Caller) -> bool:
    """Whether it is shown tokens, models' ids and limits."""
    return caller.key.has("admin") or caller.key.has("operator")


@dataclass(frozen=True)
class Viewer:
    request: Request
    me: Caller

    def query(self, name: str, default: str = "") -> str:
        value = self.request.query.get(name, "")
        # A folder's name may end in a space.
        return (value if name == "id" else value.strip()) or default

    def may(self, *scopes: Scope) -> bool:
        """Whether the key has any of the scopes, for what to show. Each action checks again."""
        return any(map(self.me.key.has, scopes))

    @property
    def is_admin(self) -> bool:
        return is_admin(self.me)

    @property
    def is_staff(self) -> bool:
        """Whether it only uses skills, and so needs no word on modes, paths or revisions."""
        return not self.may("propose", "admin", "operator")

    def title_of(self, skill_name: str) -> str:
        """Returns what to call a skill. Those who manage skills need the exact name."""
        return skill_name.replace("-", " ").capitalize() if self.is_staff else skill_name

    @property
    def client(self) -> str:
        """The other organisation that the page is asked for. Each action checks the right to it."""
        return "" if self.query("org") == self.me.org.name else self.query("org")

    @property
    def client_org(self) -> Org | None:
        return get_org(self.client) if self.may("operator") else None

    @property
    def sections(self) -> dict[str, str]:
        return {name: path for name, path, scopes in _SECTIONS if self.may(*scopes)}

    @property
    def runs_left(self) -> int | None:
        return quotas.trial_runs_left(self.me.rows, self.me.parent)

    def ask(self, action: Action[Any, Any] | str, /, **arguments: Any) -> Any:
        found = API[action] if isinstance(action, str) else action
        given = {name: value for name, value in arguments.items() if value != ""}
        return invoke_in_time(found, self.request.call, given)

    def ask_if_allowed(self, action: Action[Any, Any] | str, /, **arguments: Any) -> Any:
        try:
            return self.ask(action, **arguments)
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return None

    def slice_of(self, items: list[Any], **kept: str) -> dict[str, Any]:
        """Returns one page of a list that the API gives whole, with links that keep `kept`."""
        asked = self.query("page")
        number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 9 else 1
        end = number * PAGE_SIZE
        path = self.request.path
        return {
            "rows": items[end - PAGE_SIZE : end],
            "first": pages.link(path, **kept) if number > 1 else "",
            "next": pages.link(path, **kept, page=number + 1) if items[end:] else "",
        }

    def links_around(self, answer: dict[str, Any], **kept: str) -> dict[str, str]:
        """Returns the links to the first and next pages of a list that the API pages by cursor."""
        path, cursor = self.request.path, answer.get("nextCursor")
        return {
            "first": pages.link(path, **kept) if self.query("cursor") else "",
            "next": pages.link(path, **kept, cursor=cursor) if cursor else "",
        }

    def page(self, template: str, /, **facts: Any) -> Response:
        # Lambda carries 6 MB, so uploads go straight to S3.
        may_upload = self.may("run", "propose", "operator")
        policy = {"connect-src": f"'self' {jobs.upload_place()}"} if may_upload else {}
        return pages.page(template, policy=policy, viewer=self, **facts)


Screen = Callable[[Viewer], Response]
