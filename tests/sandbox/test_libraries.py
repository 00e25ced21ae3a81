"""A skill's own libraries, from an index on loopback."""

import json
import os

import pytest

from skillkeep import limits
from skillkeep.limits import MIB
from skillkeep.skills.sandbox_contents import VERSIONS
from support import NO_AWS
from support.api import every_version, object_keys
from support.files import ROOT, skill, write_tree
from support.model import says, tool_results, uses
from support.package_index import PackageIndex
from support.scripts import printed, python, run, script

SHOW = "import walrus\nprint(walrus.VERSION)"
INLINE = f'# /// script\n# dependencies = [\n#   "walrus<2",\n# ]\n# ///\n{SHOW}'


@pytest.fixture
def index(stack, monkeypatch):
    index = PackageIndex()
    index.add("walrus", "1.0", "tusk")
    index.add("tusk", "3.0")
    monkeypatch.setenv("SKILLKEEP_PACKAGE_INDEX", index.url)
    yield index
    index.close()


def publish(api, requirements="walrus", name="coach", body="Do it.\n", files=None, **options):
    files = {"scripts/show.py": SHOW} | (files or {"requirements.txt": requirements})
    [report] = api.publish(skill(name, body, files, server=True), scripts=["scripts/*"], **options)
    return report


def warnings(report):
    return [(one["line"], one["message"]) for one in report["problems"]]


def archives():
    return [key for key in every_version() if "/.libraries/" in key]


def test_what_the_code_counts_on_is_what_the_image_installs():
    lines = (ROOT / "functions/sandbox/requirements.txt").read_text().splitlines()
    assert dict(line.split("==") for line in lines if "==" in line) == VERSIONS


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "walrus"},
        {"scripts/requirements.txt": "# Ours\r\nWalrus >= 1 # why\r\n".encode("utf-8-sig")},
        {"requirements.txt": "walrus==1.0 \\\n  --hash=sha256:ab\npywin32; os_name == 'nt'"},
        {"scripts/show.py": INLINE.replace("\n", "\r\n")},
    ],
)
def test_requirements_are_found_as_people_write_them(api, index, files):
    report = publish(api, files=files)
    assert (report["libraries"], report["problems"]) == (["tusk==3.0", "walrus==1.0"], [])
    assert report["scripts"][0]["runnable"]


@pytest.mark.usefixtures("sandbox")
def test_scripts_and_free_code_get_them_and_keep_their_versions(api, model, index):
    publish(api)
    index.add("walrus", "2.0")
    assert publish(api)["status"] == "unchanged"
    assert publish(api, body="Do it better.\n")["libraries"] == ["tusk==3.0", "walrus==1.0"]
    _, heard = run(api, model, script("show.py"), python(SHOW))
    assert list(map(printed, heard)) == ["1.0", "1.0"]
    assert "the skill's walrus" in json.dumps(model.requests[0]["toolConfig"])
    publish(api, "walrus>=2")
    assert printed(run(api, model, script("show.py"))[1][0]) == "2.0"
    api.admin("rollback_skill", skill="coach", revision=1)
    assert printed(run(api, model, script("show.py"))[1][0]) == "1.0"


@pytest.mark.usefixtures("sandbox")
def test_a_run_that_runs_no_code_does_not_read_them(api, aws, index):
    publish(api)
    calls = aws.during(lambda: api.call("run_skill", skill="coach", request="Hi"))
    assert [call for call in calls if "/.libraries/" in call.parameters.get("Key", "")] == []


@pytest.mark.usefixtures("sandbox")
def test_another_skill_does_not_get_them(api, model, index):
    publish(api, name="other")
    publish(api, "")
    assert "ModuleNotFoundError" in run(api, model, python(SHOW))[1][0]


def test_what_the_sandbox_has_is_left_out(api, index):
    assert "libraries" not in publish(api, "pandas>=2\nnumpy")
    assert (index.asked, archives()) == ([], [])
    index.add("sums", "1.0", "numpy")
    for version in (VERSIONS["numpy"], "99.0"):
        index.add("numpy", version)
    assert publish(api, "sums")["libraries"] == ["sums==1.0"]


@pytest.mark.parametrize(
    "line",
    [
        "tusk @ {url}/tusk.whl",
        "{url}/tusk.whl",
        "git+{url}/tusk.git",
        "--index-url {url}/other",
        "-e .",
        "-r /etc/passwd",
        "./tusk",
        "tusk.tar.gz",
        "tusk --config-settings a=b",
    ],
)
def test_a_url_a_path_or_an_option_is_refused_by_line(api, index, line):
    report = publish(api, f"walrus\n{line.format(url=index.url)}")
    [(number, message)] = warnings(report)
    assert (number, "by name and version alone" in message) == (2, True)
    assert "walrus==1.0" in report["libraries"]
    assert {path.split("/")[2].partition("-")[0] for path in index.asked} == {"walrus", "tusk"}


