import json
import re

import pytest

from skillkeep import limits
from skillkeep.jobs import upkeep
from skillkeep.store import erasure
from skillkeep.tools.registry import TOOLS
from skillkeep_cli.dev_server import template
from support.aws_calls import AwsCall
from support.files import ROOT
from support.policies import PARAMETERS, allows, denied, listed, role_of, statements, translated

FUNCTIONS = {function.resource: function for function in template.functions()}
BUCKET, STAGING = template.local_name("Bucket"), template.local_name("StagingBucket")
READING = {"dynamodb:BatchGetItem", "dynamodb:Query", "s3:GetObject", "s3:ListBucket"}


def who_may(action, resource, facts=None):
    return {name for name in FUNCTIONS if allows(name, action, resource, facts)}


def actions_of(name):
    return {action for statement in statements(name) for action in statement["Action"]}


def test_the_local_stack_reads_the_deployed_template():
    assert template.PATH.read_bytes() == (ROOT / "template.yaml").read_bytes()


def test_each_tool_is_its_own_function_on_its_own_route():
    found = {
        f.handler: f.routes for f in FUNCTIONS.values() if f.handler.startswith("skillkeep.tools.")
    }
    assert found == {
        f"skillkeep.tools.{name}.handler": [("POST", f"/tools/{name}")] for name in TOOLS
    }


def test_each_function_has_its_own_role_and_no_wider_managed_policy():
    roles = {json.dumps(translated()[name]["Properties"]["Role"]) for name in FUNCTIONS}
    managed = {
        arn.rpartition("/")[2] for name in FUNCTIONS for arn in role_of(name)["ManagedPolicyArns"]
    }
    assert (len(roles), managed) == (
        len(FUNCTIONS),
        {"AWSLambdaBasicExecutionRole", "AWSXrayWriteOnlyAccess"},
    )
    assert not any("*" in action for name in FUNCTIONS for action in actions_of(name))


def test_only_the_run_worker_reads_sealed_files_or_calls_a_model():
    assert who_may("s3:GetObject", f"{BUCKET}/sealed/a/b") == {"RunWorkerFunction"}
    assert who_may("s3:GetObjectVersion", f"{BUCKET}/sealed/a/b") == set()
    for action in ("s3:GetObject", "s3:PutObject"):
        assert who_may(action, f"{BUCKET}/guard/a/b") == {"RunWorkerFunction"}
    assert who_may("s3:GetObjectVersion", f"{BUCKET}/guard/a/b") == set()
    assert {name for name in FUNCTIONS if "bedrock" in str(actions_of(name))} == {
        "RunWorkerFunction"
    }
    assert who_may("s3:ListBucket", BUCKET, {"s3:prefix": ["sealed/"]}) == {
        "RunWorkerFunction",
        "JobWorkerFunction",
    }
    assert (
        who_may("s3:ListBucket", BUCKET)
        == who_may("s3:GetObject", f"{STAGING}/uploads/a")
        == {"JobWorkerFunction"}
    )
    assert FUNCTIONS["RunWorkerFunction"].routes == FUNCTIONS["JobWorkerFunction"].routes == []


def test_only_the_run_worker_reads_a_connectors_token_and_only_of_its_own_stack():
    token = f"{PARAMETERS}/skillkeep/skillkeep/connectors/acme/a"
    actions = {a for name in FUNCTIONS for a in actions_of(name) if a.startswith("ssm:")}
    assert {action: who_may(action, token) for action in actions} == {
        "ssm:GetParameter": {"RunWorkerFunction"},
        "ssm:PutParameter": {"AdminFunction", "ConsoleFunction"},
        "ssm:DeleteParameter": {"AdminFunction", "ConsoleFunction", "JobWorkerFunction"},
    }
    elsewhere = f"{PARAMETERS}/skillkeep/skillkeep-2/connectors/acme/a"
    assert not any(who_may(action, elsewhere) for action in actions)


