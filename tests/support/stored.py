"""The samples of stored formats. None of them is ever regenerated."""

import base64
import json
import os
import time
import zlib

from skillkeep.store.aws.clients import client
from support.api import Api, table_items
from support.files import ROOT

SAMPLES = ROOT / "tests/stored"
DUMP = json.loads((SAMPLES / "format-1.json").read_text())


def load_first_release(stack):
    return load(stack, DUMP)


def load_at_its_time(stack, dump, monkeypatch):
    """The clock goes on from when the dump was made, so that nothing in it has expired."""
    clock, since = time.time, time.time() - dump["time"]
    monkeypatch.setattr(time, "time", lambda: clock() - since)
    return load(stack, dump)


def load(stack, dump):
    dynamodb, s3 = client("dynamodb"), client("s3")
    for name, value in dump.get("parameters", {}).items():
        client("ssm").put_parameter(Name=name, Value=value, Type="SecureString")
    for item in dump["items"]:
        dynamodb.put_item(TableName=os.environ["SKILLKEEP_TABLE"], Item=item)
    for key, packed in dump["objects"].items():
        s3.put_object(
            Bucket=os.environ["SKILLKEEP_BUCKET"],
            Key=key,
            Body=zlib.decompress(base64.b64decode(packed)),
        )
    return Api(stack, dump["key"])


def _contains(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict) and then.get("uri") == "skill://coach/SKILL.md" and "digest" in then:
        # A server skill's stub is worded by each release, and never stored.
        return now["uri"] == then["uri"]
    if isinstance(then, dict):
        return all(name in now and _contains(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(_contains, now, then))
    return now == then


def assert_answers_of_first_release(api, monkeypatch):
    assert_answers(api, monkeypatch, DUMP)


def assert_answers(api, monkeypatch, dump):
    monkeypatch.setattr(time, "time", lambda: dump["time"])
    assert len(dump["answers"]) > 15
    for route, arguments, then in dump["answers"]:
        response = api.post(route, **arguments)
        text = response.text.replace(api.stack.url, "URL")
        now = json.loads(text) if response.is_json else text
        assert _contains(now, then), (route, arguments, text)


def forget_publish_facts():
    """Leaves every revision as earlier releases stored it."""
    for item in table_items():
        if item["pk"]["S"].startswith("revision#"):
            data = json.loads(item["data"]["S"])
            del data["facts"]
            item["data"]["S"] = json.dumps(data)
            client("dynamodb").put_item(TableName=os.environ["SKILLKEEP_TABLE"], Item=item)
