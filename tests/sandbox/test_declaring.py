"""Declaring scripts, and what `check` says of them."""

import json

import pytest

from support.files import skill, write_tree

SUM = {"scripts/sum.py": "print(1 + 1)\n"}


@pytest.fixture
def check(cli, tmp_path):
    def run(files, *options, status=0, more=""):
        write_tree(tmp_path, skill("coach", files=files, server=True, more=more))
        return json.loads(cli("check", tmp_path, "--json", *options, status=status).stdout)

    return lambda *given, **named: run(*given, **named)["skills"][0]


NEEDS = {
    "plain.py": ("import csv, scipy\nfrom docx import Document\nprint(sys.argv)", []),
    "windows.py": ("print('größe')\r\n".encode("utf-16"), []),
    "optional.py": ("try:\n    import scipy\nexcept ImportError:\n    scipy = None", []),
    "urls.py": ("from urllib import parse\nprint(sys.argv)", []),
    "own.py": ("import plain\nfrom . import urls", []),
    "tidy.sh": ("# curl is not used\necho 'git is fine' | sort", []),
    "tool": ("#!/usr/bin/env python3\nprint(1)", []),
    "science.py": ("def f():\n    import torch.nn\nf(sys.argv)", ["the sandbox lacks torch"]),
    "through.py": ("from science import f", ["the sandbox lacks torch"]),
    "insists.py": (
        "try:\n    import fitz\nexcept ImportError:\n    exit(1)",
        ["the sandbox lacks fitz"],
    ),
    "fetch.py": ("from urllib import request", ["it uses the network"]),
    "fetch.sh": ('page=$(curl -s "$1")', ["it uses the network"]),
    "log.py": ("import subprocess\nsubprocess.run(['git', 'log'])", []),
    "film.py": ("import os\nos.system('ffmpeg -i a')", ["the sandbox has no ffmpeg"]),
    "deck.js": ("require('fs'); require('pptxgenjs')", ["the sandbox lacks pptxgenjs"]),
    "app.js": ("console.log(1)", []),
    "app.rb": ("puts 1", ["the sandbox has no ruby"]),
    "old.py": ("\nprint 'x'", ["scripts/old.py:2 is not valid Python"]),
    "needy.py": ("from lib import util", ["it imports lib/util.py, which is not declared"]),
}


def test_check_says_why_each_script_cannot_run(check):
    files = {f"scripts/{name}": source for name, (source, _) in NEEDS.items()}
    report = check({**files, "lib/util.py": "", "scripts/a.json": "{}"}, "--scripts", "scripts/*")
    assert {one["file"]: (one["runnable"], one["reasons"]) for one in report["scripts"]} == {
        f"scripts/{name}": (not reasons, reasons) for name, (_, reasons) in NEEDS.items()
    }


def test_the_report_has_the_interpreter_the_imports_and_the_network(check, cli, tmp_path):
    [script] = check({"a.py": "import requests"}, more="  scripts: a.py\n")["scripts"]
    facts = script["interpreter"], script["missingImports"], script["network"]
    assert facts == ("python", ["requests"], True)
    line = "script: a.py (python): cannot run: the sandbox lacks requests; it uses the network"
    assert line in cli("check", tmp_path).stdout


@pytest.mark.parametrize("more", ["", "scripts: scripts/*\n", "  python: 'false'\n"])
def test_a_skill_that_does_not_opt_in_has_no_scripts(check, more):
    assert "scripts" not in check(SUM, more=more)


@pytest.mark.parametrize(
    ("glob", "warning"), [("script/*", "matches no file"), ("'**'", "matches SKILL.md")]
)
def test_a_mistaken_glob_gets_a_warning(check, glob, warning):
    [problem] = check(SUM, more=f"  scripts: {glob}\n")["problems"]
    assert warning in problem["message"]


def test_what_is_declared_is_part_of_a_revision(api):
    files = skill("coach", files=SUM, server=True)
    globs = ([], ["other/*"], ["scripts/*"], ["*.py"])
    assert [api.publish(files, scripts=one)[0]["revision"] for one in globs] == [1, 1, 2, 2]
