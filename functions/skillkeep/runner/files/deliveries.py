"""The files that leave a run. Each is looked into and passed through the guard."""

from hashlib import sha256

from skillkeep import limits
from skillkeep.documents import formula_cells, outgoing
from skillkeep.errors import ApiError, quoted
from skillkeep.runner.events import CopiesFound, Listener
from skillkeep.runner.files import workbooks
from skillkeep.runner.files.inspection import (
    PIECE_CHARACTERS,
    AmissError,
    Inspector,
    NotDeliveredError,
)
from skillkeep.runner.files.work_folder import NamedFile
from skillkeep.runner.guard.guard import Checked, CopyError, Guard
from skillkeep.store.runs import runs
from skillkeep.store.runs.runs import DeliveredFile, Run
from skillkeep.text.paths import name_of

# So that a copy which straddles two pieces of a long text is still one run.
_OVERLAP_CHARACTERS = 2_000


class Deliveries:
    def __init__(self, run: Run, guard: Guard, tell: Listener) -> None:
        self._run = run
        self._guard = guard
        self._tell = tell
        self._delivered: dict[str, DeliveredFile] = {}
        self._paths: dict[str, str] = {}
        self._withheld: set[str] = set()
        # By name: what the model has been told is amiss in a workbook, and what its user will be.
        self._warnings: dict[str, str] = {}
        self._notices: dict[str, str] = {}

    @property
    def files(self) -> list[DeliveredFile]:
        return list(self._delivered.values())

    @property
    def withheld(self) -> int:
        """Counts the files whose last try was refused."""
        return len(self._withheld)

    @property
    def notices(self) -> list[str]:
        return [f"{name}: {notice}" for name, notice in self._notices.items() if notice]

    def has(self, path: str) -> bool:
        return self._paths.get(name_of(path)) == path

    def check(
        self, inspector: Inspector, file: NamedFile, *, is_new: bool, is_scripts: bool
    ) -> Checked[NamedFile]:
        """Returns it as it may be delivered, or raises. A new file's path is checked too."""
        path, data = file
        name = name_of(path)
        if name in self._delivered and self._paths[name] != path:
            message = f"Another file was delivered as {quoted(name)}. Give this one its own name."
            raise ApiError("conflict", message)
        if name not in self._delivered and len(self._delivered) == limits.DELIVERED_FILES:
            limit = limits.DELIVERED_FILES
            raise ApiError("request_too_large", f"A run delivers at most {limit} files.")
        # All the names together, since three of the skill's own are a listing.
        names = "\n".join(dict.fromkeys([*self._delivered, path if is_new else name]))
        # Of a script's file, the model wrote only the code or arguments, which are reviewed.
        written = f"{path}\n\n{data.decode()}" if is_new else name
        try:
            computed = workbooks.with_values(name, data, inspector.programs)
            data, text = inspector.inspect(
                name, computed.data, is_scripts=is_scripts, original=data
            )
            self._warn_once(name, computed)
            text = f"{names}\n\n{text}"
            for start in range(0, len(text), PIECE_CHARACTERS - _OVERLAP_CHARACTERS):
                piece = text[start : start + PIECE_CHARACTERS]
                if self._guard.foresee(piece).copies:
                    inspector.exempt_callers_files()
                checked = self._guard.check(NamedFile(path, data), piece, written=written)
        except CopyError as copy:
            self._withheld.add(name)
            self._tell(CopiesFound(is_repair_asked=True, verdict=copy.verdict))
            raise NotDeliveredError(str(copy)) from None
        except NotDeliveredError:
            self._withheld.add(name)
            raise
        self._notices[name] = computed.not_computed
        return checked

    def _warn_once(self, name: str, workbook: workbooks.Computed) -> None:
        errors = f"It shows errors: {workbook.errors}." * bool(workbook.errors)
        warning = " ".join(filter(None, [errors, workbook.not_computed]))
        if warning not in ("", self._warnings.get(name)):
            self._warnings[name] = warning
            raise AmissError(f"{warning} Mend that, or deliver it again as it is.")

    def deliver(self, checked: Checked[NamedFile]) -> None:
        """Delivers it under its bare name, in place of what came from the same path."""
        path, data = checked.value
        name = name_of(path)
        data = formula_cells.defused_file(name, data)
        self._delivered[name] = DeliveredFile(
            name=name,
            media_type=outgoing.media_type(name, data),
            size=len(data),
            sha256=sha256(data).hexdigest(),
            key=runs.store_file(self._run, data),
        )
        self._paths[name] = path
        self._withheld.discard(name)
