"""Whole jobs in SkillsBench's format, done through `run_skill` and judged by their own tests."""

import json
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from uv import find_uv_bin

from benchmarks.bench import row
from skillkeep.jobs import package_index
from skillkeep.skills import requirements
from skillkeep_cli import run_files
from skillkeep_cli.client import CommandError
from skillkeep_cli.commands.running import start_and_follow
from support.files import skill, write_tree
from support.model import says, tool_results, uses
from support.scripts import deliver, script

# A job's paths are absolute, below one of these.
_HOME = re.compile(r"(?<![\w.])/(?:root|app)\b")
_ITS_SKILLS = re.compile(r"/root/(?:\.claude|environment)/skills/[\w-]+")
_PIP = re.compile(r"pip3? install(.*)")
# A solution may import the job's files, which a script can do only if it asks to.
_REPLAY = """sed "s#@WORK@#$PWD#g; s#@SKILL@#$SKILL_DIR#g" $SKILL_DIR/scripts/solution > ~/solve.sh
PYTHONPATH=$PYTHONPATH:$PWD bash ~/solve.sh"""


def _installed_by(commands):
    return [word for line in _PIP.findall(commands) for word in line.split() if word[0].isalpha()]


class Job:
    def __init__(self, folder):
        self.folder, self.name = folder, folder.name
        self._dockerfile = self._text("environment/Dockerfile")
        self.request = _HOME.sub(".", self._text("instruction.md"))
        self.solution = self._text("solution/solve.sh")

    def _text(self, path):
        return (self.folder / path).read_text().replace("\\\n", " ")

    @property
    def inputs(self):
        """By their paths in the work folder."""
        files = {}
        for source, target in re.findall(r"(?m)^COPY (\S+) /(?:root|app)/(\S*)$", self._dockerfile):
            if source.startswith("skill"):
                continue
            if (found := self.folder / "environment" / source).is_dir():
                below = filter(Path.is_file, found.rglob("*"))
                files |= {Path(target, one.relative_to(found)): one for one in below}
            else:
                files[Path(target + source * (target[-1:] in "/"))] = found
        return {
            path.as_posix(): _HOME.sub(".", found.read_text()).encode()
            if path.suffix == ".py"
            else found.read_bytes()
            for path, found in files.items()
        }

    @property
    def libraries(self):
        """Those that its solution installs, with their versions, and its image's by name."""
        of_the_image = map(requirements.name_in, _installed_by(self._dockerfile))
        return [*_installed_by(self.solution), *(n for n in of_the_image if "pytest" not in n)]

    def as_one_skill(self, **more):
        """A run follows one skill, so the job's skills are joined."""
        top, bodies = self.folder / "environment/skills", []
        files = {"requirements.txt": "\n".join(self.libraries), **more}
        for path in sorted(filter(Path.is_file, top.rglob("*"))):
            inside = path.relative_to(top).parts
            if path.name == "SKILL.md":
                bodies.append(path.read_text().split("---\n", 2)[-1])
            else:
                files["/".join(inside[1:] or inside)] = path.read_bytes()
        return skill("job", "\n\n".join(bodies), files, server=True)

    def judge(self, delivered, home):
        """Returns pytest's last line, and whether all passed."""
        places = re.findall(r"[\w/.-]+/[\w.-]+", self.request)
        folders = {Path(place).name: Path(place).parent for place in places}
        output = "output" if "/output" in self.request else ""
        made = {Path(folders.get(name, output), name): data for name, data in delivered.items()}
        tests = {f"tests/{one.name}": one.read_text() for one in (self.folder / "tests").iterdir()}
        tests = {path: _HOME.sub(str(home), text) for path, text in tests.items()}
        write_tree(home, self.inputs | tests | made)
        command = [find_uv_bin(), "run", "-q", "--no-project", "--isolated", "-p", sys.executable]
        of_the_tests = map(requirements.name_in, _installed_by(self._text("tests/test.sh")))
        command += [f"--with={one}" for one in (*self.libraries, *of_the_tests)]
        command += ["--with=pytest", "python", "-m", "pytest", "-q", "tests/test_outputs.py"]
        environment = os.environ | package_index.variables(for_the_operator=True)
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        return (done.stdout or done.stderr).splitlines()[-1], not done.returncode


def replay(bench):
    """A scripted model runs the job's own solution, as a declared script."""

    def prepare(job):
        solution = _HOME.sub("@WORK@", _ITS_SKILLS.sub("@SKILL@", _PIP.sub("true", job.solution)))
        more = {"scripts/solution": solution, "scripts/replay.sh": _REPLAY}

        def delivering(request):
            [heard] = tool_results(request)
            if not heard.startswith("exitStatus: 0"):
                print(heard[:600])
                return says("It failed.")
            changed = re.search(r"^changed: (.*)", heard, re.MULTILINE)
            asked = [one for one in json.loads(changed[1]) if Path(one).name in job.request]
            return uses(*map(deliver, asked))

        def ending(request):
            for heard in tool_results(request):
                if not heard.startswith("Delivered"):
                    print(heard)
            return says("Done.")

        bench.model.script(uses(script("replay.sh")), delivering, ending)
        return job.as_one_skill(**more)

    _do_each(bench, prepare)


def play(bench):
    """The model at --bedrock-url gets the request and the job's skills, as their author's."""
    _do_each(bench, Job.as_one_skill)


def _do_each(bench, prepare):
    bench.turn_scripts_on()
    with tarfile.open(bench.options.jobs) as archive:
        archive.extractall(bench.folder / "jobs", filter="data")
    row("job", "passes", "its tests", "files", "the run")
    for instruction in sorted((bench.folder / "jobs").rglob("instruction.md")):
        api, job = bench.empty(), Job(instruction.parent)
        if bench.options.job and job.name not in bench.options.job:
            continue
        [report] = api.publish(prepare(job), scripts=["scripts/"])
        print(*(f"{one['message']}\n" for one in report["problems"]), end="")
        files = [run_files.attachment(api.client, *one) for one in job.inputs.items()]
        began, asked = time.monotonic(), {"skill": "job", "request": job.request, "files": files}
        try:
            answer = start_and_follow(api.client, asked)
        except CommandError as error:
            row(job.name, "no", error)
            continue
        seconds = time.monotonic() - began
        made = {one["name"]: run_files.content_of(api.client, one) for one in answer["files"]}
        said, has_passed = job.judge(made, bench.folder / f"home-{time.time_ns()}")
        row(job.name, "yes" if has_passed else "no", said, len(made), f"{seconds:.0f} s")
