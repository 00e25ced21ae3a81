"""The page to which an invitation leads. Only its button spends it, since mail apps fetch links."""

from skillkeep.api.console import browser, pages
from skillkeep.api.oauth import sign_in
from skillkeep.calls.http import Request, Response
from skillkeep.store.accounts import invitations
from skillkeep.store.accounts.sign_ins import Person


def _code_in(request: Request) -> str:
    # A mail app may take the end of the sentence for a part of the link.
    return request.query.get("code", "").strip().rstrip(".,;:)>")


def show_invitation(request: Request) -> Response:
    invited = invitations.invited_by(_code_in(request))
    is_used = invited.key.invitation and invited.key.invitation.is_used
    present = sign_in.invited_person(request)
    is_signed_in = present is not None and present.key.id == invited.key.id
    # People come back through the mail that they got.
    if is_used and is_signed_in:
        return browser.redirect("/console")
    invitations.require_unspent(invited.key)
    action = pages.link(request.path, code=_code_in(request))
    displaced = None if is_signed_in else present
    return pages.page("invitation.html", action=action, invited=invited, displaced=displaced)


def accept_invitation(request: Request) -> Response:
    browser.require_own_page(request)
    invited = invitations.invited_by(code := _code_in(request))
    invitations.require_unspent(invited.key)
    # In this order, a failure loses no invitation. The session's token leaves only if both work.
    entered = sign_in.enter_the_console(request, Person(invited), "/console")
    invitations.spend(invited, code)
    return entered
