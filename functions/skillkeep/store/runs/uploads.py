"""Files that wait in the staging bucket for a run to attach them."""

import time

from skillkeep import limits, settings
from skillkeep.errors import ApiError
from skillkeep.store.accounts import accounts
from skillkeep.store.aws import bucket, writes
from skillkeep.store.aws.table import Key, Record
from skillkeep.store.aws.writes import Write
from skillkeep.store.runs import quotas

_LINK_SECONDS = 3_600
# What the smallest upload counts, so that their number is limited too.
_LEAST_BYTES = 100 * limits.KIB


class Upload(Record):
    id: str
    key_id: str
    name: str
    size: int
    expires_at: float

    @property
    def org(self) -> str:
        return accounts.org_of(self.key_id)

    @property
    def key(self) -> str:
        # The roles that read these must not read the skills' archives beside them.
        return f"uploads/{self.org}/{self.id}.attachment"

    def attributes(self) -> dict[str, str | float]:
        return {"expires": self.expires_at}

    def link(self) -> str:
        signed = {"Bucket": settings.staging_bucket(), "Key": self.key, "ContentLength": self.size}
        return bucket.signed_link("put_object", signed, _LINK_SECONDS)

    def read(self) -> tuple[bytes, bucket.Original] | None:
        """Returns what was sent, unless it is missing or is not of the declared size.

        The link can be used again, so the original stands for only these bytes.
        """
        staging = settings.staging_bucket()
        try:
            with bucket.opened(staging, self.key) as answer:
                if answer["ContentLength"] != self.size:
                    return None
                return answer["Body"].read(), bucket.Original(self.key, staging, answer["ETag"])
        except bucket.DamagedError:
            return None


def row(org: str, upload_id: str) -> Key:
    return f"quota#{org}", f"upload#{upload_id}"


def recording(upload: Upload, over_the_limit: ApiError) -> list[Write]:
    """Returns the writes that record an upload and count it against the day's limit."""
    now, amount = time.time(), max(upload.size, _LEAST_BYTES)
    day = f"quota#{upload.org}", f"uploaded#{quotas.day_of(now)}"
    count = writes.count(day, {"spent": amount}, expires=now + 2 * limits.DAY)
    most = limits.DAILY_UPLOAD_BYTES - amount
    return [
        writes.put(row(upload.org, upload.id), upload),
        quotas.if_spent_at_most(count, most, otherwise=over_the_limit),
    ]
