"""Large files, catalogues and document sets. The large ones are seeded straight into moto."""

import itertools
import json
import os
import random
import time
from statistics import median
from unittest import mock

from moto.core import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends

from benchmarks.bench import row
from skillkeep.inputs import to_cursor
from skillkeep.jobs.indexing import update_index
from skillkeep.skills.manifest import describe
from skillkeep.store.accounts import accounts
from skillkeep.store.aws import writes
from skillkeep.store.aws.table import Record, Rows
from skillkeep.store.library import catalog, document_index, documents, skill_index
from skillkeep.store.library.files import File
from skillkeep_cli.dev_server.gateway import gateway_event
from support.api import go_cold
from support.files import prose, skill
from support.mcp_client import rpc
from support.signing_in import Visitor

ORG = "default"


def large_file(bench):
    api, line = bench.empty(), (prose(9) + " größe 目标\n").encode()
    sizes = {"small": 100_000, "large": 50 * 2**20}
    for name, size in sizes.items():
        api.publish(skill(name, files={"a.txt": line * (size // len(line))}))
    last = len(line.decode()) * (sizes["large"] // len(line)) - 20_000
    cpu = {}
    for name, start in (("small", 0), ("large", last)):
        arguments = {"id": f"{name}/a.txt", "start": start}
        event = bench.event(api, "get_content", arguments)
        measured = bench.probe("skillkeep.tools.get_content", [event], repeats=60, forget=True)
        cpu[name] = median(measured["warm"]) / median(measured["bare"])
        calls = bench.cold_calls(api, "get_content", arguments)
        fetched = sum(call.bytes_received for call in calls) // 1000
        page = "first page of 100 KB" if name == "small" else "last page of 50 MiB"
        row(
            page,
            f"{cpu[name] / cpu['small']:.2f} × the CPU",
            f"{len(calls)} calls",
            f"{fetched} KB",
        )


def _seed(key, record, **attributes):
    item = writes.put(key, record, **attributes).action["Item"]
    dynamodb_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].put_item(os.environ["SKILLKEEP_TABLE"], item)


def _seed_skills(api, count, descriptions):
    api.publish(skill("zz"))
    model = catalog.skill_at(Rows(), catalog.named_row(ORG, "zz"))
    for number, description in zip(range(count - 1), itertools.cycle(descriptions)):
        revision = model.current.model_copy(
            update={"description": description, "published_at": 1.0}
        )
        one = model.changed(name=f"skill-{number:05}", current=revision)
        _seed(catalog.list_entry_row(ORG, one.name), catalog.ListEntry(skill=one))
    _seed(catalog.change_marker_row(ORG), Record())
    _seed(skill_index.count_row(ORG), Record(), skills=count)


def _seed_documents(texts):
    """The index is built as a job builds it, but without a request for each text."""
    by_key = {}
    for number, (path, text) in enumerate(texts.items()):
        facts = describe(text.encode(), text)
        document = documents.Document(org=ORG, path=path, object_id=str(number), facts=facts)
        _seed(documents.document_row(ORG, path), document)
        by_key[document.file.key] = text
    _seed(documents.change_marker_row(ORG), Record())
    with mock.patch.object(File, "read_all_text", lambda file: by_key[file.key]):
        update_index(accounts.get_org(ORG))


def _slices(count, text):
    starts = (n * 5_000 % (len(text) - 5_000) for n in range(count))
    return {f"/data/{n // 100}/D-{n}.md": text[at : at + 5_000] for n, at in enumerate(starts)}


def _samples(bench):
    """Descriptions, requests, text and queries: real ones if there is a corpus."""
    if not bench.corpus:
        requests = [prose(35, -n) for n in range(30)]
        return (
            [prose(60, n) for n in range(600)],
            requests,
            prose(500_000),
            [prose(3, n) for n in range(30)],
        )
    files = (path for root in bench.collections for path in sorted(root.rglob("*.md")))
    text = "".join(path.read_text() for path in files)
    # Three consecutive words from all over the text, so they are as common as words really are.
    queries = [
        " ".join(text[at : at + 200].split()[1:4]) for at in range(0, len(text), len(text) // 30)
    ]
    requests = [one["request"] for one in bench.labelled["requests"][::5]]
    return list(bench.labelled["skills"].values()), requests, text, queries


def _search(bench, api, label, tool, queries, colds=5):
    events = [bench.event(api, tool, {"query": query}) for query in queries]
    measured = bench.probe(f"skillkeep.tools.{tool}", events, repeats=1)
    others = (bench.probe(f"skillkeep.tools.{tool}", [event]) for event in events[1:colds])
    cold, warm = median(one["cold"] for one in (measured, *others)), measured["warm"]
    fetched = sum(c.bytes_received for c in bench.cold_calls(api, tool, {"query": queries[0]}))
    row(
        label,
        f"cold {cold:.2f} s",
        f"{fetched / 1e6:.1f} MB fetched",
        f"warm {1000 * median(warm):.0f} ms",
        f"slowest {1000 * max(warm):.0f} ms",
        f"{measured['megabytes']} MB",
    )
    return cold


def _tree(bench, api, path):
    event = bench.event(api, "directory_tree", {"id": path, "depth": 1})
    measured = bench.probe("skillkeep.tools.directory_tree", [event])
    row(
        f"directory_tree of {path}, at that size",
        f"cold {measured['cold']:.2f} s",
        f"{measured['megabytes']} MB",
    )


def _tools_list(bench, api, count):
    def description():
        tools = rpc(api, "tools/list").json["result"]["tools"]
        return next(tool["description"] for tool in tools if tool["name"] == "list_skills")

    go_cold()
    cold, warm = (len(bench.aws.during(description)) for _ in range(2))
    size = f"{len(description()):,} characters"
    row(f"tools/list with {count:,} skills", size, f"{cold} calls cold", f"{warm} warm")


def catalogue(bench):
    descriptions, requests, _, _ = _samples(bench)
    cold = {}
    for count in (200, 2_000, 20_000):
        api = bench.empty()
        _seed_skills(api, count, descriptions)
        calls = bench.cold_calls(api, "list_skills", {})
        row(
            f"a page of {count:,} skills, cold",
            f"{len(calls)} calls",
            f"{sum(c.bytes_received for c in calls):,} bytes",
        )
        _tools_list(bench, api, count)
        if count > 200:
            label = f"query over {count:,} skills"
            began = time.thread_time()
            api.keep_up()
            row(f"indexing {count:,} skills", f"{time.thread_time() - began:.1f} s")
            cold[count] = _search(bench, api, label, "list_skills", requests)
    row("a cold query, 20,000 skills against 2,000", f"{cold[20_000] / cold[2_000]:.2f} ×")
    _tree(bench, api, "/skills")


def _bytes_written(bench, work):
    """To S3 and to the table, but for the job's own row, whose heartbeats go by the clock."""
    sizes = []

    def measure(call):
        if call.operation == "PutObject" and not call.is_presigned:
            body = call.parameters["Body"]
            sizes.append(len(body) if isinstance(body, bytes) else os.path.getsize(body.name))
        elif call.operation == "TransactWriteItems":
            items = json.dumps(call.parameters["TransactItems"])
            sizes.append(0 if '"job#' in items else len(items))

    bench.aws.interfere = measure
    work()
    bench.aws.interfere = None
    return sum(sizes)


def _edit(bench, api, count, text):
    bench.calls(api, "search_data", {"query": "D-7"})
    written = _bytes_written(bench, lambda: api.put("/data/0/D-7.md", text[123:5_123]))
    fetched = sum(c.bytes_received for c in bench.calls(api, "search_data", {"query": "D-7"}))
    with mock.patch.object(document_index, "PURGE_SECONDS", 0):
        purged = _bytes_written(bench, api.keep_up)
    row(
        f"changing one document among {count:,}",
        f"{written:,} bytes written",
        f"a warm search then fetches {fetched:,}",
        f"the later purge writes {purged:,}",
    )
    return written


def document_sets(bench):
    _, _, text, queries = _samples(bench)
    written = {}
    for count in (100, 1_000, 10_000):
        api = bench.empty()
        _seed_documents(_slices(count, text))
        if count > 100:
            _search(bench, api, f"search over {count:,} documents", "search_data", queries)
        written[count] = _edit(bench, api, count, text)
    row("bytes for one change, 10,000 against 100", f"{written[10_000] / written[100]:.2f} ×")
    _tree(bench, api, "/data")


def console(bench):
    descriptions, requests, text, queries = _samples(bench)
    api = bench.empty()
    _seed_skills(api, 20_000, descriptions)
    api.keep_up()
    _seed_documents(
        {f"/data/D-{n}.md": one for n, one in enumerate(_slices(10_000, text).values())}
    )
    cookie = {"Cookie": Visitor(bench.stack, api.key).cookie}
    row("screen", "cold CPU", "warm CPU", "peak memory")
    for label, screen, query in (
        ("first page of 20,000 skills", "skills", {}),
        ("their last page", "skills", {"cursor": to_cursor("name", "skill-19960")}),
        ("a search in them", "skills", {"q": requests[0]}),
        ("first page of 10,000 documents in one folder", "documents", {}),
        ("a search in them", "documents", {"q": queries[1]}),
    ):
        host = bench.stack.url.removeprefix("http://")
        event = gateway_event("GET", "/console/{proxy+}", f"/console/{screen}", cookie, "", host)
        event["queryStringParameters"] = query
        measured = bench.probe("skillkeep.api.console.server", [event], repeats=9)
        warm = 1000 * median(measured["warm"])
        row(label, f"{measured['cold']:.2f} s", f"{warm:.0f} ms", f"{measured['megabytes']} MB")


def pasted_row(bench):
    """Every passage of this table has every digit."""
    chance = random.Random(0)
    numbers = [".".join(digits) for digits in itertools.product("0123456789", repeat=3)]
    lines = [",".join(chance.choices(numbers, k=64)) + "\n" for _ in range(46 * 2**20 // 384)]
    api, began = bench.empty(), time.process_time()
    _seed_documents({"/data/table.csv": "".join(lines)})
    row("indexing 46 MiB of digits", f"{time.process_time() - began:.0f} s")
    for label, query in (
        ("64 numbers like 1.4.2", lines[1_000]),
        ("192 single digits", lines[1_000].replace(".", ",")),
    ):
        _search(bench, api, f"{label} over them", "search_data", [query], colds=1)
