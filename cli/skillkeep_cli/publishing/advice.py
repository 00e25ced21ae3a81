"""What `check` advises of a server skill's code. It is no mistake, so `publish` is silent."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator

from packaging.requirements import InvalidRequirement, Requirement

from skillkeep.runner.guard.findings import LONG_RUN
from skillkeep.skills import requirements, sandbox_contents, scripts
from skillkeep.skills.building import PreparedRevision
from skillkeep.skills.discovery import SkillSource
from skillkeep.skills.manifest import Manifest
from skillkeep.skills.spans import sealed_parts
from skillkeep.text import paths
from skillkeep.text.letters import count_words
from skillkeep_cli.dev_server.sandbox import missing_programs

_SAMPLE = re.compile(
    r"^[ \t]*(```+|~~~+) *(?:python3?|py|bash|sh|shell|javascript|js)\b.*\n((?:.*\n)*?)[ \t]*\1",
    re.MULTILINE | re.IGNORECASE,
)
_INSTALL = re.compile(
    r"\b(?:pip3? install|uv add|conda install(?: -c \S+)*)"
    r"((?:[ \t]+(?:-U|--upgrade|-q|[\"']?\w[^\s`]*))+)"
)
# Packages whose import has another name. Even these are proposed only if the skill names them.
_IMPORTED_AS = {
    "beautifulsoup4": "bs4",
    "biopython": "Bio",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pymupdf": "fitz",
}


def advice_for(skill: SkillSource, built: PreparedRevision) -> list[str]:
    lacking = proposed_requirements(skill, built.manifest)
    return [
        *_on_undeclared_scripts(built.manifest),
        *(
            [f"its scripts need these lines in requirements.txt: {' '.join(lacking)}"]
            * any(lacking)
        ),
        *(_on_samples(skill, built.manifest) if skill.in_force.python else ()),
    ]


def on_this_machine(skills: Iterable[SkillSource]) -> Iterator[str]:
    runs_code = any(one.mode == "server" and (one.scripts or one.in_force.python) for one in skills)
    if runs_code and sys.platform == "linux" and (missing := missing_programs()):
        how = sandbox_contents.how_to_install(missing)
        yield f"Runs on this machine lack {', '.join(missing)}, which they have on AWS. {how}"


def _on_undeclared_scripts(manifest: Manifest) -> Iterator[str]:
    found = [path for path, facts in manifest.files.items() if scripts.is_undeclared(path, facts)]
    globs = {"scripts/**" if path.startswith("scripts/") else path for path in found}
    if found:
        yield (
            f"{len(found)} script(s) cannot run until they are declared. If you trust them, add "
            f"under `metadata`: scripts: {' '.join(sorted(globs))}"
        )


def proposed_requirements(skill: SkillSource, manifest: Manifest) -> list[str]:
    """Lists packages for the imports that are lacking.

    Anybody may have registered an import's name. So it proposes only what the skill says to
    install, and the package that the skill is named after.
    """
    in_python = (one for one in skill.scripts or () if one["interpreter"] == "python")
    lacking = {one["file"]: one["missingImports"] for one in in_python if one["missingImports"]}
    if not lacking:
        return []
    texts = (skill.text_of(path) for path, facts in manifest.files.items() if facts.text)
    named = {*_named_for_installing(texts), skill.name}
    found = {name for some in lacking.values() for one in some for name in _providing(one, named)}
    # A script's own advice is about its own imports, whatever those are called.
    found.update(_named_for_installing(map(skill.text_of, lacking)))
    asked = map(requirements.name_in, manifest.libraries.wanted if manifest.libraries else ())
    return sorted(found - {*asked, *sandbox_contents.VERSIONS})


def _named_for_installing(texts: Iterable[str]) -> Iterator[str]:
    for words in (found for text in texts for found in _INSTALL.findall(text)):
        for word in words.split():
            try:
                written = Requirement(re.split(r"[\"')\\]", word.lstrip("\"'"))[0].rstrip(".,"))
            except InvalidRequirement:
                continue
            yield requirements.name_in(written.name)


def _providing(module: str, names: Collection[str]) -> list[str]:
    """Picks the package that has the module's name, or else one with a usual variant of it."""
    own = module.lower().replace("_", "-")
    variants = [own, f"py{own}", f"python-{own}", f"{own}-python", f"{own}py", f"{own}-py"]
    variants += [f"{own}-learn", f"{own}-tools", f"scikit-{own.removeprefix('sk')}"]
    variants += [name for name, imported in _IMPORTED_AS.items() if imported == module]
    return [name for name in variants if name in names][:1]


def _on_samples(skill: SkillSource, manifest: Manifest) -> Iterator[str]:
    places = []
    for path, facts in manifest.files.items():
        if not path.lower().endswith(".md") or paths.is_in_evals(path):
            continue
        text = skill.text_of(path)
        for sample in _SAMPLE.finditer(text):
            start, end = sample.span(2)
            inside = [(max(a, start) - start, max(b - start, 0)) for a, b in facts.quotable]
            sealed = sealed_parts(sample[2], [(a, b) for a, b in inside if b and a < end - start])
            if max(map(count_words, sealed)) >= LONG_RUN:
                line = text.count("\n", 0, sample.start()) + 1
                places.append(f"{path}:{line}")
    if places:
        yield (
            f"the guard would stop {len(places)} code sample(s) if the model ran them as they are, "
            f"first at {places[0]}. Put those that are no secret between <!-- quotable --> and "
            "<!-- /quotable -->"
        )
