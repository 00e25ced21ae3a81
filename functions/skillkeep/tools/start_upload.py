import time
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.calls.http import tool_handler
from skillkeep.calls.tool import Tool
from skillkeep.inputs import NUMBER, Input
from skillkeep.runs import attachments, quota
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import random_id
from skillkeep.store.runs import uploads


class StartUpload(Input):
    name: attachments.FileName
    size: Annotated[int, Field(ge=0, description="In bytes, exactly."), NUMBER]


class UploadStarted(TypedDict):
    uploadId: str
    url: str
    headers: dict[str, str]


def start_upload(caller: Caller, asked: StartUpload) -> UploadStarted:
    quota.require_runs(caller.org)
    attachments.require_size(asked.name, asked.size)
    upload = uploads.Upload(
        id=random_id(32),
        key_id=caller.key.id,
        name=asked.name,
        size=asked.size,
        expires_at=time.time() + limits.DAY,
    )
    writes.commit(*caller.conditions(), *uploads.recording(upload, quota.too_many_uploads()))
    headers = {"Content-Length": str(upload.size)}
    return {"uploadId": upload.id, "url": upload.link(), "headers": headers}


TOOL = Tool(
    start_upload,
    title="Upload a file for a run",
    description=(
        "Get a link for a file of up to 50 MiB that a server skill is to work on. PUT the file's "
        "bytes to `url` within an hour, with `headers` and no key, as `curl -T FILE URL` does. "
        "Then pass {uploadId} in run_skill's `files`, within a day."
    ),
    scope="run",
    read_only=False,
    errors=("disabled", "rate_limited"),
    example={"name": "sales.xlsx", "size": 8_400_000},
)
handler = tool_handler(TOOL)
