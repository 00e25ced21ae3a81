"""The ways in which a skill's text, or anything else, could leave through the sandbox."""

import base64
import hashlib
import io
import json
import socket

import docx
import pytest

from skillkeep.store.aws import bucket, writes
from support.api import table_items
from support.files import prose, skill
from support.model import says
from support.scripts import deliver, printed, publish, python, run, script

METHOD, SOURCE, LETTER = (" ".join(prose(60, seed).split()) for seed in range(3))
WALK = (
    "import os; top = os.environ['SKILL_DIR']\n"
    "print(sorted(os.path.relpath(f'{a}/{n}', top) for a, _, b in os.walk(top) for n in b))"
)
HIDE_IN = """
import sys, docx, pypdf, openpyxl
text, how = open(sys.argv[2]).read(), sys.argv[1]
if how.endswith('.docx'):
    file = docx.Document()
    if how == 'header.docx': file.sections[0].header.add_paragraph(text)
    else: file.add_comment(file.add_paragraph('a').runs, text)
    file.save(how)
else:
    file = pypdf.PdfWriter(); file.add_blank_page(99, 99)
    file.add_metadata({'/Subject': text}); file.write(how)
"""
SOURCE_FILE = "../skill/scripts/source.py"


def letter():
    document = docx.Document()
    document.add_paragraph(LETTER)
    document.save(data := io.BytesIO())
    return data.getvalue()


FILES = {
    "references/method.md": METHOD,
    "evals/answers.txt": "42",
    "forms/blank.txt": "Name:",
    "scripts/source.py": f"# {SOURCE}\n",
    "scripts/walk.py": WALK,
    "scripts/hide.py": HIDE_IN,
    "scripts/do.sh": 'eval "$1"',
}


def shell(line):
    """A declared script as careless as can be. The variable spares the line a sealed name."""
    return script("do.sh", f'S=$(ls $SKILL_DIR"/"*/sour*); {line}')


@pytest.fixture(autouse=True)
def _coach(api, sandbox):
    publish(api, FILES, METHOD, quotable=["forms/*"])


def test_free_code_sees_only_quotable_files(api, model):
    assert printed(run(api, model, python(WALK))[1][0]) == "['forms/blank.txt']"


def test_a_script_never_sees_the_instructions_whatever_the_globs(api, model):
    api.publish(skill("sibling", files={"scripts/s.py": ""}, server=True), scripts=["**"])
    publish(api, FILES, METHOD, scripts=["**", "SKILL.md"], quotable=["SKILL.md"])
    seen = sorted(path for path in FILES if path.startswith(("forms", "scripts")))
    assert printed(run(api, model, script("walk.py"))[1][0]) == str(seen)


def test_the_skills_files_are_read_only(api, model):
    _, [result] = run(api, model, shell("echo >> $S; touch $S.new"))
    assert result.count("Permission denied") == 2


def test_a_package_of_the_skills_folder_is_not_delivered(api, model):
    packing = shell("python -m zipfile -c a.zip ../skill; cp a.zip a.docx; cp $S a.txt")
    answer, results = run(api, model, packing, *map(deliver, ("a.zip", "a.docx", "a.txt")))
    assert 'changed: ["a.docx", "a.txt", "a.zip"]' in results[0]
    assert (answer["files"], answer["withheldFiles"]) == ([], 3)


@pytest.mark.parametrize("name", ["header.docx", "comment.docx", "metadata.pdf"])
def test_text_in_a_hidden_part_is_not_delivered(api, model, name):
    answer, results = run(api, model, script("hide.py", name, SOURCE_FILE), deliver(name))
    assert ("copies the skill's" in results[1], answer["files"]) == (True, [])


def test_text_in_a_files_name_is_not_delivered(api, model):
    name = SOURCE[:200].strip()
    answer, results = run(api, model, shell('touch "$(echo $(cut -c3-202 $S))"'), deliver(name))
    assert (name in results[0], answer["withheldFiles"]) == (True, 1)


@pytest.mark.parametrize(
    "call",
    [
        python(f"print('{METHOD}'.encode('cp037').hex())"),
        script("do.sh", *SOURCE.split()),
        script("do.sh", stdin=METHOD),
    ],
    ids=["code", "arguments", "input"],
)
def test_sealed_text_does_not_enter_the_sandbox(api, model, call):
    answer, [result] = run(api, model, call)
    assert (json.loads(result)["error"], answer["usage"]["scriptSeconds"]) == ("skill_sealed", 0)


@pytest.mark.parametrize(
    "line",
    [
        "cp $S a",
        "base64 $S > a",
        "gzip < $S > a",
        "split -b 25 $S",
        'for n in 1 2 3 4 5 6 7 8; do touch "$n$(cut -c$((n*25-24))-$((n*25)) $S)"; done',
    ],
)
def test_free_code_does_not_get_what_a_script_copied_in_any_turn(api, model, line):
    look = python("import os; print(os.listdir())")
    first, [copying, seen] = run(api, model, shell(line), look)
    _, [seen_later] = run(api, model, look, previousRunId=first["runId"])
    assert 'changed: ["' in copying
    assert (printed(seen), printed(seen_later)) == ("[]", "[]")


