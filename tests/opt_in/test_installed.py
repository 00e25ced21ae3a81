import subprocess
import sys

import pytest

from skillkeep_cli.client import Client
from support.files import ROOT
from support.serving import serving

pytestmark = pytest.mark.opt_in


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_serve_works_from_a_plain_install(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip, requirement = tmp_path / "venv/bin/pip", f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "-q", requirement], check=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    assert not any((packages / name).exists() for name in ("functions", "cli", "infra"))

    examples = (ROOT / "examples/skills", "--data", ROOT / "examples/data")
    with serving(tmp_path, *examples, command=(tmp_path / "venv/bin/skillkeep", "serve")) as ready:
        client = Client(ready["url"], ready["key"])
        assert len(client.tool("list_skills")["skills"]) == len(
            list(ROOT.glob("examples/skills/*"))
        )
        assert client.admin("check_sandbox") == {"isOn": True, "faults": [], "missingPrograms": []}
        assert (
            client.tool("search_data", query="G-104")["results"][0]["path"]
            == "/data/goals/G-104.md"
        )