def test_no_read_tool_can_write_and_no_run_can_change_a_skill_or_a_key():
    writers = {name for name in FUNCTIONS if actions_of(name) - READING}
    assert writers == {
        f"{name}Function"
        for name in (
            "StartUpload",
            "RunSkill",
            "GetRun",
            "CancelRun",
            "RateRun",
            "FetchCount",
            "Mcp",
            "Admin",
            "SignIn",
            "Console",
            "RunWorker",
            "JobWorker",
        )
    }
    for partition in ("skill#a", "key#a", "org#a", "connector#a"):
        facts = {"dynamodb:LeadingKeys": [partition]}
        assert who_may("dynamodb:PutItem", template.local_name("Table"), facts) == {
            "AdminFunction",
            "ConsoleFunction",
            "JobWorkerFunction",
            *(["SignInFunction"] if partition == "key#a" else []),
        }
    assert who_may("s3:PutObject", f"{BUCKET}/open/a") == {"JobWorkerFunction"}


def test_the_check_that_follows_every_test_catches_a_missing_permission():
    call = AwsCall(
        "GetSkillFunction", "s3", "GetObject", {"Bucket": BUCKET, "Key": "data/a"}, False
    )
    assert denied(call) == [("GetSkillFunction", "s3:GetObject", f"{BUCKET}/data/a", {})]


def test_erasure_covers_every_area_that_anyone_can_write():
    written = {
        resource["Fn::Sub"].split("/")[1]
        for name in FUNCTIONS
        for statement in statements(name)
        if "s3:PutObject" in statement["Action"]
        for resource in (
            statement["Resource"]
            if isinstance(statement["Resource"], list)
            else [statement["Resource"]]
        )
    }
    assert written == {*erasure.AREAS, "uploads"}


@pytest.mark.parametrize("name", ["Bucket", "StagingBucket"])
def test_buckets_are_private_encrypted_and_tls_only(name):
    bucket = template.properties(name)
    [statement] = template.properties(f"{name}Policy")["PolicyDocument"]["Statement"]
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert "AES256" in str(bucket["BucketEncryption"])
    assert (statement["Effect"], statement["Condition"]) == (
        "Deny",
        {"Bool": {"aws:SecureTransport": "false"}},
    )
    assert ("VersioningConfiguration" in bucket) == (name == "Bucket")


def test_stored_data_outlives_the_stack():
    assert [translated()[name]["DeletionPolicy"] for name in ("Table", "Bucket")] == [
        "RetainExceptOnCreate"
    ] * 2
    assert template.properties("Table")["PointInTimeRecoverySpecification"] == {
        "PointInTimeRecoveryEnabled": True
    }


def test_workers_are_not_retried_and_outlast_the_longest_run():
    for name in ("RunWorkerFunction", "JobWorkerFunction"):
        assert template.properties(name)["EventInvokeConfig"]["MaximumRetryAttempts"] == 0
        assert FUNCTIONS[name].timeout > limits.RUN_SECONDS + 10


def test_only_the_job_worker_is_told_the_package_index_which_may_hold_a_password():
    told = [name for name, one in translated().items() if "PackageIndex" in str(one)]
    assert told == ["JobWorkerFunction"]
    assert template.load()["Parameters"]["PackageIndex"]["NoEcho"] is True


def test_there_is_one_gateway():
    kinds = [resource["Type"] for resource in translated().values()]
    assert [kind for kind in kinds if kind.endswith("Api")] == ["AWS::ApiGatewayV2::Api"]


def test_list_skills_can_read_no_documents_index():
    keys = ("index/acme/skills/a.sqlite", "index/acme/a.sqlite", "index/skills/a.sqlite")
    allowed = [allows("ListSkillsFunction", "s3:GetObject", f"{BUCKET}/{key}") for key in keys]
    assert allowed == [True, False, False]


def test_the_upkeep_runs_every_minute_and_waits_out_any_worker():
    worker = FUNCTIONS["JobWorkerFunction"]
    assert [seconds for seconds, _ in worker.schedules] == [60]
    assert worker.timeout + 60 < upkeep.ABANDONED_SECONDS


