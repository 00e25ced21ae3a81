"""A finished job's report, which the API gives as a link."""

from typing import Any

from skillkeep.api.admin.jobs import JobId, find_job
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.skills.options import PublishOptions
from skillkeep.skills.report import without_repeats
from skillkeep.store import jobs

_ROWS = 200


def _show_report(caller: Caller, asked: JobId) -> dict[str, Any]:
    job = find_job(caller, asked)
    report = jobs.read_report(job)
    rows = report.get("skills") or report.get("documents") or []
    rows = [{**row, "status": "replaced"} if row.get("replaced") else row for row in rows]
    rows, repeated = without_repeats(rows)
    rows.sort(key=lambda row: (row["status"] != "refused", not row["problems"]))
    statuses = [row["status"] for row in rows]
    is_shared = "skills" in report and PublishOptions.model_validate(job.options).shared
    return {
        "is_shared": is_shared,
        "thing": "skill" if "skills" in report else "document",
        "counts": {status: statuses.count(status) for status in dict.fromkeys(statuses)},
        "rows": rows[:_ROWS],
        "more": len(rows[_ROWS:]),
        "problems": [*report.get("problems", []), *repeated][:_ROWS],
        "left_out": report.get("leftOut"),
        "is_a_check": report.get("dryRun", False),
    }


SHOW_REPORT = Action(_show_report, "any")
