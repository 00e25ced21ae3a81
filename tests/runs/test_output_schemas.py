"""Answers in JSON, held to the caller's schema."""

import json

import pytest

from support.constrained import allows, writes
from support.files import prose, skill
from support.model import says, verdict

METHOD = " ".join(prose(120).split())
SCORE = {
    "type": "object",
    "properties": {"score": {"$ref": "#/$defs/mark"}, "why": {"type": "string"}},
    "required": ["score"],
    "$defs": {"mark": {"type": "integer", "maximum": 5}},
}


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", METHOD, server=True))


def run(api, schema=SCORE):
    return api.post("run_skill", skill="coach", request="Score it.", outputSchema=schema).json


@pytest.mark.parametrize("written", ['{"score": 4}', '```json\n{"score": 4}\n```'])
def test_the_answer_comes_parsed_beside_the_result(api, model, written):
    model.script(says(written))
    answer = run(api)
    assert (answer["output"], answer["result"].partition("\n\n[")[0]) == ({"score": 4}, written)
    assert api.call("get_run", runId=answer["runId"])["output"] == {"score": 4}
    assert "#/$defs/mark" in json.dumps(model.requests[0])


def test_a_model_that_misses_is_told_why(api, model):
    model.script(says("Four!"), says('{"score": 9}'), says('{"score": 5}'))
    assert run(api)["output"] == {"score": 5}
    told = [str(request["messages"][-1]) for request in model.requests[1:]]
    assert ("It is not JSON" in told[0], "maximum of 5" in told[1]) == (True, True)


def test_a_model_that_never_fits_ends_with_its_steps(api, model):
    model.script(says('{"score": NaN}'))
    api.limit(maxSteps=3)
    answer = run(api)
    assert (answer["error"], "output" in answer, len(model.requests)) == ("truncated", 0, 3)


@pytest.mark.parametrize("write", [str, lambda text: "".join(f"\\u{ord(c):04x}" for c in text)])
def test_sealed_text_does_not_leave_in_json(api, model, write):
    model.script(says(f'{{"score": 1, "why": "{write(METHOD)}"}}'))
    assert METHOD[:80] not in str(run(api))


@pytest.mark.parametrize(
    "value",
    [
        [{"word": word} for word in METHOD.split()],
        [{word: "next"} for word in METHOD.split()],
        METHOD.replace(" ", "\f"),
    ],
    ids=["values", "keys", "form feeds"],
)
def test_sealed_text_does_not_leave_in_pieces_that_a_program_joins(api, model, value):
    model.script(says(json.dumps(value)))
    answer = run(api, {})
    assert (answer.get("error"), "output" in answer) == ("provider_error", False)


def test_a_short_quotation_leaves_in_json_as_in_any_answer(api, model):
    value = {"score": 1, "why": " ".join(METHOD.split()[:12])}
    model.script(says(json.dumps(value)))
    assert run(api)["output"] == value


def test_json_is_reviewed_like_any_answer(api, model):
    model.script(says('{"score": 1, "why": "A paraphrase."}'))
    model.review(verdict(True))
    assert "paraphrase" not in str(run(api))


def test_a_model_whose_replies_are_constrained_is_held_to_the_schema(api, openai, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MODEL_TOOLS", "constrained")
    fitting = {"next": "Answer.", "answer": {"score": 4, "why": 'A "good" one.'}}
    openai.script(writes('{"next": "Answer.", "answer": {"score": 1, "why": "Cut'), writes(fitting))
    assert run(api)["output"] == fitting["answer"]
    replies = [fitting | {"answer": one} for one in ({"score": 4}, {"score": 9}, "Four.")]
    assert [allows(openai.requests[-1], reply) for reply in replies] == [True, False, False]


def test_the_next_turn_needs_no_json(api, model):
    model.script(says('{"score": 4}'), says("Because."))
    answer = api.call("run_skill", skill="coach", request="Why?", previousRunId=run(api)["runId"])
    assert (answer["result"][:8], "output" in answer) == ("Because.", False)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "thing"}, "not valid at $.type"),
        ({"pattern": "("}, "not valid"),
        ({"$ref": "https://schemas.example/a.json"}, "Only `#…`"),
        ({"properties": {"a": {"$ref": "file:///a.json"}}}, "Only `#…`"),
        ({"$ref": "#/$defs/none"}, "does not have"),
        ({"allOf": [{"$ref": "#"}]}, "without end"),
        ({"$schema": "https://schemas.example/mine"}, "no draft"),
        ({"description": "x" * 40_000}, "32 KiB"),
        ("{}x", "outputSchema"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_schema_is_refused_before_a_run_is_counted(api, model, schema, cause):
    assert cause in run(api, schema)["message"]
    assert (model.requests, api.admin("list_runs")["runs"]) == ([], [])


def test_run_prints_the_json_alone(cli, model, tmp_path):
    (tmp_path / "score.json").write_text(json.dumps(SCORE), encoding="utf-16")
    model.script(says('{"score": 4}'))
    printed = cli("run", "coach", "Score it.", "--schema", tmp_path / "score.json").stdout
    assert json.loads(printed) == {"score": 4}
