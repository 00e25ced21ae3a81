"""Usage by model, and what the operator is told that it cost."""

import csv
import io
import json
from importlib.metadata import version

import genai_prices
import pytest

from skillkeep.api.admin import prices
from support.files import skill
from support.model import DONE, MODEL_ID, chunk, says, verdict
from support.stored import load_first_release

HAIKU = "us.anthropic.claude-haiku-5-5"
EVER = {"firstDay": "2020-01-01", "lastDay": "2120-01-01"}


@pytest.fixture
def acme(api):
    api.publish(skill("coach", server=True), shared=True)
    return api.new_org("acme")


def run(api):
    return api.call("run_skill", skill="coach", request="Hi")


def bill(cli, *arguments, **options):
    return list(csv.DictReader(io.StringIO(cli("usage", "--csv", *arguments, **options).stdout)))


def listed(model, **tokens):
    """What the library itself says of one call."""
    usage = genai_prices.Usage(**tokens)
    return float(genai_prices.calc_price(usage, model, provider_id="aws").total_price)


def test_the_date_is_that_of_the_installed_list():
    assert version("genai-prices") == prices.RELEASE, "Renew AS_OF along with RELEASE."


def test_a_run_and_its_review_are_each_priced_by_their_model(cli, acme, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_REVIEW_MODEL", HAIKU)
    model.script(says("Done.", cacheReadInputTokens=40_000, cacheWriteInputTokens=7_000))
    model.review(verdict(False, inputTokens=9_000, outputTokens=200))
    run(acme)
    cached = {"cache_read_tokens": 40_000, "cache_write_tokens": 7_000}
    costs = {
        HAIKU: listed(HAIKU, input_tokens=9_000, output_tokens=200),
        MODEL_ID: listed(MODEL_ID, input_tokens=47_100, output_tokens=10, **cached),
    }
    lines = bill(cli, "--all-orgs", "--by", "model")
    assert {one["model"]: float(one["estimatedCost"]) for one in lines} == pytest.approx(costs)
    assert "runs" not in lines[0]
    [whole] = bill(cli, "--all-orgs")
    assert float(whole["estimatedCost"]) == pytest.approx(sum(costs.values()))
    assert (whole["runs"], whole["unpricedTokens"], whole["pricesAsOf"]) == ("1", "0", prices.AS_OF)


def test_only_a_long_prompt_is_priced_as_one(cli, acme, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_REVIEW_MODEL", HAIKU)
    sizes = (60_000, 100_000, 100_001)
    for size in sizes:
        model.review(verdict(False, inputTokens=size, outputTokens=100))
        run(acme)
    each = [listed(HAIKU, input_tokens=size, output_tokens=100) for size in sizes]
    assert each[2] > 1.5 * each[1]
    line, _ = bill(cli, "--org", "acme", "--by", "model")
    assert float(line["estimatedCost"]) == pytest.approx(sum(each), abs=1e-6)


def test_a_total_with_an_unknown_model_does_not_pass_for_whole(cli, acme, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_REVIEW_MODEL", "arn:aws:bedrock:us-east-1:1:profile/own.v1")
    model.script(says("Done.", inputTokens=100_000))
    run(acme)
    unknown, _ = bill(cli, "--all-orgs", "--by", "model")
    assert (unknown["estimatedCost"], unknown["pricedCost"]) == ("", "")
    [whole] = bill(cli, "--all-orgs")
    assert (whole["estimatedCost"], whole["unpricedTokens"]) == ("", "2")
    assert whole["pricedCost"] == "0.220110"
    assert "over $0.22" in cli("usage", "--all-orgs").stdout
    assert "no price" in cli("usage", "--all-orgs", "--by", "model").stdout


def test_a_model_on_ones_own_server_has_no_price_whatever_its_name(cli, acme, openai):
    openai.script([chunk(content="Done."), chunk("stop"), DONE])
    run(acme)
    [total] = json.loads(cli("usage", "--all-orgs", "--by", "model", "--json").stdout)["totals"]
    assert (total["model"], total["estimatedCost"]) == (MODEL_ID, None)


def test_a_clients_admin_sees_models_and_no_cost(cli, acme):
    run(acme)
    said = [
        cli("usage", "--by", "model", *form, key=acme.key).stdout
        for form in ([], ["--csv"], ["--json"])
    ]
    for text in (*said, json.dumps(acme.admin("list_usage", **EVER))):
        assert MODEL_ID in text
        assert not any(word in text.lower() for word in ("cost", "price", "$"))


def test_costs_outlast_a_suspension_a_removal_and_a_restore(cli, acme, move):
    run(acme)
    before = bill(cli, "--org", "acme", "--by", "model")
    assert float(before[0]["estimatedCost"]) > 0
    for change in ("suspend", "remove"):
        cli("org", change, "acme")
        assert bill(cli, "--org", "acme", "--by", "model") == before
    move()
    assert bill(cli, "--all-orgs", "--by", "model") == before


def test_what_an_earlier_release_counted_adds_up_and_has_no_cost(stack):
    lines = load_first_release(stack).admin("list_usage", **EVER)["lines"]
    assert any(line["models"] for line in lines)
    for line in lines:
        tokens = sum(part["counts"]["inputTokens"] for part in line["models"])
        assert tokens == line["counts"]["inputTokens"]
        assert {(part["model"], part["estimatedCost"]) for part in line["models"]} <= {("", None)}
