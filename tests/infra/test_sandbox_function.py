"""What confines a script on AWS."""

import re

from skillkeep import limits
from skillkeep_cli.dev_server import template
from support.files import ROOT
from support.policies import allows, role_of, translated

FUNCTION = translated()["SandboxFunction"]["Properties"]


def test_all_of_it_is_behind_a_parameter_that_is_off():
    own = [one for name, one in translated().items() if name.startswith("Sandbox")]
    assert {one["Condition"] for one in own} == {"HasScripts"}
    assert template.load()["Parameters"]["Scripts"]["Default"] == "off"


def test_it_has_none_of_the_products_settings_or_code():
    assert FUNCTION.keys().isdisjoint({"Environment", "Layers", "LoggingConfig", "TracingConfig"})
    assert FUNCTION["Code"] == {"ImageUri": {"Ref": "SandboxImage"}}
    sources = [path.read_text() for path in (ROOT / "functions/sandbox").rglob("*.py")]
    assert sources
    assert not re.search(r"(from|import) skillkeep\b", "".join(sources))


def test_its_own_credentials_are_denied_everything():
    role = role_of("SandboxFunction")
    [policy] = role["Policies"]
    allowed, denied = policy["PolicyDocument"]["Statement"]
    assert "ManagedPolicyArns" not in role
    assert {action.partition(":")[0] for action in allowed["Action"]} == {"ec2"}
    assert denied == {
        "Effect": "Deny",
        "Action": "*",
        "Resource": "*",
        "Condition": {"ArnLike": {"lambda:SourceFunctionArn": "arn:*:lambda:*:*:*"}},
    }


def test_its_network_leads_nowhere():
    kinds = [one["Type"] for one in translated().values() if "::EC2::" in one["Type"]]
    assert sorted(kinds) == [f"AWS::EC2::{kind}" for kind in ("SecurityGroup", "Subnet", "VPC")]
    assert FUNCTION["VpcConfig"]["SubnetIds"] == [{"Ref": "SandboxSubnet"}]
    assert template.properties("SandboxVpc")["EnableDnsSupport"] is False
    [rule] = template.properties("SandboxSecurityGroup")["SecurityGroupEgress"]
    assert rule["CidrIp"] == "127.0.0.1/32"


def test_only_the_run_worker_calls_it_and_only_as_a_tenant():
    name = template.local_name("SandboxFunction")
    callers = [f for f in template.functions() if allows(f.resource, "lambda:InvokeFunction", name)]
    assert [(f.resource, f.schedules) for f in callers] == [
        ("RunWorkerFunction", [(limits.DAY, {"task": "ping"})])
    ]
    assert FUNCTION["TenancyConfig"] == {"TenantIsolationMode": "PER_TENANT"}


def test_it_outlasts_a_script_and_has_its_memory():
    assert (FUNCTION["Timeout"] > limits.SCRIPT_SECONDS, FUNCTION["MemorySize"] > 2048) == (
        True,
    ) * 2
