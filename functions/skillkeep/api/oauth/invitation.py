"""The page to which an invitation leads. Only its button spends it, since mail apps fetch links."""

from skillkeep.api.console import browser, pages
from skillkeep.api.oauth import sign_in
from skillkeep.calls.http import Request, Response
from skillkeep.store.accounts import invitations
from skillkeep.store.accounts.accounts import Author
from skillkeep.store.accounts.sign_ins import Person


def _code_in(request: Request) -> str:
    # A mail app may take the end of the sentence for a part of the link.
    return request.query.get("code", "").strip().rstrip(".,;:)>")


def _is_signed_in(request: Request, invited: Author) -> bool:
    present = sign_in.invited_person(request)
    return present is not None and present.key.id == invited.key.id


def show_invitation(request: Request) -> Response:
    invited = invitations.invited_by(_code_in(request))
    is_used = invited.key.invitation and invited.key.invitation.is_used
    # People come back through the mail that they got.
    if is_used and _is_signed_in(request, invited):
        return browser.redirect("/console")
    invitations.require_unspent(invited.key)
    action = pages.link(request.path, code=_code_in(request))
    return pages.page("invitation.html", action=action, invited=invited)


def accept_invitation(request: Request) -> Response:
    browser.require_own_page(request)
    invited = invitations.invited_by(code := _code_in(request))
    invitations.require_unspent(invited.key)
    # In this order, a failure loses no invitation. The session's token leaves only if both work.
    entered = sign_in.enter_the_console(request, Person(invited), "/console")
    invitations.spend(invited, code)
    return entered
