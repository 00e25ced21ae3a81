"""What a publish or an upload tells its author."""

from functools import partial
from typing import Any, Literal, NamedTuple


class Problem(NamedTuple):
    severity: Literal["error", "warning"]
    file: str
    message: str
    line: int | None = None
    hint: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


error = partial(Problem, "error")
warning = partial(Problem, "warning")
