import argparse
import compileall
import logging
import os
import platform
from pathlib import Path

from benchmarks import (
    corpus,
    declared,
    guard,
    handlers,
    jobs,
    keeping,
    largest,
    readers,
    sandbox,
    scale,
    scripts,
    tables,
)
from benchmarks.bench import Bench
from support.files import ROOT

PARTS = {
    "cold": handlers.cold_start,
    "warm": handlers.warm,
    "run": handlers.one_step_run,
    "serve": handlers.serve,
    "file": scale.large_file,
    "skills": scale.catalogue,
    "documents": scale.document_sets,
    "console": scale.console,
    "digits": scale.pasted_row,
    "largest": largest.publish,
    "keeping": keeping.costs,
    "readers": readers.growth,
    "tables": tables.grouped_sum,
    "sandbox": sandbox.costs,
    "jobs": jobs.replay,
    "play": jobs.play,
    "scripts": scripts.runnable,
    "corpus": corpus.publish_and_read_back,
    "ranking": corpus.ranking,
    "dumps": guard.dumps,
    "alarms": guard.false_alarms,
    "menus": guard.menus,
    "gathering": guard.gathering,
    "guard": guard.speed,
    "declared": declared.text,
    "memory": declared.many_runs,
}
NEEDS = dict.fromkeys(("scripts", "corpus", "ranking", "dumps", "alarms", "menus"), "corpus")
NEEDS |= {"jobs": "jobs", "play": "bedrock-url"}

parser = argparse.ArgumentParser()
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--corpus", type=Path, help="collections as .tar.xz, and search.json")
parser.add_argument("--jobs", type=Path, help="an archive of tasks in SkillsBench's format")
parser.add_argument("--job", nargs="+", help="only these tasks")
parser.add_argument("--bedrock-url", help="where a model answers as Bedrock does, for --only play")
parser.add_argument("--fastmcp-python", help="a Python that has FastMCP")
options = parser.parse_args()

logging.disable(logging.INFO)
compileall.compile_dir(ROOT / "functions", quiet=1)
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
bench = Bench(options)
for name in options.only:
    print(f"\n## {name}", flush=True)
    if name in NEEDS and not vars(options)[NEEDS[name].replace("-", "_")]:
        print(f"Not measured: it needs --{NEEDS[name]}.")
    else:
        PARTS[name](bench)