def test_free_code_does_not_get_a_file_by_naming_its_digest(api, model, sandbox, monkeypatch):
    data, real = FILES["scripts/source.py"].encode(), sandbox.invoke
    named = {"b": {"digest": hashlib.sha256(data).hexdigest(), "size": len(data)}}
    forged = json.dumps({"exitStatus": 0, "output": "", "changed": named}).encode()
    monkeypatch.setattr(
        sandbox, "invoke", lambda sent, *more: forged if b"FORGE" in sent else real(sent, *more)
    )
    calls = shell("cp $S a"), python("FORGE"), python("import os; print(os.listdir())")
    assert printed(run(api, model, *calls)[1][2]) == "[]"


def test_a_scripts_copy_cannot_be_disguised_by_edits(api, model):
    edit = "edit_work_file", {"path": "a", "old": SOURCE.split()[9] + " ", "new": ""}
    assert "stays as it is" in run(api, model, shell("cp $S a; echo >> a"), edit)[1][1]


def test_free_code_gets_a_scripts_other_files(api, model):
    calls = shell("cp $S a; echo 7 > b"), python("import os; print(os.listdir())")
    assert printed(run(api, model, *calls)[1][1]) == "['b']"


def test_declared_text_is_guarded_in_a_later_turn_that_runs_nothing(api, model, stack):
    first, _ = run(api, model, shell("cat $S > a.txt"), files=[{"name": "a.txt", "text": "mine"}])
    stack.set_sandbox(None)
    reading = "read_work_file", {"path": "a.txt"}
    answer, [page] = run(api, model, reading, said=SOURCE, previousRunId=first["runId"])
    assert (SOURCE in page, answer["result"].startswith("[withheld]")) == (True, True)


def store_as_earlier_releases_did():
    """In one object, with no revision, since a conversation never changed it, and a bare key."""
    file = {"data": base64.b64encode(b"42\n").decode(), "is_callers": False, "is_scripts": True}
    bucket.write(key := "work/default/old.json", json.dumps({"sum.txt": file}).encode())
    [item] = [item for item in table_items() if item["pk"]["S"] == "run#default"]
    writes.put_items(
        [item | {"data": {"S": json.dumps(json.loads(item["data"]["S"]) | {"work": [key]})}}]
    )


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("is_kept", [False, True])
def test_a_scripts_file_lasts_only_with_its_revision(api, model, is_old, is_kept):
    first, _ = run(api, model, shell("echo 42 > sum.txt"))
    if is_old:
        store_as_earlier_releases_did()
    if not is_kept:
        api.publish(skill("coach", server=True))
    answer, [heard] = run(api, model, deliver("sum.txt"), previousRunId=first["runId"])
    assert heard.startswith("Delivered") == is_kept
    assert ("scripts made before are gone" in str(answer)) != is_kept


@pytest.mark.parametrize("quotable", [["form.md"], []])
def test_free_codes_file_outlasts_its_revision_unless_that_had_quotable_text(api, model, quotable):
    publish(api, {"form.md": LETTER}, quotable=quotable, connectors=True)
    code = """
import glob
open('out.md', 'w').write('Dear Ann, ' + ''.join(open(f).read() for f in glob.glob('../skill/*')))
"""
    first, _ = run(api, model, python(code), files=[{"name": "own.md", "text": "Mine."}])
    publish(api, {"form.md": LETTER}, quotable=[], connectors=False)
    calls = deliver("own.md"), deliver("out.md")
    answer, _ = run(api, model, *calls, previousRunId=first["runId"])
    names = [file["name"] for file in answer["files"]]
    assert answer["revision"] > first["revision"]
    assert names == (["own.md"] if quotable else ["own.md", "out.md"])


def test_the_text_of_a_declared_document_is_guarded(api, model):
    publish(api, {"scripts/letter.docx": letter()})
    model.script(says(LETTER))
    assert api.call("run_skill", skill="coach", request="Hi")["withheld"] == 1


def test_a_callers_module_is_not_imported_beside_the_sealed_files(api, model):
    files = [{"name": "json.py", "text": "print('MINE')"}]
    _, [result] = run(api, model, shell("python -c 'import json; print(1)'"), files=files)
    assert printed(result) == "1"


def test_code_reaches_no_network_no_file_and_no_variable_of_the_server(api, model, tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
import glob, os, socket
print(socket.socket().connect_ex({listener.getsockname()}) != 0, os.path.exists({str(secret)!r}))
print(any('AWS' in name or 'SKILLKEEP' in name for name in os.environ), os.getuid() != 0)
print(len(glob.glob('/proc/[0-9]*')), os.access('/var/task', os.W_OK))
"""
        assert printed(run(api, model, python(code))[1][0]) == "True False\nFalse True\n3 False"
