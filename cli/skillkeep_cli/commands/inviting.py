from typing import Any

import click

from skillkeep_cli import output
from skillkeep_cli.command import Session, org_option, with_session


@click.command()
@org_option
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Once for each person.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Confine them to this.")
@click.option("--runs", type=click.IntRange(0), help="A trial's runs in all; 0 is no limit.")
@click.option(
    "--expires",
    "expiresDays",
    metavar="DAYS",
    type=click.FloatRange(0, 36_500),
    help="When their access ends; 0 is never.",
)
@click.option("--again", metavar="KEY_ID", help="Give this person a new link, or other limits.")
@with_session()
def invite(
    session: Session,
    org: str | None,
    labels: tuple[str, ...],
    paths: tuple[str, ...],
    again: str | None,
    **limits: Any,
) -> None:
    """Print a link that signs one person in, to run skills with no key.

    It works once, within a week. `key list` shows the person, and `key revoke` ends their access.
    A run that fails does not count against a trial.
    """
    if again and (labels or paths or org not in (None, again.partition("_")[0])):
        raise click.UsageError("--again keeps the person's organisation, label and paths.")
    if again:
        answer = session.client.admin("invite_again", keyId=again, **limits)
    else:
        answer = session.client.admin(
            "invite", org=org, labels=labels or None, paths=paths, **limits
        )
    first, *others = invited = answer["invitations"]
    rows = [(one["label"], one["link"]) for one in invited]
    session.show(answer, output.table(("FOR", "LINK"), rows) if others else first["link"])
    output.note(f"A link is shown only now. It works once, until {first['linkExpiresAt']}.")
    output.warn(*answer["warnings"])
