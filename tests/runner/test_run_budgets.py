import dataclasses
import itertools
import re
import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from skillkeep import limits
from skillkeep.calls import work
from skillkeep.runner import worker
from skillkeep.runner.conversation import prompts
from skillkeep.runs import admission, states
from skillkeep.threads import side_by_side
from support.api import error_of, table_items
from support.aws_calls import failure
from support.files import prose, skill
from support.model import MODEL_ID, Pause, Refusal, delta, read, says, tool_results, uses

WORKER = "skillkeep-runworkerfunction"
LOOK = ("list_skills", {})


@pytest.fixture(autouse=True)
def _coach(api):
    api.publish(skill("coach", server=True))


@pytest.fixture
def one_minute(monkeypatch):
    """Admission sees one instant, so that no test straddles two windows."""
    now = time.time()
    monkeypatch.setattr(admission, "time", SimpleNamespace(time=lambda: now))


def start(api, headers=None, **arguments):
    return api.post("run_skill", headers, **{"skill": "coach", "request": "Hi", **arguments})


def truncation(api):
    error = error_of(start(api))
    assert (error["error"], "result" in error) == ("truncated", False)
    assert (error["skill"], error["revision"], error["model"]) == ("coach", 1, MODEL_ID)
    again = api.error("get_run", runId=error["runId"])
    assert again | {"requestId": ""} == error | {"requestId": ""}
    return error


@pytest.mark.parametrize(
    ("frames", "so_far"),
    [
        ([Pause(60)], ""),
        ([delta(text="So far"), Pause(60)], "So far"),
        ([delta(text="drip "), Pause(0.1)] * 600, "drip drip"),
    ],
    ids=["silent-before-the-headers", "silent-in-the-stream", "slow-drip"],
)
def test_time_runs_out_whatever_the_model_does(api, model, frames, so_far):
    api.limit(maxSeconds=1)
    model.script(frames + says("Too late."))
    error = truncation(api)
    assert (error["reason"], error["partialOutput"][:9]) == ("time", so_far)
    # The worker recorded it, which it must do before readers give it up 1.5 s past the budget.
    assert api.admin("get_usage")["usage"][0]["outcomes"] == {"truncated": 1}
    assert error["usage"]["inputTokens"] > 0


def test_the_worker_stops_ahead_of_lambdas_deadline(api, model, monkeypatch):
    functions = api.stack.lambdas.functions
    monkeypatch.setitem(functions, WORKER, dataclasses.replace(functions[WORKER], timeout=33))
    model.script([delta(text="So far"), Pause(60)])
    assert truncation(api)["partialOutput"] == "So far"


