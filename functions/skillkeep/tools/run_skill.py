import time

from skillkeep.calls.caller import Caller
from skillkeep.calls.http import Request, Response, lambda_handler, respond_to_a_post
from skillkeep.calls.tool import Tool
from skillkeep.reading import ids
from skillkeep.runs import admission, answers, file_links
from skillkeep.runs.answers import RunAnswer, Wait
from skillkeep.runs.waiting import wait_for
from skillkeep.store.aws.table import Key
from skillkeep.store.runs import quotas, runs, uploads


class RunSkill(admission.RunRequest):
    wait: Wait | None = None


def run_skill(caller: Caller, asked: RunSkill) -> RunAnswer:
    run = admission.start(caller, asked)
    return answers.answer(wait_for(caller, run, asked.wait), caller)


def _rows(org: str, asked: RunSkill) -> list[Key]:
    previous = [runs.run_row(org, asked.previous_run_id)] if asked.previous_run_id else []
    files = [row for file in asked.files[:20] if file.id for row in ids.rows_for(org, file.id)]
    files += (uploads.row(org, file.upload_id) for file in asked.files if file.upload_id)
    skill = ids.rows_for(org, asked.skill, asked.revision)
    return [*skill, *files, *quotas.rows_at(org, time.time()), *previous]


TOOL = Tool(
    run_skill,
    title="Run a server skill",
    description=(
        "Run a server skill, by its exact name, over the organisation's data. It is read-only, "
        "and may take a minute or more. Pass the request in the user's own words, with the facts "
        "that it rests on, such as a goal's id, and any `files` to work on. Returns the answer as "
        "`result`, with links to its `files` for the user, or `running`: "
        "then call get_run. If the answer asks questions, relay them to the user, and continue "
        "with `previousRunId`. On `truncated`, `partialOutput` is not a complete answer: say so. "
        "On `skill_exposed` use get_skill; on `unknown_skill` use list_skills; on `rate_limited` "
        "wait; on `request_too_large` shorten the request; report other errors to the user."
    ),
    scope="run",
    rows=_rows,
    waits=True,
    starts_a_run=True,
    as_texts=answers.as_texts,
    links=answers.links,
    errors=(
        *("unknown_skill", "not_found", "skill_exposed", "skill_sealed", "disabled", "conflict"),
        *answers.ERRORS,
    ),
    example={"skill": "structure-goal", "request": "Make goal G-104 measurable."},
)


def _respond(request: Request) -> Response:
    # A Function URL leads only here, so the links that it has given out do too.
    if request.method == "GET" and request.path.startswith(file_links.ROUTE):
        return file_links.respond(request)
    return respond_to_a_post(TOOL, request)


handler = lambda_handler(TOOL.name, _respond)
