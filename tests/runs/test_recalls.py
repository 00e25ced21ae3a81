"""What reaches a conversation that began on an earlier revision."""

import pytest

from support.files import prose, skill
from support.model import says, uses

FORM, MENU = prose(60, 1), prose(30, 2)
FILES = {"t.md": FORM, "a.py": "print(1)", "b.py": "print(2)"}
MARKED = f"<!-- quotable -->\n{MENU}\n<!-- /quotable -->\n"


def coach(body="Coach.\n", front="", **files):
    text = f"---\nname: coach\ndescription: Coaches.\nmetadata:\n  mode: server\n{front}---\n{body}"
    return skill("coach", files=FILES | files) | {"coach/SKILL.md": text}


def turn(api, model, *calls, after=None):
    model.script(*([uses(*calls)] if calls else []), says("Done."))
    previous = after and after["runId"]
    return api.call("run_skill", skill="coach", request="Hi", previousRunId=previous)


def is_told(answer):
    return "withdrawn" in str(answer.get("notices"))


def test_a_file_that_is_sealed_again_is_no_longer_delivered(api, model):
    api.publish(coach(), quotable=["t.md"])
    first = turn(api, model, deliver := ("deliver_file", {"path": "t.md"}))
    api.publish(coach(), quotable=[])
    second = turn(api, model, deliver, after=first)
    assert (len(first["files"]), second["files"], is_told(second)) == (1, [], True)
    third = turn(api, model, deliver, after=second)
    assert (third["revision"], third["files"], is_told(third)) == (2, [], False)


@pytest.mark.parametrize(
    ("more", "less"),
    [
        ((coach(MARKED), {}), (coach(MENU), {})),
        ((coach(), {"scripts": ["*.py"]}), (coach(), {"scripts": ["a.py"]})),
        ((coach(), {}), (coach(front="  python: false\n"), {})),
        ((coach(), {"python": True}), (coach(), {"python": False})),
        ((coach(), {"connectors": True}), (coach(), {"connectors": False})),
        ((coach(), {"review": False}), (coach(), {"review": True})),
        ((coach(), {"about": "We weigh five things."}), (coach(), {"about": ""})),
    ],
    ids=["passage", "script", "free code", "--no-python", "connectors", "review", "about"],
)
def test_taking_a_permission_away_reaches_a_conversation_and_giving_one_does_not(
    api, model, more, less
):
    api.publish(less[0], **less[1])
    oldest = turn(api, model)
    api.publish(more[0], **more[1])
    assert turn(api, model, after=oldest)["revision"] == 1
    first = turn(api, model)
    api.publish(less[0], **less[1])
    api.publish(less[0] | {"coach/later.md": ""})
    second = turn(api, model, after=first)
    assert (first["revision"], second["revision"], is_told(second)) == (2, 4, True)


def test_only_an_edit_of_quotable_text_moves_a_conversation(api, model):
    api.publish(coach(MARKED), quotable=["t.md"], scripts=["*.py"])
    first = turn(api, model)
    api.publish(coach(f"New.\n{MARKED}", **{"a.py": "print(3)"}))
    assert turn(api, model, after=first)["revision"] == 1
    api.publish(coach(MARKED, **{"t.md": FORM[:50]}))
    assert turn(api, model, after=first)["revision"] == 3


def test_a_rollback_reaches_a_conversation_also_after_the_next_publish(api, model):
    api.publish(coach("Good."), shared=True)
    acme = api.new_org("acme")
    good = turn(acme, model)
    api.publish(coach("Bad."), shared=True)
    bad = turn(acme, model)
    api.admin("rollback_skill", skill="coach", revision=1, shared=True)
    answers = [turn(acme, model, after=one) for one in (good, bad)]
    assert [(one["revision"], is_told(one)) for one in answers] == [(1, False), (1, True)]
    api.publish(coach("Better."), shared=True)
    assert [turn(acme, model, after=one)["revision"] for one in (answers[1], bad)] == [1, 3]
