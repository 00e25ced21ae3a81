"""Rating a run, and what a skill's owner makes of the ratings."""

import json
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from skillkeep.text.decoding import decode
from skillkeep_cli import disk, output
from skillkeep_cli.client import CommandError
from skillkeep_cli.command import Session, shared_option, with_session

_QUOTED_CHARACTERS = 2_000


@click.command()
@click.argument("run_id")
@click.argument("rating", type=click.Choice(["good", "bad"]))
@click.option("--comment", default="", metavar="TEXT", help="What was good or wrong.")
@click.option("--share", is_flag=True, help="Also send the conversation's requests and answers.")
@with_session()
def rate(session: Session, run_id: str, **asked: Any) -> None:
    """Tell a skill's owner what you think of a run's answer."""
    answer = session.client.tool("rate_run", runId=run_id, **asked)
    what = "rating and the conversation" if answer["shared"] else "rating"
    session.show(answer, f"The skill's owner gets your {what}.")


@click.command()
@click.argument("skill")
@shared_option
@click.option(
    "--to-evals",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add the shared conversations to this evals.json, as cases.",
)
@with_session()
def feedback(session: Session, to_evals: Path | None, **which: Any) -> None:
    """List the ratings of a skill's runs, by revision."""
    answer = session.client.all_pages("list_feedback", **which)
    ratings = answer["feedback"]
    ratings.sort(key=lambda one: (one["revision"], one["ratedAt"]), reverse=True)
    if to_evals is None:
        session.show(answer, "\n".join(_lines(ratings)) or "Nobody has rated its runs.")
        return
    added = _add_cases(to_evals, [_case_for(one) for one in ratings if "conversation" in one])
    session.show({**answer, "added": added}, f"Added {len(added)} case(s) to {to_evals}.")
    if added:
        output.note("They hold your users' words, and lack any attached files. Read them over.")


def _lines(ratings: list[dict[str, Any]]) -> Iterator[str]:
    for revision, group in groupby(ratings, lambda one: one["revision"]):
        some = list(group)
        good = sum(one["rating"] == "good" for one in some)
        yield f"Revision {revision}: {good} good, {len(some) - good} bad"
        for one in some:
            comment = " ".join(one["comment"].split())
            yield f"  {one['rating']:<4}  {one['ratedAt']}  {one['org']}  {comment}".rstrip()
            for turn in one.get("conversation", []):
                # Every line is marked, so that none can pass for one of ours.
                yield textwrap.indent(turn["request"], "        > ", lambda _line: True)
                yield textwrap.indent(turn["answer"], "        < ", lambda _line: True)


def _case_for(rated: dict[str, Any]) -> dict[str, Any]:
    first, *later = (turn["request"] for turn in rated["conversation"])
    answer = rated["conversation"][-1]["answer"]
    case = {"id": f"feedback-{rated['runId'][:8]}", "prompt": first, "replies": later}
    if rated["rating"] == "good":
        assertion = "The last answer agrees in substance with the expected output."
        return {**case, "expected_output": answer, "assertions": [assertion]}
    # In JSON, since the judge must take it as a quotation.
    said = json.dumps(rated["comment"] or answer[:_QUOTED_CHARACTERS], ensure_ascii=False)
    if rated["comment"]:
        assertion = f"This complaint about an earlier answer is not true of the last one: {said}"
    else:
        assertion = f"The last answer is better than this one, which a user rated bad: {said}"
    return {**case, "assertions": [assertion]}


def _add_cases(file: Path, cases: list[dict[str, Any]]) -> list[str]:
    """Adds the cases that the file lacks, and keeps all else in it. Returns their ids."""
    text = decode(file.read_bytes()).text if file.exists() else ""
    try:
        written = json.loads(text or "") if text is None or text.strip() else {"evals": []}
        known = {str(case.get("id")) for case in written["evals"]}
        new = [case for case in cases if case["id"] not in known]
        written["evals"] = written["evals"] + new
    except (ValueError, KeyError, TypeError, AttributeError):
        message = f'{file} is not JSON of the form {{"evals": [{{…}}]}}, so nothing was added.'
        raise CommandError("invalid_request", message) from None
    if new:
        data = json.dumps(written, indent=2, ensure_ascii=False) + "\n"
        disk.write_whole(file.resolve(), data.encode())
    return [case["id"] for case in new]
