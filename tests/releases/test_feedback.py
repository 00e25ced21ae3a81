"""Ratings, and the evals that are made of them."""

import json

import pytest

from skillkeep.api.admin import feedback
from support.files import skill
from support.model import Pause, says
from support.releases import run


def rate(api, answer, rating="bad", **more):
    return api.call("rate_run", runId=answer["runId"], rating=rating, **more)


def listed(api):
    return api.client.all_pages("list_feedback", skill="coach", shared=True)["feedback"]


def test_the_conversation_goes_to_the_owner_only_while_it_is_shared(api, acme):
    second = run(acme, after=run(acme))
    rate(acme, second, comment="Too long.", share=True)
    [one] = listed(api)
    assert (one["org"], one["revision"], one["comment"]) == ("acme", 1, "Too long.")
    assert one["conversation"] == [{"request": "Hi", "answer": "Done."}] * 2
    rate(acme, second, "good")
    [one] = listed(api)
    assert (one["rating"], "conversation" in one) == ("good", False)


def test_only_the_runs_key_rates_it_and_only_the_owner_reads_that(api, acme):
    answer = run(acme)
    for other in (api, acme.new_key("run")):
        assert other.code("rate_run", runId=answer["runId"], rating="bad") == "not_found"
    rate(acme, answer)
    assert acme.code("/admin/list_feedback", skill="coach", shared=True) == "forbidden"
    acme.publish(skill("coach", "Ours.", server=True))
    rate(acme, run(acme), comment="OWN")
    assert [one["comment"] for one in acme.admin("list_feedback", skill="coach")["feedback"]] == [
        "OWN"
    ]
    assert [one["comment"] for one in listed(api)] == [""]
    assert (
        acme.new_key("write", "propose").code("/admin/list_feedback", skill="coach") == "forbidden"
    )


def test_a_run_that_is_going_or_too_long_to_share_says_so(api, model, acme):
    model.script([Pause(30), *says("Done.")])
    going = acme.post("run_skill", skill="coach", request="Hi", wait=0).json
    assert acme.code("rate_run", runId=going["runId"], rating="bad") == "conflict"
    model.script(says("word " * 70_000))
    long = run(acme)
    assert (
        acme.code("rate_run", runId=long["runId"], rating="bad", share=True) == "request_too_large"
    )
    assert not rate(acme, long)["shared"]


def test_pages_lose_no_rating(api, acme, monkeypatch):
    monkeypatch.setattr(feedback, "_PAGE_BYTES", 100)
    for who in (acme, acme, api.new_org("other"), api):
        rate(who, run(who))
    assert [one["org"] for one in listed(api)] == ["acme", "acme", "default", "other"]


def test_a_comment_stays_text(cli, acme):
    rate(acme, run(acme), comment="\x1b[2Jx\nRevision 9: 5 good")
    shown = cli("feedback", "coach", "--shared").output
    assert ("\x1b" in shown, shown.count("\nRevision"), "0 good, 1 bad" in shown) == (
        False,
        0,
        True,
    )


def test_shared_ratings_become_cases_once_and_the_file_keeps_its_own(cli, acme, tmp_path):
    file = tmp_path / "evals.json"
    own = {"id": 1, "prompt": "Grüße", "assertions": ["A"]}
    file.write_text(json.dumps({"skill_name": "coach", "evals": [own]}), encoding="utf-8-sig")
    rate(acme, run(acme, after=run(acme)), comment='Say "why".', share=True)
    rate(acme, run(acme), "good", share=True)
    rate(acme, run(acme), comment="Not shared.")
    for added in (2, 0):
        assert f"Added {added} " in cli("feedback", "coach", "--shared", "--to-evals", file).output
    written = json.loads(file.read_bytes())
    first, *new = written["evals"]
    bad, good = sorted(new, key=lambda case: "expected_output" in case)
    assert (written["skill_name"], first, bad["replies"]) == ("coach", own, ["Hi"])
    assert ('"Say \\"why\\"."' in bad["assertions"][0], good["expected_output"]) == (True, "Done.")


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"evals": {}}', b"\0\1"])
def test_a_file_that_holds_no_cases_is_left_alone(cli, acme, tmp_path, content):
    rate(acme, run(acme), share=True)
    (file := tmp_path / "evals.json").write_bytes(content)
    cli("feedback", "coach", "--shared", "--to-evals", file, status=1)
    assert file.read_bytes() == content
