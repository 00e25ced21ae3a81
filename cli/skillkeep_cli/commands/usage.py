from datetime import UTC, date, datetime, timedelta
from typing import Any

import click

from skillkeep.api.admin import totals
from skillkeep.errors import ignoring
from skillkeep_cli import output
from skillkeep_cli.command import Session, org_option, shared_option, with_session

_DAY = click.DateTime(["%Y-%m-%d"])
_DEFAULT_DAYS = 31
_GROUPS = ",".join(totals.GROUPS)
_HEADINGS = {
    "conversations": "CONVERSATIONS",
    "runs": "RUNS",
    "uncachedInputTokens": "UNCACHED IN",
    "cacheReadTokens": "CACHE READ",
    "cacheWriteTokens": "CACHE WRITE",
    "outputTokens": "TOKENS OUT",
    "fetches": "FETCHES",
}


@click.command()
@org_option
@click.option("--all-orgs", is_flag=True, help="Removed ones too (operators).")
@click.option(
    "--days", type=click.IntRange(1, 3_660), help=f"Up to today. Default: {_DEFAULT_DAYS}."
)
@click.option("--month", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM")
@click.option("--from", "first", type=_DAY, metavar="YYYY-MM-DD")
@click.option("--to", "last", type=_DAY, metavar="YYYY-MM-DD", help="Included. Default: today.")
@click.option("--by", metavar="GROUPS", help=f"Some of {_GROUPS}. Default: org,skill.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the totals as CSV.")
@with_session()
def usage(session: Session, org: str | None, days: int | None, **asked: Any) -> None:
    """Show runs, tokens and fetches. Days and months are in UTC.

    With no option but --org and --days, by skill and day, with the skills that nobody used. With
    any other, as totals, in which an operator also gets the model's estimated cost.
    """
    if not any(asked.values()):
        with ignoring("not_found"):  # A removed organisation has totals only.
            return _show_days(session, org, days or _DEFAULT_DAYS)
    if asked["as_csv"] and session.as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    groups = _groups(asked["by"] or "org,skill")
    first, last = _period(days, asked["month"], asked["first"], asked["last"])
    answer = session.client.all_pages(
        "list_usage", org=org, allOrgs=asked["all_orgs"], firstDay=str(first), lastDay=str(last)
    )
    if asked["as_csv"]:
        return click.echo(totals.as_csv(answer, groups), nl=False)
    added = totals.add_up(answer, groups)
    shown = {"from": str(first), "to": str(last), "totals": added}
    return session.show(shown, _table(added, totals.whole(answer, groups), groups))


def _table(added: list[totals.Total], whole: totals.Total, groups: list[str]) -> str:
    names = [column for column in totals.columns_of(groups) if column != "skill"]
    counts = [name for name in _HEADINGS if name in whole]
    is_priced = "pricesAsOf" in whole

    def figures(total: totals.Total) -> list[str]:
        cost = [totals.cost_in_words(total)] if is_priced else []
        return [*(f"{total[name]:,}" for name in counts), *cost]

    rows = [[*(one[name] for name in names), *figures(one)] for one in added]
    rows.append(["total", *[""] * len(names[1:]), *figures(whole)])
    heading = [{"path": "SKILL", "keyLabel": "LABEL"}.get(name, name.upper()) for name in names]
    heading += [_HEADINGS[name] for name in counts] + ["COST"] * is_priced
    lines = [output.table(heading, rows)]
    if is_priced:
        lines.append(f"Costs are estimates, at the list prices of {whole['pricesAsOf']}.")
    if unpriced := whole.get("unpricedTokens"):
        lines.append(f"They leave out {unpriced:,} tokens with no known price. See --by model.")
    return "\n".join(lines)


def _groups(written: str) -> list[str]:
    groups = list(dict.fromkeys(written.lower().replace(",", " ").split()))
    if not groups or set(groups) - totals.GROUPS.keys():
        raise click.BadParameter(f"give some of {_GROUPS}", param_hint="--by")
    return groups


def _period(
    days: int | None, month: datetime | None, first: datetime | None, last: datetime | None
) -> tuple[date, date]:
    if sum(map(bool, (days, month, first or last))) > 1 or (last and not first):
        raise click.UsageError("Give one of --days, --month, and --from with or without --to.")
    if month:
        return totals.days_of(month.date())
    today = datetime.now(UTC)
    first = first or today - timedelta((days or _DEFAULT_DAYS) - 1)
    last = last or today
    if last.date() < first.date():
        raise click.UsageError(f"The period would end on {last:%Y-%m-%d}, before it begins.")
    return first.date(), last.date()


def _show_days(session: Session, org: str | None, days: int) -> None:
    answer = session.client.all_pages("get_usage", org=org, days=days)
    rows = [
        (
            *(row[field] for field in ("day", "path", "runs", "inputTokens", "outputTokens")),
            ", ".join(f"{count} {outcome}" for outcome, count in row["outcomes"].items())
            + f" ({row['declined']} declined)" * bool(row["declined"]),
        )
        for row in answer["usage"]
    ]
    tables = [output.table(("DAY", "SKILL", "RUNS", "TOKENS IN", "TOKENS OUT", "OUTCOMES"), rows)]
    if fetches := [(row["day"], row["path"], row["fetches"]) for row in answer["fetches"]]:
        tables.append(output.table(("DAY", "LOCAL SKILL", "FETCHES"), fetches))
    if answer["exposure"]:
        heading = ("SERVER SKILL", "WORDS THAT HAVE LEFT", "SHARE", "ALLOWANCE")
        tables.append(output.table(heading, list(map(_exposure_row, answer["exposure"]))))
    answer |= session.client.admin("list_unused", org=org, days=days)
    if unused := [(path,) for path in answer["unused"]]:
        tables.append(output.table((f"UNUSED FOR {days} DAYS",), unused))
    session.show(answer, "\n\n".join(tables))


def _exposure_row(one: dict[str, Any]) -> tuple[Any, ...]:
    limit = "no limit" if one["allowance"] >= 1 else f"{one['allowance']:.0%}, or 200 words"
    return one["path"], one["words"], f"{one['share']:.1%}", limit


@click.group()
def exposure() -> None:
    """Manage the count of what has left of a server skill."""


@exposure.command()
@click.argument("skill")
@org_option
@shared_option
@with_session()
def reset(session: Session, **which: Any) -> None:
    """Give an organisation the skill's whole allowance again (its owner)."""
    done = session.client.admin("reset_exposure", **which)
    session.show(done, f"Nothing of {done['path']} counts as having left for {done['org']}.")


@click.command()
@click.option("--skill", metavar="NAME", help="Only this skill's runs.")
@org_option
@click.option("--days", type=click.IntRange(1, 30), default=30, show_default=True)
@with_session()
def runs(session: Session, skill: str | None, org: str | None, days: int) -> None:
    """List runs, newest first. It never shows a request or an answer."""
    answer = session.client.all_pages("list_runs", org=org, skill=skill, days=days)
    rows = [
        (
            *(run[field] for field in ("runId", "startedAt", "keyId", "skill", "revision")),
            run["outcome"]
            + (f" ({run['reason']})" if run["reason"] else "")
            + " (declined)" * run["declined"],
            run["inputTokens"] + run["outputTokens"],
            run["seconds"],
            run["withheld"],
        )
        for run in answer["runs"]
    ]
    heading = ("RUN", "STARTED", "KEY", "SKILL", "REVISION", "OUTCOME", "TOKENS", "SECONDS")
    session.show(answer, output.table((*heading, "WITHHELD"), rows))
