import contextvars
import os

import httpx2
from moto.core import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends
from moto.s3.models import s3_backends
from moto.ssm.models import ssm_backends
from werkzeug.test import Client as WsgiClient

from skillkeep.errors import STATUS
from skillkeep.store.aws import cache
from skillkeep.store.aws.clients import client
from skillkeep_cli.client import Client, no_progress
from skillkeep_cli.dev_server import aws
from support.files import zipped


def go_cold():
    cache.memory.clear()
    cache.disk.clear()


def empty_the_store():
    dynamodb_backends[DEFAULT_ACCOUNT_ID][aws.REGION].reset()
    s3_backends[DEFAULT_ACCOUNT_ID]["aws"].reset()
    ssm_backends[DEFAULT_ACCOUNT_ID][aws.REGION].reset()
    aws.create_resources()
    go_cold()


def table_items():
    pages = client("dynamodb").get_paginator("scan")
    return list(pages.paginate(TableName=os.environ["SKILLKEEP_TABLE"]).search("Items"))


def object_keys(prefix="", bucket="SKILLKEEP_BUCKET"):
    found = client("s3").list_objects_v2(Bucket=os.environ[bucket], Prefix=prefix)
    return [one["Key"] for one in found.get("Contents", [])]


def every_version():
    s3 = client("s3")
    pages = [
        s3.list_object_versions(Bucket=os.environ[name])
        for name in ("SKILLKEEP_BUCKET", "SKILLKEEP_STAGING_BUCKET")
    ]
    return [
        one["Key"]
        for page in pages
        for kind in ("Versions", "DeleteMarkers")
        for one in page.get(kind, [])
    ]


def split_page(text):
    head, _, rest = text.partition("\n=== FILE CONTENT ===\n")
    first, *lines = head.split("\n")
    assert first == "=== FILE METADATA ==="
    assert rest.endswith("\n=== END OF FILE ===")
    return dict(line.split(": ", 1) for line in lines), rest.removesuffix("\n=== END OF FILE ===")


def followed(link):
    return httpx2.get(link, follow_redirects=True, trust_env=False)


def error_of(response):
    body = response.json
    assert response.status_code == STATUS[body["error"]], body
    assert body["message"]
    assert body["requestId"]
    return body


class Api:
    """Drives the gateway without a socket, as the holder of one key."""

    def __init__(self, stack, key):
        self.stack = stack
        self.key = key
        self.key_id = key[4:].rpartition("_")[0]
        self.client = Client(stack.url, key)

    def request(self, method, path, headers=None, **options):
        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | (headers or {})
        wsgi = WsgiClient(self.stack.gateway, use_cookies=False)
        # Free of the deadline of any worker in whose thread a test makes this call.
        return contextvars.Context().run(
            wsgi.open, path, self.stack.url, method=method, headers=headers, **options
        )

    def post(self, name, /, headers=None, **arguments):
        route = name if name.startswith("/") else f"/tools/{name}"
        return self.request("POST", route, headers, json=arguments)

    def call(self, name, /, **arguments):
        response = self.post(name, **arguments)
        assert response.status_code == 200, response.text
        return response.json if response.is_json else response.text

    def error(self, name, /, **arguments):
        return error_of(self.post(name, **arguments))

    def code(self, name, /, **arguments):
        response = self.post(name, **arguments)
        return "ok" if response.status_code == 200 else error_of(response)["error"]

    def admin(self, action, **arguments):
        return self.call(f"/admin/{action}", **arguments)

    def read(self, id_, tool="get_content", **arguments):
        start, text = 0, ""
        while start is not None:
            header, content = split_page(self.call(tool, id=id_, start=start, **arguments))
            text += content
            start = header.get("nextStart")
        return text

    def names(self, **arguments):
        return [one["name"] for one in self.call("list_skills", **arguments)["skills"]]

    def found(self, query, **arguments):
        return [
            hit["path"] for hit in self.call("search_data", query=query, **arguments)["results"]
        ]

    def try_publish(self, files, **options):
        return self.client.upload("start_publish", zipped(files), no_progress, **options)

    def publish(self, files, **options):
        report = self.try_publish(files, **options)
        assert all(one["status"] != "refused" for one in report["skills"]), report
        return report["skills"]

    def put_folder(self, files, path="/data"):
        return self.client.upload("start_put_data", zipped(files), no_progress, path=path)

    def put(self, path, content, **options):
        archive = zipped({"file": content})
        options |= {"path": path, "singleFile": True}
        return self.client.upload("start_put_data", archive, no_progress, **options)["documents"][0]

    def remove_data(self, path):
        return self.client.finish(self.client.admin("remove_data", path=path))

    def new_key(self, *scopes, **options):
        return Api(self.stack, self.admin("create_key", scopes=scopes, **options)["key"])

    def new_org(self, name, shared=("/shared",)):
        self.admin("create_org", org=name, shared=shared)
        return self.new_key("run", "write", "admin", org=name)

    def limit(self, **limits):
        self.admin("set_org", org="default", **limits)

    def keep_up(self):
        """One round of what the template schedules."""
        for function in self.stack.lambdas.functions.values():
            for _, event in function.schedules:
                self.stack.lambdas.invoke(function, event)

    def settle(self):
        for thread in self.stack.lambdas.in_background:
            thread.join(30)
