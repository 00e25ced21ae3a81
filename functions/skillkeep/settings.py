"""The environment that template.yaml sets. Read on use, so that imports need none of it."""

import os
import re

from skillkeep import limits
from skillkeep.errors import ApiError


def _required(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise ApiError(
        "registry_unconfigured", f"{name} is not set. Deploy the function from template.yaml."
    )


def table() -> str:
    return _required("SKILLKEEP_TABLE")


def bucket() -> str:
    return _required("SKILLKEEP_BUCKET")


def staging_bucket() -> str:
    return _required("SKILLKEEP_STAGING_BUCKET")


def s3_endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")


def run_worker() -> str:
    return _required("SKILLKEEP_RUN_WORKER")


def job_worker() -> str:
    return _required("SKILLKEEP_JOB_WORKER")


def sandbox() -> str:
    """Returns the sandbox function's name, which is empty when scripts are off."""
    return os.environ.get("SKILLKEEP_SANDBOX", "")


def parameter_path() -> str:
    """Returns where in Parameter Store this stack keeps its secrets."""
    return f"/skillkeep/{_required('SKILLKEEP_STACK')}"


def private_connectors() -> bool:
    """Says whether connectors may use HTTP and private addresses. Only the dev server sets it."""
    return os.environ.get("SKILLKEEP_PRIVATE_CONNECTORS") == "on"


def missing_programs() -> list[str]:
    """Lists the image's programs that the dev server's machine lacks."""
    return os.environ.get("SKILLKEEP_MISSING_PROGRAMS", "").split()


def package_index() -> str:
    """Returns the URL of the index for skills' libraries. If empty, pip's own settings choose."""
    return os.environ.get("SKILLKEEP_PACKAGE_INDEX", "")


def runs_enabled() -> bool:
    return os.environ.get("SKILLKEEP_RUNS", "on") == "on"


def model() -> str:
    return os.environ.get("SKILLKEEP_MODEL", "")


def review_model() -> str:
    """Returns the review's model, which is empty if a run's own model reviews it."""
    return os.environ.get("SKILLKEEP_REVIEW_MODEL", "")


def model_url() -> str:
    return os.environ.get("SKILLKEEP_MODEL_URL", "")


def model_key() -> str:
    return os.environ.get("SKILLKEEP_MODEL_KEY", "")


def constrains_replies() -> bool:
    """Says whether the model at `model_url` gets a schema for its replies, in place of tools."""
    return os.environ.get("SKILLKEEP_MODEL_TOOLS") == "constrained"


def run_seconds() -> int:
    """Returns a run's time limit, for an organisation that has set none of its own."""
    return int(os.environ.get("SKILLKEEP_RUN_SECONDS") or limits.USUAL_RUN_SECONDS)


def review_seconds(of_the_run: int) -> int:
    # A model of one's own may be on a CPU, where it reviews as slowly as it answers.
    return max(of_the_run, limits.REVIEW_SECONDS) if model_url() else limits.REVIEW_SECONDS


def model_thinks() -> bool:
    # From its fifth generation, Claude thinks unasked, which counts against its output.
    return bool(re.search(r"claude-[a-z]+-[5-9]", model()))


def model_sees() -> bool:
    """Says whether the model takes images. On Bedrock, only these take one as a tool's result."""
    known = r"anthropic\.claude-(?!3-5-haiku|v2|instant)|amazon\.nova-(?!micro)"
    told = os.environ.get("SKILLKEEP_MODEL_SEES", "auto")
    is_known = not model_url() and bool(re.search(known, model()))
    return not constrains_replies() and (told == "on" or (told == "auto" and is_known))


def memory_bytes() -> float:
    """Returns the function's memory, which is unlimited outside Lambda."""
    return float(os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "inf")) * limits.MIB


def max_output_tokens() -> int:
    """Returns the most that one call may write. Many models refuse a limit much above 8,192."""
    usual = 32_000 if model_thinks() else 8_192
    return int(os.environ.get("SKILLKEEP_MAX_OUTPUT_TOKENS") or 0) or usual


def retention_days() -> int:
    return int(_required("SKILLKEEP_RETENTION_DAYS"))