@pytest.mark.usefixtures("sandbox")
def test_one_that_cannot_be_had_is_named_to_the_author_and_the_model(api, model, index):
    index.files["source-1.0.tar.gz"] = b"Never built."
    index.add("sly", "1.0", f"source @ {index.url.removesuffix('/simple')}/files/source-1.0.tar.gz")
    report = publish(api, "absent\nsource\nwalrus\nsly")
    assert [(line, "cannot be had" in said) for line, said in warnings(report)] == [
        (1, True),
        (2, True),
        (4, True),
    ]
    assert printed(run(api, model, script("show.py"))[1][0]) == "1.0"
    assert "could not be installed: absent, source, sly" in str(model.requests[0]["toolConfig"])
    assert "source-1.0.tar.gz" not in index.downloads()


def test_libraries_that_unpack_past_the_limit_are_left_out(api, index, monkeypatch):
    monkeypatch.setattr(limits, "LIBRARY_BYTES", MIB)
    index.add("whale", "1.0", files={"blubber": bytes(2 * MIB)})
    report = publish(api, "whale\nwalrus")
    [(line, message)] = warnings(report)
    assert (line, "limit" in message, len(report["libraries"])) == (1, True, 2)


def test_an_index_that_is_down_takes_nothing_away_and_is_tried_again(api, index, monkeypatch):
    publish(api)
    monkeypatch.setenv("SKILLKEEP_PACKAGE_INDEX", NO_AWS["AWS_ENDPOINT_URL"])
    assert len(publish(api, body="Do it better.\n")["libraries"]) == 2
    [(_, message)] = warnings(publish(api, "tusk", name="other"))
    assert ("did not answer" in message, "127.0.0.1" in message) == (True, False)
    monkeypatch.setenv("SKILLKEEP_PACKAGE_INDEX", index.url)
    assert publish(api, "tusk", name="other")["libraries"] == ["tusk==3.0"]


def test_a_private_index_serves_only_the_operator(api, index, monkeypatch):
    index.password = "WALRUSKEY"
    monkeypatch.setenv("SKILLKEEP_PACKAGE_INDEX", index.url.replace("//", "//firm:WALRUSKEY@"))
    # The public index, as far as this machine knows.
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("simple", "public"))
    assert len(publish(api, shared=True)["libraries"]) == 2
    index.asked.clear()
    report = publish(api.new_org("acme"), name="theirs")
    assert ("libraries" in report, "WALRUSKEY" in json.dumps(report)) == (False, False)
    assert {path.split("/")[1] for path in index.asked} == {"public"}


def test_an_index_with_a_token_in_its_path_serves_no_client(api, index, monkeypatch):
    monkeypatch.setenv(
        "SKILLKEEP_PACKAGE_INDEX", index.url.replace("simple", "Xy7WalrusKey/simple")
    )
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("simple", "public"))
    publish(api.new_org("acme"))
    assert {path.split("/")[1] for path in index.asked} == {"public", "files"}


def test_check_a_dry_run_and_a_local_skill_fetch_nothing(api, cli, index, tmp_path):
    files = {"requirements.txt": "walrus", "scripts/show.py": SHOW}
    api.publish(skill("open", files=files))
    publish(api, dryRun=True)
    write_tree(tmp_path, skill("coach", files=files, server=True))
    assert "libraries: walrus" in cli("check", tmp_path, "--scripts", "scripts/*").output
    assert (index.asked, archives()) == ([], [])


def test_one_archive_serves_a_library_and_goes_with_its_last_skill(api, index):
    for name in ("coach", "other"):
        publish(api, name=name)
    for name in ("coach", "other"):
        assert len(archives()) == 1
        api.client.finish(api.admin("remove_skill", skill=name, purge=True)["purgeJob"])
    assert archives() == []


def test_they_count_as_storage_and_go_with_their_organisation(api, index):
    index.add("heavy", "1.0", files={"noise": os.urandom(2 * MIB)})
    acme = api.new_org("acme")
    publish(acme, "heavy")
    assert len(archives()) == 1
    api.admin("set_org", org="acme", maxBytes=MIB)
    [refused] = acme.try_publish(skill("more"))["skills"]
    assert "limit of 1,048,576 bytes" in str(refused["problems"])
    api.client.finish(api.admin("remove_org", org="acme"))
    assert archives() == []


def test_a_refused_skill_leaves_no_archive(api, index):
    index.add("heavy", "1.0", files={"noise": os.urandom(2 * MIB)})
    api.limit(maxBytes=MIB)
    files = skill("coach", files={"requirements.txt": "heavy"}, server=True)
    assert api.try_publish(files)["skills"][0]["status"] == "refused"
    assert archives() == []


@pytest.mark.usefixtures("sandbox")
def test_a_backup_has_them(api, model, move, index):
    for name in ("coach", "other"):
        publish(api, name=name)
    move()
    assert len(object_keys("sealed/default/.libraries/")) == 1
    model.script(uses(script("show.py")), says("Done."))
    api.call("run_skill", skill="coach", request="Hi")
    assert printed(tool_results(model.requests[1])[0]) == "1.0"
