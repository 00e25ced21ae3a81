"""Short links to a run's files. They need no key, and store nothing: each is signed."""

import base64
import hmac
import re
import struct
import time
import uuid

from skillkeep import limits
from skillkeep.calls.caller import Call, Caller, authenticate
from skillkeep.calls.http import ANSWER_SECONDS, Request, Response, json_response, lambda_handler
from skillkeep.errors import ApiError, ignoring, not_found
from skillkeep.runs.waiting import kept_until
from skillkeep.store.accounts.accounts import ORG_NAME, Credential
from skillkeep.store.aws import bucket
from skillkeep.store.aws.table import Rows
from skillkeep.store.runs import runs
from skillkeep.store.runs.runs import DeliveredFile, Run
from skillkeep.threads import within

ROUTE = "/files/"
# The run's id, the file's place among the run's, and when the link ends.
_CLAIM = struct.Struct(">16sBI")
_SIGNATURE_BYTES = 18
_PATH = rf"{ROUTE}({ORG_NAME})/([\w-]{{52}}(?:[\w-]{{8}}){{0,2}})"
_DOWNLOAD_SECONDS = 60


def link(caller: Caller, run: Run, place: int, file: DeliveredFile) -> str:
    # By the hour, so that a repeated answer is the same.
    ends_at = int(time.time()) // 3_600 * 3_600 + limits.FILE_LINK_SECONDS
    claim = _CLAIM.pack(uuid.UUID(run.id).bytes, place, ends_at)
    # A link ends with the key that got it, which may be a later connection than the run's.
    if caller.key.id != run.key_id:
        claim += bytes.fromhex("".join(caller.key.id.split("_")[1:]))
    token = base64.urlsafe_b64encode(claim + _signature(claim, run, file)).decode()
    return f"{caller.call.base_url}{ROUTE}{run.org}/{token}"


def _signature(claim: bytes, run: Run, file: DeliveredFile) -> bytes:
    # The object's key is random. A download shows it, but not the rest.
    secret = f"{file.key} {run.fingerprint} {run.created_at!r}"
    return hmac.digest(secret.encode(), claim, "sha256")[:_SIGNATURE_BYTES]


def _ended() -> ApiError:
    return not_found(
        "This link is wrong or has ended. While its run is kept, get_run gives a new one."
    )


def _download(path: str, call: Call) -> str:
    if (found := re.fullmatch(_PATH, path, re.ASCII)) is None:
        raise _ended()
    token = base64.urlsafe_b64decode(found[2])
    claim, signature = token[:-_SIGNATURE_BYTES], token[-_SIGNATURE_BYTES:]
    run_id, place, ends_at = _CLAIM.unpack_from(claim)
    run = Rows().get(runs.run_row(found[1], str(uuid.UUID(bytes=run_id))), Run)
    files = run.read_output().files[place:] if run and run.outcome else []
    if run and files and hmac.compare_digest(signature, _signature(claim, run, files[0])):
        with ignoring("unauthorized", "forbidden"):
            holder = claim[_CLAIM.size :].hex("_", 6)
            key_id = f"{run.org}_{holder}" if holder else run.key_id
            caller = authenticate(Call(Credential(key_id, None), "", log=call.log))
            if time.time() < min(ends_at, kept_until(caller, run)):
                return bucket.download_link(files[0].key, files[0].name, _DOWNLOAD_SECONDS)
    raise _ended()


def respond(request: Request) -> Response:
    path = request.path[request.path.find(ROUTE) :]
    location = within(ANSWER_SECONDS, lambda: _download(path, request.call))
    return json_response({"location": location}, 302, Location=location)


handler = lambda_handler("files", respond)
