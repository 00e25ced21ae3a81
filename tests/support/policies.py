"""Each function's role, from the template as SAM translates it, and just enough of IAM's logic."""

import copy
import re
from fnmatch import fnmatchcase
from functools import cache
from types import SimpleNamespace
from unittest import mock

from samtranslator.translator.transform import transform

from skillkeep_cli.dev_server import template

_S3_ACTIONS = {"ListObjectsV2": "ListBucket", "ListObjectVersions": "ListBucketVersions"}
_WRITES = {"Put": "PutItem", "Update": "UpdateItem", "Delete": "DeleteItem"}
_PSEUDO = {
    "AWS::Partition": "aws",
    "AWS::Region": "us-east-1",
    "AWS::AccountId": "1",
    "AWS::StackName": "skillkeep",
}
_MODEL = "chosen-model"
PARAMETERS = "arn:aws:ssm:us-east-1:1:parameter"


@cache
def translated():
    source = copy.deepcopy(template.load())
    source["Globals"]["Function"]["CodeUri"] = "s3://bucket/code.zip"
    with mock.patch("boto3.session.Session.region_name", "us-east-1"):
        return transform(source, {}, SimpleNamespace(load=dict))["Resources"]


def _arn(value):
    """A resource's ARN is written as its local name."""
    if "Fn::If" in value:  # Conditions are false by default.
        return _arn(value["Fn::If"][2])
    if "Fn::GetAtt" in value:
        return template.local_name(value["Fn::GetAtt"][0])
    known = _PSEUDO | {"ChosenModel.Value": _MODEL}
    text = value if isinstance(value, str) else value["Fn::Sub"]
    return re.sub(
        r"\$\{([\w:.]+?)(\.Arn)?\}", lambda m: known.get(m[1]) or template.local_name(m[1]), text
    )


def listed(value):
    return value if isinstance(value, list) else [value]


def role_of(function):
    return translated()[translated()[function]["Properties"]["Role"]["Fn::GetAtt"][0]]["Properties"]


@cache
def statements(function):
    """With those that a parameter turns on."""
    policies = [p.get("Fn::If", [None, p])[1] for p in role_of(function).get("Policies", [])]
    found = [statement for p in policies for statement in p["PolicyDocument"]["Statement"]]
    assert all(statement["Effect"] == "Allow" for statement in found)
    return found


def _holds(condition, facts):
    return all(
        facts.get(key)
        and all(any(fnmatchcase(v, _arn(p)) for p in listed(patterns)) for v in facts[key])
        for tests in condition.values()
        for key, patterns in tests.items()
    )


def allows(function, action, resource, facts=None):
    return any(
        any(fnmatchcase(action, pattern) for pattern in listed(statement["Action"]))
        and any(fnmatchcase(resource, _arn(pattern)) for pattern in listed(statement["Resource"]))
        and _holds(statement.get("Condition", {}), facts or {})
        for statement in statements(function)
    )


def _needs(call):
    asked, operation = call.parameters, call.operation
    if operation == "TransactWriteItems":
        for kind, write in (pair for item in asked["TransactItems"] for pair in item.items()):
            facts = {"dynamodb:LeadingKeys": [(write.get("Key") or write["Item"])["pk"]["S"]]}
            yield f"dynamodb:{_WRITES.get(kind, 'ConditionCheckItem')}", write["TableName"], facts
    elif call.service == "dynamodb":
        for table in asked.get("RequestItems") or [asked["TableName"]]:
            yield f"dynamodb:{operation}", table, {}
    elif operation == "DeleteObjects":
        for one in asked["Delete"]["Objects"]:
            yield "s3:DeleteObjectVersion", f"{asked['Bucket']}/{one['Key']}", {}
    elif operation in _S3_ACTIONS:
        yield f"s3:{_S3_ACTIONS[operation]}", asked["Bucket"], {"s3:prefix": [asked["Prefix"]]}
    elif call.service == "s3":
        action = f"{operation}Version" if "VersionId" in asked else operation
        if source := asked.get("CopySource"):
            action = "PutObject"
            yield "s3:GetObject", f"{source['Bucket']}/{source['Key']}", {}
        yield f"s3:{action}", f"{asked['Bucket']}/{asked['Key']}", {}
        if "Tagging" in asked:
            yield "s3:PutObjectTagging", f"{asked['Bucket']}/{asked['Key']}", {}
    elif call.service == "ssm":
        yield f"ssm:{operation}", PARAMETERS + asked["Name"], {}
    elif operation == "Invoke":
        yield "lambda:InvokeFunction", asked["FunctionName"], {}
    elif operation == "ConverseStream":
        profile = "arn:aws:bedrock:us-east-1:1:inference-profile/"
        yield "bedrock:InvokeModelWithResponseStream", profile + _MODEL, {}
    else:
        yield f"{call.service}:{operation}", "*", {}


def denied(call):
    return [(call.function, *need) for need in _needs(call) if not allows(call.function, *need)]
