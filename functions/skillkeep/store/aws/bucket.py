"""S3 objects."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, NamedTuple
from urllib.parse import quote

from botocore.exceptions import ClientError

from skillkeep import settings
from skillkeep.errors import unavailable
from skillkeep.store.aws.clients import client, error_code, outages

LINK_SECONDS = 300

# Objects' versions, as S3's DeleteObjects takes them.
Versions = list[dict[str, str]]
_written: ContextVar[Versions | None] = ContextVar("written", default=None)


class Version(NamedTuple):
    key: str
    id: str
    written_at: float
    is_delete_marker: bool


class Original(NamedTuple):
    """An object to copy. With an ETag, it must still be as it was read."""

    key: str
    bucket: str | None = None
    etag: str | None = None


class DamagedError(Exception):
    """The object is missing, or is not what was stored."""


@contextmanager
def opened(bucket: str, key: str, **options: str) -> Iterator[dict[str, Any]]:
    with outages():
        try:
            answer = client("s3").get_object(Bucket=bucket, Key=key, **options)
        except ClientError as error:
            if error_code(error) in ("NoSuchKey", "NoSuchVersion", "InvalidRange"):
                raise DamagedError from None
            raise
        try:
            yield answer
        finally:
            answer["Body"].close()


def read(key: str, **options: str) -> bytes:
    with opened(settings.bucket(), key, **options) as answer:
        return bytes(answer["Body"].read())


def read_even_if_deleted(key: str) -> bytes | None:
    """Reads any version of an object, since all have the same content. None if none is left."""
    with suppress(DamagedError):
        return read(key)
    for version in every_version(key):
        if version.key == key and not version.is_delete_marker:
            with suppress(DamagedError):
                return read(key, VersionId=version.id)
    return None


def tags_of(key: str) -> dict[str, str]:
    with outages():
        try:
            answer = client("s3").get_object_tagging(Bucket=settings.bucket(), Key=key)
        except ClientError as error:
            if error_code(error) in ("NoSuchKey", "MethodNotAllowed"):  # It has been deleted.
                raise DamagedError from None
            raise
    return {tag["Key"]: tag["Value"] for tag in answer["TagSet"]}


def read_range(key: str, first: int, end: int, size: int) -> bytes:
    """Reads bytes `first:end` of an object that must have `size` bytes."""
    if not size:  # S3 has no range of nothing.
        return b""
    with opened(settings.bucket(), key, Range=f"bytes={first}-{end - 1}") as answer:
        if answer.get("ContentRange") != f"bytes {first}-{end - 1}/{size}":
            raise DamagedError
        return bytes(answer["Body"].read())


def download(key: str, file: IO[bytes]) -> None:
    with opened(settings.bucket(), key) as answer:
        shutil.copyfileobj(answer["Body"], file)
    file.flush()


@contextmanager
def noting_writes() -> Iterator[Versions]:
    """Gathers the versions that the block and its threads leave in the main bucket."""
    written: Versions = []
    token = _written.set(written)
    try:
        yield written
    finally:
        _written.reset(token)


def _note(key: str, answer: dict[str, Any]) -> Versions:
    new = [{"Key": key, "VersionId": answer["VersionId"]}] if "VersionId" in answer else []
    if (written := _written.get()) is not None:
        written += new
    return new


def write(key: str, body: bytes | IO[bytes], **options: str) -> Versions:
    bucket = settings.bucket()
    with outages():
        return _note(key, client("s3").put_object(Bucket=bucket, Key=key, Body=body, **options))


def copy(original: Original, key: str, tagging: str) -> None:
    source = {"Bucket": original.bucket or settings.bucket(), "Key": original.key}
    options = {"CopySourceIfMatch": original.etag} if original.etag else {}
    options |= {"Tagging": tagging, "TaggingDirective": "REPLACE"}
    with outages():
        try:
            answer = client("s3").copy_object(
                Bucket=settings.bucket(), Key=key, CopySource=source, **options
            )
        except ClientError as error:
            if error_code(error) in ("NoSuchKey", "PreconditionFailed"):
                raise DamagedError from None
            raise
    _note(key, answer)


def delete(key: str) -> None:
    bucket = settings.bucket()
    with outages():
        _note(key, client("s3").delete_object(Bucket=bucket, Key=key))


def download_link(key: str, file_name: str, seconds: int = LINK_SECONDS) -> str:
    # As an attachment, so that a browser never runs someone's HTML.
    parameters = {
        "Bucket": settings.bucket(),
        "Key": key,
        "ResponseContentType": "application/octet-stream",
        "ResponseContentDisposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}",
    }
    return signed_link("get_object", parameters, seconds)


def signed_link(operation: str, parameters: dict[str, Any], seconds: int) -> str:
    with outages():
        return str(client("s3").generate_presigned_url(operation, parameters, seconds))


def require_reachable(org: str) -> None:
    bucket = settings.bucket()
    with outages():
        client("s3").list_objects_v2(Bucket=bucket, Prefix=f"open/{org}/", MaxKeys=1)


def areas() -> set[str]:
    """Lists the bucket's top folders."""
    with outages():
        answer = client("s3").list_objects_v2(Bucket=settings.bucket(), Prefix="", Delimiter="/")
    return {one["Prefix"].removesuffix("/") for one in answer.get("CommonPrefixes", [])}


def write_times(prefix: str) -> dict[str, float]:
    """Returns when each current object below the prefix was written."""
    pages = client("s3").get_paginator("list_objects_v2")
    with outages():
        return {
            one["Key"]: one["LastModified"].timestamp()
            for page in pages.paginate(Bucket=settings.bucket(), Prefix=prefix)
            for one in page.get("Contents", [])
        }


def some_versions(bucket: str, prefix: str) -> Versions:
    """Lists one page of the versions below the prefix, delete markers included."""
    with outages():
        page = client("s3").list_object_versions(Bucket=bucket, Prefix=prefix)
    found = [*page.get("Versions", []), *page.get("DeleteMarkers", [])]
    return [{"Key": one["Key"], "VersionId": one["VersionId"]} for one in found]


def every_version(prefix: str) -> list[Version]:
    pages = client("s3").get_paginator("list_object_versions")
    with outages():
        return [
            Version(one["Key"], one["VersionId"], one["LastModified"].timestamp(), is_marker)
            for page in pages.paginate(Bucket=settings.bucket(), Prefix=prefix)
            for kind, is_marker in (("Versions", False), ("DeleteMarkers", True))
            for one in page.get(kind, [])
        ]


def destroy(versions: Iterable[Version]) -> None:
    """Deletes versions for good. Delete markers go last, so a failure brings no object back."""
    ordered = sorted(versions, key=lambda one: one.is_delete_marker)
    delete_versions([{"Key": one.key, "VersionId": one.id} for one in ordered])


def delete_versions(versions: Versions, bucket: str | None = None) -> None:
    for start in range(0, len(versions), 1_000):
        with outages():
            answer = client("s3").delete_objects(
                Bucket=bucket or settings.bucket(),
                Delete={"Objects": versions[start : start + 1_000], "Quiet": True},
            )
        if answer.get("Errors"):
            raise unavailable()
