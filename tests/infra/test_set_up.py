"""`make test` on a machine that lacks its programs. Every installer here is a stand-in."""

import os
import subprocess
import sys

import pytest

from support.files import ROOT
from support.needs import need_programs

# As `python tests/programs.py STEP`, for a given user and distribution.
AS_IF = """
import os, platform, runpy, sys
user, system = int(sys.argv.pop()), sys.argv.pop()
os.geteuid, platform.freedesktop_os_release = lambda: user, lambda: {"ID": system}
runpy.run_path("tests/programs.py", run_name="__main__")
"""
FOR_SCRIPTS = ["lowriter", "localc", "loimpress", "pdftoppm", "tesseract", "pandoc", "dot", "node"]


@pytest.fixture
def machine(tmp_path):
    """Its PATH holds only the given programs, which print how they were called."""

    def run(command, programs, failing_on="nothing", **variables):
        for name in programs:
            fails = f'case "$*" in *{failing_on}*) exit 1;; esac'
            (tmp_path / name).write_text(f'#!/bin/sh\necho "> {name} $*"\n{fails}\n')
            (tmp_path / name).chmod(0o755)
        (tmp_path / "env").symlink_to("/usr/bin/env")
        environment = {
            **{
                name: os.environ[name] for name in ("HOME", "LD_LIBRARY_PATH") if name in os.environ
            },
            **dict.fromkeys(("PATH", "PLAYWRIGHT_BROWSERS_PATH"), str(tmp_path)),
            **variables,
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ended = subprocess.run([sys.executable, *command], cwd=ROOT, env=environment, **pipes)
        return ended.returncode, ended.stdout.decode().splitlines()

    return run


@pytest.fixture
def set_up(machine):
    def run(step, *programs, user=0, system="debian", without=(), **more):
        command = ["-c", AS_IF, step, system, str(user)]
        usual = {"git", "ps", "fc-list", *FOR_SCRIPTS} - set(without)
        status, lines = machine(command, [*usual, *programs], **more)
        assert status == 0, lines
        return lines

    return run


def test_root_is_told_which_packages_and_gets_those_that_can_be_had(set_up):
    assert set_up("packages", "apt-get", failing_on="bubblewrap") == [
        "Installing bubblewrap, chromium with apt-get, as root.",
        "> apt-get update -qq",
        "> apt-get install -y -qq --no-install-recommends bubblewrap",
        "bubblewrap could not be installed.",
        "> apt-get install -y -qq --no-install-recommends chromium",
    ]


def test_a_user_installs_only_what_is_missing_through_sudo(set_up):
    assert set_up("packages", "dnf", "sudo", "chromium-browser", user=1000, system="fedora") == [
        "Installing bubblewrap with dnf, through sudo.",
        "> sudo env DEBIAN_FRONTEND=noninteractive dnf install -y bubblewrap",
    ]


@pytest.mark.parametrize(
    ("manager", "packages"),
    [
        ("apt-get", "libreoffice-calc, libreoffice-impress, tesseract-ocr, fonts-liberation"),
        ("pacman", "libreoffice-still, tesseract, tesseract-data-eng, ttf-liberation"),
    ],
)
def test_the_sandboxs_programs_and_a_font_are_installed_by_the_systems_names(
    set_up, manager, packages
):
    lacking = {"without": ["localc", "loimpress", "tesseract"], "failing_on": "Liberation"}
    said = set_up("packages", manager, "bwrap", "chromium", **lacking)
    assert said[0] == f"Installing {packages} with {manager}, as root."


@pytest.mark.parametrize("step", ["packages", "browser"])
def test_nothing_is_installed_where_nothing_is_missing(set_up, step):
    assert set_up(step, "apt-get", "playwright", "bwrap", "chromium") == []


def test_a_test_is_left_out_for_a_program_that_is_missing():
    with pytest.raises(pytest.skip.Exception, match="Left out, because no-such is not installed"):
        need_programs("sh", "no-such")


@pytest.mark.parametrize(("programs", "lacking"), [(["apt-get"], "root or sudo"), ([], "apt-get")])
def test_without_a_way_to_install_it_says_so_and_goes_on(set_up, programs, lacking):
    [said] = set_up("packages", *programs, user=1000)
    assert ("bubblewrap, chromium" in said, lacking in said) == (True, True)


def test_ubuntu_gets_no_snap(set_up):
    assert set_up("packages", "apt-get", "bwrap", system="ubuntu") == []


def test_playwrights_browser_stands_in_for_one_that_does_not_start(set_up):
    lines = set_up("browser", "apt-get", "playwright", "chromium-browser", failing_on="--version")
    assert [line for line in lines if line.startswith(">")] == [
        "> playwright install-deps --dry-run chromium",
        "> playwright install-deps chromium",
        "> playwright install --no-shell chromium",
    ]


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_the_last_lines_name_the_tests_left_out(machine, ci, status):
    files = ["tests/api/console/test_screens.py", "tests/sandbox/test_ways_out.py"]
    command = ["-m", "pytest", "-n1", "-p", "no:cacheprovider", *files]
    ended, lines = machine(command, [], CI=ci)
    last = "\n".join(lines[-4 - status :])
    assert ended == status, lines
    for words in (*files, "Chromium is not installed", "bubblewrap is not installed"):
        assert words in last
