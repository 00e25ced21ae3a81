"""Which public skills' scripts start in the sandbox."""

from collections import Counter
from functools import partial

from benchmarks.bench import row
from skillkeep.runner.files import exchange, mounts
from skillkeep.skills import scripts
from skillkeep.skills.archive import Archive
from skillkeep.skills.checking import Plan
from skillkeep.skills.options import PublishOptions
from skillkeep.store.library import catalog
from skillkeep.store.library.files import SkillFolder
from skillkeep_cli.publishing.advice import proposed_requirements
from skillkeep_cli.publishing.packing import skills_archive

_OPTIONS = {"mode": "server", "scripts": ["scripts/"], "allowSecrets": ["**"]}
_NOT_STARTED = ("ModuleNotFoundError", "ImportError", "SyntaxError", "command not found")
_NOT_STARTED += ("MODULE_NOT_FOUND", "not installed", "pip install")
_KINDS = ("skills", "with scripts", "need no network", "start", "start as `check` proposes")


def runnable(bench):
    """Each skill's scripts/ folder is declared. A script is started with --help, for 30 seconds."""
    bench.turn_scripts_on()
    row("collection", *_KINDS)
    total = Counter()
    for collection in bench.collections:
        count = Counter()
        with skills_archive(collection) as file:
            plan = Plan(Archive(file, []), PublishOptions.model_validate(_OPTIONS))
            for skill, built in plan.acceptable():
                count.update(_kinds_of(bench, skill, built.manifest))
        row(collection.name, *map(count.__getitem__, _KINDS))
        total += count
    row("all", *map(total.__getitem__, _KINDS))


def _kinds_of(bench, skill, manifest):
    if not skill.scripts:
        return _KINDS[:1]
    if any(one["network"] for one in skill.scripts):
        return _KINDS[:2]
    files = {path: skill.read(path) for path in skill.files}
    proposed = "\n".join(proposed_requirements(skill, manifest))
    if not (faults := _faults(bench, skill.name, files)):
        return _KINDS
    if proposed:
        files["requirements.txt"] = files.get("requirements.txt", b"") + f"\n{proposed}".encode()
        faults = _faults(bench, skill.name, files)
    print(f"{skill.name}: {faults[0] if faults else 'starts with ' + ', '.join(proposed.split())}")
    return _KINDS[:3] if faults else (*_KINDS[:3], _KINDS[4])


def _faults(bench, name, files):
    api = bench.empty()
    [report] = api.publish({f"{name}/{path}": data for path, data in files.items()}, **_OPTIONS)
    [stored] = catalog.every_skill("default")
    folder = SkillFolder(stored.skill, stored.skill.current, unseal=True)
    unfit = [one for one in report["scripts"] if one["interpreter"] not in scripts.RUNNABLE]
    lacking = [one["message"] for one in report["problems"] if "cannot be had" in one["message"]]
    faults = [f"{one['file']}: {one['reasons'][0]}" for one in unfit]
    offered = map(partial(_fault, folder), scripts.offered(folder.manifest.files))
    faults = faults or [next(filter(None, offered), None)]
    return [" ".join([fault, *lacking[:1]]) for fault in faults if fault]


def _fault(folder, script):
    interpreter = folder.manifest.files[script].interpreter
    command = {"script": script, "interpreter": interpreter, "args": ["--help"], "stdin": ""}
    given = mounts.for_a_call(folder, {}, with_declared=True)
    ended = exchange.run(command, given, folder.skill.name, lambda *_: None, lambda: 30)
    # One that only complains of its arguments has started.
    lines = ended.output.splitlines() if ended.exit_status else []
    fault = next((line for line in lines if any(one in line for one in _NOT_STARTED)), None)
    return (ended.stopped or fault) and f"{script}: {ended.stopped or fault.strip()[:90]}"
