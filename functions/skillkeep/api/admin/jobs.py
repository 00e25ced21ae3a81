"""Jobs: ask for an upload link, upload, commit, and poll."""

import time
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.errors import ApiError, not_found
from skillkeep.inputs import NUMBER, Input
from skillkeep.skills.options import PublishOptions
from skillkeep.store import jobs
from skillkeep.store.aws.table import random_id
from skillkeep.store.jobs import Job
from skillkeep.text import paths

Size = Annotated[int, Field(ge=1), NUMBER]


class StartPublish(PublishOptions):
    size: Size


class JobId(Input):
    job_id: Annotated[str, Field(min_length=1, max_length=100)]


class Upload(TypedDict):
    jobId: str
    uploadUrl: str


class JobStatus(TypedDict):
    jobId: str
    state: str
    done: int
    total: int
    reportUrl: NotRequired[str]


def _new_job(caller: Caller, kind: jobs.Kind, options: dict[str, Any]) -> Job:
    is_own = caller.org.name == caller.home.name
    job = Job(
        id=random_id(32),
        key_id=caller.key.id,
        within=None if is_own else (caller.org.name, caller.org.identity),
        kind=kind,
        options=options,
        state="uploading",
        heard_at=time.time(),
    )
    if len(job.model_dump_json().encode()) > 200 * limits.KIB:
        raise ApiError("request_too_large", "The options are over the limit of 200 KiB.")
    return job


def await_upload(caller: Caller, kind: jobs.Kind, options: dict[str, Any], size: int) -> Upload:
    if size > limits.ARCHIVE_BYTES:
        raise ApiError(
            "request_too_large", "The archive is over the limit of 1 GiB. Send it in parts."
        )
    job = _new_job(caller, kind, options)
    jobs.create(caller, job)
    return {"jobId": job.id, "uploadUrl": jobs.upload_link(job, size)}


def start_job(caller: Caller, kind: jobs.Kind, options: dict[str, Any]) -> JobStatus:
    """Queues and starts a job that has no upload."""
    job = _new_job(caller, kind, options).changed(state="queued")
    jobs.take_place(caller, job)
    jobs.create(caller, job)
    jobs.start(job)
    return _status(job)


def start_publish(caller: Caller, asked: StartPublish) -> Upload:
    """Begins an upload of skills.

    An option that is left out is kept from the current revision, and `[]` or `false` takes it away.
    `sourceName` names a skill that lies at the top of the upload and has no name of its own.
    `protectFiles` refuses a lone SKILL.md that would replace a skill with other files. A program
    can leave out `repository`, `commit`, `cloneOf`, `approved`, `refuse`, `settings`, `pulled`,
    `evals` and `keep`, which the command line fills from git and from the files around the skills.
    """
    # A confined key may publish its one skill, or with no `into` the skills that it has.
    if not any(
        paths.parent(path) == asked.collection_path
        or (not asked.into and paths.is_within(path, asked.collection_path))
        for path in caller.key.write_paths or caller.key.paths
    ):
        caller.require_path(asked.collection_path)
    options = asked.model_dump(by_alias=True, exclude={"size"}, exclude_defaults=True)
    options |= {"draft": True} if caller.key.only_proposes else {}
    return await_upload(caller, "publish", options, asked.size)


def find_job(caller: Caller, asked: JobId) -> Job:
    job = caller.rows.get(jobs.job_row(caller.org.name, asked.job_id), Job)
    if job is None or job.key_id != caller.key.id or time.time() > job.expires_at:
        raise not_found("A job can be read for a day, with the key that started it.")
    return job


def commit_job(caller: Caller, asked: JobId) -> JobStatus:
    """Starts an uploaded job. It can be repeated: of several deliveries, the worker takes one."""
    job = find_job(caller, asked)
    if job.state == "uploading":
        jobs.take_place(caller, job)
        job = jobs.queue(job)
    if job.state == "queued":
        jobs.start(job)
    return _status(job)


def get_job(caller: Caller, asked: JobId) -> JobStatus:
    """Gets a job's state."""
    return _status(find_job(caller, asked))


def _status(job: Job) -> JobStatus:
    if job.is_lost:
        message = "The job's worker stopped. What is done stays done: repeat the command."
        raise ApiError("registry_unavailable", message, jobId=job.id)
    if job.error:
        hint = {"hint": job.error["hint"]} if "hint" in job.error else {}
        raise ApiError(job.error["error"], job.error["message"], jobId=job.id, **hint)
    status: JobStatus = {"jobId": job.id, "state": job.state, "done": job.done, "total": job.total}
    return {**status, "reportUrl": jobs.report_link(job)} if job.state == "done" else status
