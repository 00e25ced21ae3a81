"""read_work_file and deliver_file."""

from contextlib import closing
from functools import partial
from hashlib import sha256
from itertools import filterfalse

from skillkeep import limits
from skillkeep.calls.tool import TextPage
from skillkeep.documents import outgoing
from skillkeep.documents.pdf.marks import problems_at
from skillkeep.documents.process import ReaderProcess
from skillkeep.documents.result import Reading
from skillkeep.errors import ApiError
from skillkeep.inputs import Input, as_meant, validate
from skillkeep.reading.pages import PageInput
from skillkeep.runner.abilities import looking, scripts
from skillkeep.runner.abilities.ability import (
    Ability,
    Arguments,
    Result,
    RunContext,
    one_of,
    refusal,
    schema_for_a_model,
)
from skillkeep.runner.files import workbooks
from skillkeep.runner.files.inspection import NotDeliveredError
from skillkeep.runner.files.work_folder import NamedFile
from skillkeep.runner.models.reply import Form
from skillkeep.runs.attachments import FileName, require_size
from skillkeep.store.runs.runs import FilePart
from skillkeep.text import file_names, paging

DELIVER = "deliver_file"
_NO_SUCH_FILE = "The work folder has no such file."


class ReadWorkFile(PageInput):
    path: FileName


class DeliverFile(Input):
    path: FileName
    text: str | None = None


def abilities(context: RunContext) -> list[Ability]:
    return [
        Ability(
            name="read_work_file",
            description="Read a file of the work folder, PDF and Office too.",
            input=schema_for_a_model(ReadWorkFile, ["start"]),
            doing="Reading a file.",
            is_offered=bool(context.work.files) or scripts.are_offered(context.folder),
            use=partial(_read, context, {}),
            recall=partial(_recall, context),
            forms=lambda: one_of("path", filterfalse(context.deliveries.has, context.work.files)),
            uses_work_folder=True,
        ),
        Ability(
            name=DELIVER,
            description="Save a file for the user. Pass `text` to write it, unless it exists.",
            input=schema_for_a_model(DeliverFile, ["text"]),
            doing="Checking a file.",
            is_offered=True,
            use=partial(_deliver, context),
            forms=partial(_deliveries_possible, context),
            uses_work_folder=True,
        ),
    ]


def _deliveries_possible(context: RunContext) -> list[Form]:
    made = (name for name, file in context.work.files.items() if not file.is_callers)
    left = list(filterfalse(context.deliveries.has, made))
    # A small model that means to deliver two files makes one call, but it does fill a list.
    several = {"type": "array", "items": {"enum": left}, "minItems": 1, "maxItems": len(left)}
    forms: list[Form] = [{"path": several}] if left else []
    if any(file.is_scripts for file in context.work.files.values()):
        return forms  # Or it writes a file of its own in place of the script's.
    name = {"type": "string", "pattern": r"^[A-Za-z0-9_-]+\.(md|txt|csv|json|html|svg)$"}
    return [*forms, {"path": name, "text": {"type": "string", "minLength": 1}}]


def _id_of(name: str) -> str:
    """Hashes a file's name. The model chooses names, so none is stored with the run."""
    return f"work:{sha256(name.encode()).hexdigest()[:16]}"


def _recall(context: RunContext, part: FilePart) -> Arguments | None:
    if not part.id.startswith("work:"):
        return None
    name = next((name for name in context.work.files if _id_of(name) == part.id), "…")
    return {"path": name, "start": part.start, "length": part.length}


def _read(
    context: RunContext, readings: dict[tuple[str, str], Reading], arguments: Arguments | None
) -> Result:
    asked = validate(ReadWorkFile, as_meant(ReadWorkFile, arguments))
    if (file := context.work.files.get(asked.path)) is None:
        return refusal("not_found", _NO_SUCH_FILE)
    key = asked.path, file.content.sha256
    if key not in readings:
        # Only the last, for its next page, so that memory does not grow with the folder.
        readings.clear()
        # With the values that its user will get.
        data = workbooks.with_values(
            asked.path, bytes_of(context, asked.path), context.programs
        ).data
        with closing(ReaderProcess()) as reader:
            readings[key] = _reading(reader, asked.path, data)
    text, notes = readings[key].text, readings[key].notes
    if text is None:
        advice = " Open it with code." * scripts.are_offered(context.folder)
        why = looking.advised_refusal(f"It has no text to read. {readings[key].why_no_text}")
        return refusal("no_content", why + advice)
    length = min(asked.length, limits.PAGE_CHARACTERS)
    content = paging.cut(text[asked.start : asked.start + length + 1], length)
    notes = [*notes, *problems_at(text, asked.start)]
    notice = [f"notice: {' '.join(notes)}"] if notes else []
    page = TextPage(asked.path, content, asked.start, len(text), remarks=notice)
    return Result(
        looking.advised_page(asked.path, page.for_a_run()),
        # The guard already has all sealed text that a script could have put there.
        sealed=(),
        exempt=[content] if file.is_callers else [],
        source=file.source if file.is_callers else None,
        part=FilePart(id=_id_of(asked.path), start=asked.start, length=asked.length),
    )


def _reading(reader: ReaderProcess, path: str, data: bytes) -> Reading:
    if file_names.extension_of(path) in ("xlsx", "xlsm"):
        return reader.apply("excel.reader:read", data, is_numbered=True)
    return reader.read(path, data)


def _deliver(context: RunContext, arguments: Arguments | None) -> Result:
    asked = validate(DeliverFile, as_meant(DeliverFile, arguments))
    path, text = asked.path, asked.text
    file = NamedFile(path, _content(context, path) if text is None else as_file(path, text))
    is_new, kept = text is not None, context.work.files.get(path)
    is_scripts = not is_new and kept is not None and kept.is_scripts
    try:
        checked = context.deliveries.check(
            context.inspector, file, is_new=is_new, is_scripts=is_scripts
        )
    except NotDeliveredError as reason:
        return refusal(reason.code, f"The file was not delivered. {reason}")
    if is_new:
        context.work.write(checked)
    context.deliveries.deliver(checked)
    files = context.work.files.items()
    rest = [name for name, file in files if file.is_scripts and not context.deliveries.has(name)]
    lines = ["Delivered. It comes with your answer, so do not repeat it there."]
    return Result("\n".join([*lines, *scripts.listed("Not delivered so far", rest)]), sealed=())


def as_file(name: str, text: str) -> bytes:
    if file_names.extension_of(name) in outgoing.BINARY_TYPES:
        advice = "Such a file cannot be written from text. Write .md, .html, .csv or .svg."
        raise ApiError("invalid_request", advice)
    return text.encode()


def bytes_of(context: RunContext, path: str) -> bytes:
    if (file := context.work.files.get(path)) is None:
        raise ApiError("no_content", _NO_SUCH_FILE)
    require_size(path, file.content.size)
    return file.content.read()


def _content(context: RunContext, path: str) -> bytes:
    if path in context.work.files:
        return bytes_of(context, path)
    facts = context.folder.manifest.files.get(path)
    if facts and facts.is_quotable:
        return context.folder.file(path).read_bytes()
    raise ApiError("no_content", f"{_NO_SUCH_FILE} Pass `text` to write it.")
