"""The files that come from the code: sample events, the API descriptions and the page of limits.

`make generate` writes them.
"""

import inspect
import json
import re
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from skillkeep import limits
from skillkeep.api import openapi
from skillkeep.api.admin.server import ACTIONS
from skillkeep.calls.tool import Action
from skillkeep.errors import STATUS
from skillkeep_cli.dev_server import samples

_URL = "http://127.0.0.1:8787"

_ABOUT_ADMIN = """\
What the command line does beyond the tools. Arguments mean what its options of the same names mean.

`x-scope` is the scope that an action needs. `any` takes every valid key, and `operator` will do \
for `admin`. An action that reaches beyond the key's organisation, by `org`, `allOrgs` or \
`shared`, needs `operator` in its place.

Work that may take minutes is a job, which only the key that started it can see. To upload:

1. Call `start_publish` or `start_put_data`, which returns `jobId` and `uploadUrl`.
2. PUT a zip file of `size` bytes to that URL. If all of it lies in one folder, that folder's name \
is dropped from the paths.
3. Call `commit_job`.
4. Call `get_job` until `state` is `done`, and fetch the report from `reportUrl`.

A job that has failed answers with an error that carries its `jobId`. One that runs out of time, \
after about 13 minutes, goes on where it stopped if it is repeated. Its options may have 200 KiB."""


_ABOUT_LIMITS = """\
# Limits

`make generate` writes this page from [limits.py](../functions/skillkeep/limits.py). A request past
a limit is refused with a message that names it. Text and rows are cut short instead, a script is
stopped, and a document that cannot be read in its limits is stored without text.
"""


def _admin_operation(action: Action[Any, Any], components: openapi.Components) -> dict[str, Any]:
    # Unlike a tool's answer, an action's may hold null, which the tools' plain schemas leave out.
    answer = TypeAdapter(action.output).json_schema(ref_template=openapi.REFERENCE)
    body = {"application/json": {"schema": components.of(action.input)}}
    summary, _, remarks = " ".join(str(action.run.__doc__).split()).partition(". ")
    return {
        "operationId": action.name,
        "summary": summary.removesuffix("."),
        **({"description": remarks} if remarks else {}),
        "x-scope": action.scope,
        "requestBody": {"required": True, "content": body},
        "responses": {
            "200": openapi.json_answer("The answer.", components.add(answer["title"], answer)),
            "default": {"$ref": "#/components/responses/Error"},
        },
    }


def admin_document() -> dict[str, Any]:
    """Describes the admin routes. They are not in `/openapi.json`, where agents get their tools."""
    components = openapi.Components()
    paths = {
        f"/admin/{name}": {"post": _admin_operation(action, components)}
        for name, action in ACTIONS.items()
    }
    document = openapi.assembled("Skillkeep admin", _ABOUT_ADMIN, _URL, paths, components)
    codes = ", ".join(f"{code} ({status})" for code, status in STATUS.items())
    error = openapi.json_answer(codes, {"$ref": openapi.REFERENCE.format(model="Error")})
    document["components"]["responses"] = {"Error": error}
    return document


_UNITS = {
    "BYTES": {"GiB": 2**30, "MiB": 2**20, "MB": 10**6, "KiB": 2**10, "bytes": 1},
    "SECONDS": {"h": 3_600, "seconds": 1},
    "DAYS": {"days": 1},
    "CHARACTERS": {"characters": 1},
}


def _amount(name: str) -> str:
    """Formats a limit's value in the largest of its name's units that divides it."""
    value = getattr(limits, name)
    units = _UNITS.get(name.rpartition("_")[2], {"": 1})
    unit = next(unit for unit, size in units.items() if value % size == 0)
    return f"{value // units[unit]:,} {unit}".strip()


def limits_page() -> str:
    found = re.findall(r"^(## .+)|^#: (.+)\n(\w+) =", inspect.getsource(limits), re.MULTILINE)
    return _ABOUT_LIMITS + "".join(
        f"\n{heading}\n\n| What | Limit |\n|---|---|\n"
        if heading
        else f"| {what} | {_amount(name)} |\n"
        for heading, what, name in found
    )


def generated_files() -> dict[str, str]:
    """Returns the text of each generated file in infra/, by its path there."""
    events = samples.events("YOUR_KEY", "127.0.0.1:8787")
    values = {f"events/{name}.json": event for name, event in events.items()}
    values["openapi.json"] = openapi.document(_URL)
    values["openapi-admin.json"] = admin_document()
    return {name: json.dumps(value, indent=2) + "\n" for name, value in values.items()}


if __name__ == "__main__":
    for name, text in {**generated_files(), "../docs/limits.md": limits_page()}.items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