def test_a_worker_that_dies_gives_nothing_unreviewed_and_counts_as_failed(api, model, monkeypatch):
    monkeypatch.setattr(limits, "REVIEW_SECONDS", 1)
    monkeypatch.setattr(work, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(worker, "SAVE_EVERY_SECONDS", 0)
    monkeypatch.setattr(states, "end", lambda run, *_, **__: run)
    api.limit(maxSeconds=1)
    model.script(
        uses(("deliver_file", {"path": "a.md", "text": "A."})), [delta(text="B"), Pause(60)]
    )
    error = truncation(api)
    assert (error["reason"], error["partialOutput"], error["files"]) == ("time", "", [])
    assert error["usage"]["outputTokens"] >= 10
    assert error["message"].startswith("The server stopped")
    today = time.strftime("%Y-%m-%d", time.gmtime())
    [billed] = api.admin("list_usage", firstDay=today, lastDay=today)["lines"]
    assert (billed["counts"]["failed"], billed["counts"]["truncated"]) == (1, 0)
    [listed] = api.admin("list_runs")["runs"]
    shown = listed["status"], listed["outcome"], listed["reason"]
    assert shown == ("failed", "internal_error", None)


def test_a_worker_that_never_starts_ends_as_an_error_and_does_not_start_late(
    api, model, monkeypatch
):
    lambdas, held = api.stack.lambdas, []
    monkeypatch.setattr(states, "START_SECONDS", -1)
    monkeypatch.setattr(lambdas, "invoke_in_background", lambda *delivery: held.append(delivery))
    error = truncation(api)
    assert "never started" in error["message"]
    lambdas.invoke(*held[0])
    assert api.error("get_run", runId=error["runId"])["message"] == error["message"]
    assert model.requests == []


def test_a_run_that_cannot_be_started_is_not_counted(api, aws, one_minute):
    api.limit(runsPerMinute=1)

    def refuse_invoke(call):
        if call.operation == "Invoke":
            raise failure("TooManyRequestsException")

    aws.interfere = refuse_invoke
    assert error_of(start(api, {"Idempotency-Key": "k"}))["error"] == "registry_unavailable"
    aws.interfere = None
    assert start(api, {"Idempotency-Key": "k"}).status_code == 200
    assert api.admin("get_usage")["usage"][0]["runs"] == 1


def test_the_model_is_told_of_its_last_step(api, model):
    api.limit(maxSteps=3)
    model.script(uses(LOOK, text="Looking."))
    error = truncation(api)
    assert (error["reason"], error["usage"]["steps"]) == ("steps", 3)
    assert error["partialOutput"] == "Looking.\n\nLooking.\n\nLooking."
    assert [prompts.LAST_STEP in str(asked) for asked in model.requests] == [False, False, True]
    model.script(lambda asked: says("Done.") if prompts.LAST_STEP in str(asked) else uses(LOOK))
    assert start(api).json["status"] == "completed"


def test_tokens_count_over_all_steps_and_those_read_from_the_cache_count_a_tenth(api, model):
    api.limit(maxTokens=11_000)
    cached = {"cacheReadInputTokens": 4_000, "cacheWriteInputTokens": 2_000}
    model.script(uses(LOOK, inputTokens=1_000, outputTokens=500, **cached))
    error = truncation(api)
    assert error["reason"] == "tokens"
    assert error["usage"] | {"seconds": 0} == {
        "inputTokens": 21_000,
        "outputTokens": 1_500,
        "cacheReadTokens": 12_000,
        "cacheWriteTokens": 6_000,
        "estimatedTokens": 0,
        "steps": 3,
        "seconds": 0,
        "scriptSeconds": 0,
    }
    # The first step cost 3,900. The second sends about 7,600, of which 6,000 are cached.
    assert 4_700 < model.requests[1]["inferenceConfig"]["maxTokens"] < 5_000
    assert [prompts.LAST_STEP in str(asked) for asked in model.requests] == [False, False, True]


def test_a_skill_that_reads_twelve_siblings_has_steps_to_spare(api, model):
    siblings = [skill(f"s{n}", prose(2_600, n), server=True) for n in range(12)]
    api.publish({path: text for sibling in siblings for path, text in sibling.items()})
    reads = [read(f"../s{n}/SKILL.md") for n in range(12)]
    model.script(
        uses(*reads, cacheWriteInputTokens=4_000),
        uses(LOOK, cacheReadInputTokens=4_000, cacheWriteInputTokens=50_000),
        *[uses(LOOK, cacheReadInputTokens=54_000)] * 8,
        says("Done."),
    )
    assert start(api).json["usage"]["steps"] == 11
    assert prompts.LAST_STEP not in str(model.requests)


def test_each_step_is_told_what_is_left(api, model):
    model.script(uses(LOOK, inputTokens=50_000), says("Done."))
    start(api)
    first, second = (str(asked["messages"][-1]) for asked in model.requests)
    assert "39 more step(s), 600 s" in first
    assert re.search(r"38 more step\(s\), \d+ s and 399,900 tokens", second)


def test_a_step_makes_at_most_32_tool_calls(api, model):
    model.script(uses(*[read("SKILL.md")] * 33), says("Done."))
    start(api)
    assert ["at most 32" in result for result in tool_results(model.requests[1])][31:] == [
        False,
        True,
    ]


def test_an_answer_cut_by_the_output_limit_is_continued(api, model):
    model.script(says("One, t", "max_tokens"), says("wo,", "max_tokens"), says(" three."))
    assert start(api).json["result"].startswith("One, two, three.\n\n[skill")


def test_an_answer_is_continued_at_most_twice(api, model):
    model.script(uses(LOOK, text="Looking."), says("more ", "max_tokens"))
    error = truncation(api)
    assert (error["reason"], error["partialOutput"]) == ("tokens", "Looking.\n\nmore more more")


def test_an_answer_is_not_continued_past_the_budget(api, model):
    api.limit(maxSteps=1)
    model.script(says("Cut", "max_tokens"))
    assert (truncation(api)["reason"], len(model.requests)) == ("tokens", 1)


def test_a_continuation_that_fails_keeps_what_was_written(api, model):
    model.script(says("Cut", "max_tokens"), Refusal("InternalServerException", 500))
    assert truncation(api)["partialOutput"] == "Cut"


def test_the_cap_is_a_parameter_and_holds_even_if_the_provider_ignores_it(api, model, monkeypatch):
    monkeypatch.setenv("SKILLKEEP_MAX_OUTPUT_TOKENS", "300")
    model.script(says(prose(5_000)))
    assert truncation(api)["reason"] == "tokens"
    assert model.requests[0]["inferenceConfig"]["maxTokens"] == 300


def test_a_result_too_long_for_the_budget_is_an_error_that_the_model_can_correct(api, model):
    api.put("/data/long.md", prose(30_000))
    api.limit(maxTokens=10_000)
    model.script(uses(("get_content", {"id": "/data/long.md", "length": 200_000})), says("Done."))
    assert start(api).json["sources"] == []
    assert "Read less" in tool_results(model.requests[1])[0]


def test_runs_per_minute_hold_under_concurrent_calls(api, model, one_minute):
    other = api.new_org("acme")
    other.publish(skill("coach", server=True))
    api.limit(runsPerMinute=5)
    answers = side_by_side(lambda _: start(api), range(16), threads=16)
    assert Counter(answer.status_code for answer in answers) == {200: 5, 429: 11}
    assert all(0 < int(a.headers["Retry-After"]) <= 61 for a in answers if a.status_code == 429)
    assert len(model.requests) == api.admin("get_usage")["usage"][0]["runs"] == 5
    assert start(other).status_code == 200
    api.limit(runsPerMinute=6)
    assert [start(api).status_code for _ in range(2)] == [200, 429]


def test_tokens_per_day_are_reserved_and_refunded(api, model, one_minute):
    api.limit(tokensPerDay=30_000, maxTokens=10_000)
    model.script([Pause(60), *says("Done.", inputTokens=7_990)])
    answers = side_by_side(lambda _: start(api, wait=0), range(8))
    assert Counter(answer.status_code for answer in answers) == {202: 3, 429: 5}
    model.release()
    api.settle()
    # 6,000 are left, so the next run gets that much and no more.
    assert start(api).status_code == 200
    assert model.requests[-1]["inferenceConfig"]["maxTokens"] < 6_000
    assert error_of(start(api))["error"] == "rate_limited"


def test_one_idempotency_key_is_one_run(api, model):
    header = {"Idempotency-Key": "once"}
    answers = side_by_side(lambda n: start(api, header, wait=20 + n), range(5))
    assert len({answer.json["runId"] for answer in answers}) == len(model.requests) == 1
    assert error_of(start(api, header, request="Other"))["error"] == "conflict"
    assert start(api.new_key("run"), header).json["runId"] != answers[0].json["runId"]


def test_a_duplicated_delivery_calls_the_model_once(api, model, monkeypatch):
    deliver = api.stack.lambdas.invoke_in_background
    monkeypatch.setattr(
        api.stack.lambdas, "invoke_in_background", lambda *d: [deliver(*d) for _ in range(4)]
    )
    assert start(api).status_code == 200
    api.settle()
    assert len(model.requests) == 1
    assert api.admin("get_usage")["usage"][0]["outcomes"] == {"completed": 1}


@pytest.mark.parametrize("after_it_is_done", [False, True])
def test_an_answer_outlives_a_failed_write_and_is_charged_once(api, aws, model, after_it_is_done):
    def fail_the_next_call(_request):
        aws.fail_call(0, failure(), of="RunWorkerFunction", after_it_is_done=after_it_is_done)
        return says("Kept.")

    model.script(fail_the_next_call)
    assert start(api).json["result"].startswith("Kept.")
    api.settle()
    assert api.admin("get_usage")["usage"][0]["outputTokens"] == 11


@pytest.fixture
def dropped_runs(api, monkeypatch, one_minute):
    """Three runs that hold all of the day's tokens, and whose events Lambda has dropped."""
    api.limit(tokensPerDay=30_000, maxTokens=10_000)
    with monkeypatch.context() as dropping:
        dropping.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
        return [start(api, wait=0).json["runId"] for _ in range(3)]


def test_a_refusal_says_that_running_runs_hold_the_tokens(api, dropped_runs):
    error = error_of(start(api))
    assert "Running runs hold 30,000" in error["message"]
    assert error["retryAfter"] <= 31


def test_a_run_admitted_on_a_leftover_is_not_told_to_ask_for_less(api, model, dropped_runs):
    api.limit(tokensPerDay=34_000)
    model.script(uses(LOOK, inputTokens=3_000))
    message = truncation(api)["message"]
    assert ("running runs held" in message, "Ask for less" in message) == (True, False)


def test_dropped_runs_give_their_tokens_back_although_nobody_polls(api, monkeypatch, dropped_runs):
    with monkeypatch.context() as later:
        later.setattr(states, "START_SECONDS", -2)
        later.setattr(api.stack.lambdas, "invoke_in_background", lambda *_: None)
        # Each is admitted on the tokens of those before it.
        assert [error_of(start(api))["error"] for _ in range(2)] == ["truncated"] * 2
    assert api.admin("get_usage")["usage"][0]["outcomes"] == {"internal_error": 5}


def test_an_expiry_that_many_see_at_once_is_stored_once(api, monkeypatch, dropped_runs):
    monkeypatch.setattr(states, "START_SECONDS", -2)
    side_by_side(lambda _: api.error("get_run", runId=dropped_runs[0]), range(6))
    [day] = [item for item in table_items() if item["sk"]["S"].startswith("day#")]
    assert (day["spent"], day["reserved"]) == ({"N": "20000"}, {"N": "20000"})


def test_a_run_that_answered_truncated_never_answers_completed(api, aws, model, monkeypatch):
    monkeypatch.setattr(limits, "REVIEW_SECONDS", 1)
    api.limit(maxSeconds=1)
    answered = threading.Event()

    def hold_the_last_write(call):
        if call.function == "RunWorkerFunction" and call.operation == "TransactWriteItems":
            answered.wait(30)

    def answer(_request):
        aws.interfere = hold_the_last_write
        return says("Late.")

    model.script(answer)
    error = error_of(start(api))
    answered.set()
    api.settle()
    assert (error["error"], api.code("get_run", runId=error["runId"])) == ("truncated",) * 2
    assert api.admin("get_usage")["usage"][0]["outcomes"] == {"internal_error": 1}


def test_runs_that_collide_in_the_table_are_all_counted_once(api, aws):
    transactions = itertools.count()

    def collide(call):
        if call.operation == "TransactWriteItems" and next(transactions) % 3:
            reasons = [{"Code": "None"}, {"Code": "TransactionConflict"}]
            raise failure("TransactionCanceledException", CancellationReasons=reasons)

    aws.interfere = collide
    assert {answer.status_code for answer in side_by_side(lambda _: start(api), range(8))} == {200}
    [day] = api.admin("get_usage")["usage"]
    assert (day["outcomes"], day["outputTokens"]) == ({"completed": 8}, 88)


def test_a_continuation_on_the_last_step_is_told_only_to_go_on(api, model):
    api.limit(maxSteps=2)
    model.script(says("Cut", "max_tokens"), says(" off."))
    start(api)
    assert prompts.LAST_STEP not in str(model.requests[1])


def test_a_refusal_says_when_tokens_are_left_but_too_few(api, model):
    api.limit(tokensPerMonth=100)
    message = error_of(start(api))["message"]
    assert ("100 are left" in message, "Try again" in message) == (True, False)
    api.limit(tokensPerMonth=30_000)
    start(api)
    used = sum(api.admin("get_usage")["usage"][0][n] for n in ("inputTokens", "outputTokens"))
    needed = int(re.search(r"about ([\d,]+)", message)[1].replace(",", ""))
    api.limit(tokensPerMonth=needed + used - 1)
    message = error_of(start(api))["message"]
    assert message.startswith("Too little is left for this skill")
    assert (f"{needed - 1:,} are left" in message, "Try again in" in message) == (True, True)
