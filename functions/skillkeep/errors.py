"""Every error that a caller can get."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STATUS = {
    "invalid_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_in_skill": 403,
    "outside_base_path": 403,
    "skill_sealed": 403,
    "disabled": 403,
    "not_found": 404,
    "unknown_skill": 404,
    "skill_exposed": 409,
    "invalid_skill": 409,
    "conflict": 409,
    "cancelled": 409,
    "request_too_large": 413,
    "no_content": 422,
    "truncated": 422,
    "rate_limited": 429,
    "internal_error": 500,
    "provider_error": 502,
    "llm_unavailable": 503,
    "registry_unconfigured": 503,
    "registry_unavailable": 503,
}


class ApiError(Exception):
    """A refusal for the caller. Its message, or a `hint` among its details, says what to do."""

    def __init__(self, code: str, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.status = STATUS[code]
        self.message = message
        self.details = details

    def body(self) -> dict[str, Any]:
        return {"error": self.code, "message": self.message, **self.details}


class OverLimitError(ApiError):
    """A refusal that gives a limit's figures. `plainly` has none, for those who cannot set it."""

    def __init__(self, code: str, message: str, /, plainly: str, **details: Any) -> None:
        super().__init__(code, message, **details)
        self.plainly = plainly


@contextmanager
def suppressing(expected: ApiError) -> Iterator[None]:
    """Suppresses this one error object, and no other of its code."""
    try:
        yield
    except ApiError as error:
        if error is not expected:
            raise


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Suppresses the errors that have one of these codes, be they ours or the command line's."""
    try:
        yield
    except Exception as error:
        if getattr(error, "code", None) not in codes:
            raise


def quoted(text: str, limit: int = 200) -> str:
    """Quotes someone's text for a message: shortened, with control characters escaped."""
    return json.dumps(text if len(text) <= limit else text[:limit] + "…", ensure_ascii=False)


def not_found(
    advice: str = "Look it up with list_skills or directory_tree.", **more: str
) -> ApiError:
    return ApiError("not_found", f"object not found, wrong id. {advice}", **more)


def unauthorized() -> ApiError:
    return ApiError(
        "unauthorized",
        "Send a valid key as `Authorization: Bearer KEY`. Expired and revoked keys do not work.",
    )


def unavailable() -> ApiError:
    return ApiError("registry_unavailable", "The store did not answer. Try again in a few seconds.")


def internal_error() -> ApiError:
    return ApiError("internal_error", "Skillkeep failed. Give the requestId to its operator.")


def sealed() -> ApiError:
    return ApiError(
        "skill_sealed", "This is a server skill, whose files are never served. Use run_skill."
    )