def test_a_first_deployment_that_fails_leaves_nothing():
    policies = {resource.get("DeletionPolicy") for resource in translated().values()}
    assert policies == {None, "RetainExceptOnCreate"}


def test_every_method_and_path_reaches_a_function():
    routes = {route for function in FUNCTIONS.values() for route in function.routes}
    assert {("ANY", "/"), ("ANY", "/{proxy+}")} <= routes


def test_an_alarm_watches_each_workers_dropped_events():
    watched = {
        alarm["Dimensions"][0]["Value"]["Ref"]
        for resource in translated().values()
        if (alarm := resource["Properties"]).get("MetricName") == "AsyncEventsDropped"
    }
    assert watched == {"RunWorkerFunction", "JobWorkerFunction"}


@pytest.mark.parametrize("kind", ["inference-profile", "application-inference-profile"])
def test_the_model_may_be_a_profiles_arn(kind):
    arn = f"arn:aws:bedrock:eu-west-1:123456789012:{kind}/eu.anthropic.claude-sonnet-4-6"
    assert re.fullmatch(template.load()["Parameters"]["Model"]["AllowedPattern"], arn)
    assert str(statements("RunWorkerFunction")).count("['ModelIsArn', {'Ref': 'Model'}") == 2


def test_a_runs_long_text_lasts_as_long_as_the_run_and_not_much_longer():
    days = {
        rule.get("TagFilters", [{"Value": "30"}])[0]["Value"]: rule["ExpirationInDays"]
        for rule in template.properties("Bucket")["LifecycleConfiguration"]["Rules"]
        if rule.get("Prefix") == "runs/"
    }
    assert days == {"1": 2, "7": 8, "30": limits.KEEP_DAYS + 1}


def rights_of(name):
    def conditions(statement):
        tests = statement.get("Condition", {}).values()
        return [value for test in tests for values in test.values() for value in values] or [None]

    return {
        (action, str(resource), condition)
        for statement in statements(name)
        for action in statement["Action"]
        for resource in listed(statement["Resource"])
        for condition in conditions(statement)
    }


def test_the_console_has_no_right_that_the_api_lacks():
    assert rights_of("ConsoleFunction") < rights_of("AdminFunction") | rights_of("McpFunction")


def test_only_the_sign_in_function_reads_a_providers_secret():
    secret = f"{PARAMETERS}/skillkeep/skillkeep/logins/acme"
    assert who_may("ssm:GetParameter", secret) == {"SignInFunction"}


def test_the_api_is_at_its_hosts_root_and_sends_events_of_format_1():
    api = translated()["PublicApi"]["Properties"]["Body"]["paths"]
    formats = {
        method["x-amazon-apigateway-integration"]["payloadFormatVersion"]
        for path in api.values()
        for method in path.values()
    }
    assert (formats, {"/mcp", "/.well-known/{proxy+}"} <= api.keys()) == ({"1.0"}, True)
    assert translated()["PublicApiApiGatewayDefaultStage"]["Properties"]["StageName"] == "$default"


def test_no_function_is_sent_the_log_that_it_writes():
    resources = translated()
    [subscription] = [
        one["Properties"]
        for one in resources.values()
        if one["Type"] == "AWS::Logs::SubscriptionFilter"
    ]
    function = resources[subscription["DestinationArn"]["Fn::GetAtt"][0]]["Properties"]
    own = function["LoggingConfig"]["LogGroup"]
    assert own != subscription["LogGroupName"]
    assert resources[own["Ref"]]["Properties"]["RetentionInDays"] == {"Ref": "LogRetentionDays"}


def test_no_bucket_with_an_object_in_it_stops_the_stacks_deletion():
    buckets = [one for one in translated().values() if one["Type"] == "AWS::S3::Bucket"]
    assert [one.get("DeletionPolicy") for one in buckets] == ["RetainExceptOnCreate"] * 2
    assert template.properties("StagingBucket")["LifecycleConfiguration"]["Rules"] == [
        {"Status": "Enabled", "ExpirationInDays": 1}
    ]
