"""A finished job's report, which the API gives as a link."""

from typing import Any

from skillkeep.api.admin.jobs import JobId, find_job
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.store import jobs

_ROWS = 200


def _show_report(caller: Caller, asked: JobId) -> dict[str, Any]:
    report = jobs.read_report(find_job(caller, asked))
    rows = report.get("skills") or report.get("documents") or []
    rows.sort(key=lambda row: (row["status"] != "refused", not row["problems"]))
    statuses = [row["status"] for row in rows]
    return {
        "thing": "skill" if "skills" in report else "document",
        "counts": {status: statuses.count(status) for status in dict.fromkeys(statuses)},
        "rows": rows[:_ROWS],
        "more": len(rows[_ROWS:]),
        "problems": report.get("problems", [])[:_ROWS],
        "is_a_check": report.get("dryRun", False),
    }


SHOW_REPORT = Action(name="show_report", scope="any", input=JobId, run=_show_report)
