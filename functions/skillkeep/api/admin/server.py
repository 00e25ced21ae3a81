"""The admin Lambda, and the table of its actions with the scope that each needs."""

from typing import Any

from skillkeep.api.admin import (
    billing,
    connections,
    connectors,
    data,
    diagnosis,
    drafts,
    exposure,
    feedback,
    invitations,
    jobs,
    keys,
    orgs,
    providers,
    pulling,
    skills,
    usage,
)
from skillkeep.api.admin.orgs import names_another_org
from skillkeep.api.admin.skills import OneSkill, is_shared
from skillkeep.calls.http import Request, Response, lambda_handler, respond_with
from skillkeep.calls.tool import Action
from skillkeep.errors import not_found
from skillkeep.reading import ids
from skillkeep.reading.skill_lists import change_marker_rows
from skillkeep.store.aws.table import Key
from skillkeep.store.jobs import job_row


def _job_rows(org: str, asked: jobs.JobId) -> list[Key]:
    return [job_row(org, asked.job_id)]


def _skill_rows(org: str, asked: OneSkill | pulling.SkillFiles) -> list[Key]:
    return ids.rows_for(org, asked.skill)


_RECORDS: tuple[Action[Any, Any], ...] = (
    Action(jobs.start_publish, "propose", lambda _own, asked: asked.shared),
    # A job is visible only to the key that had the right to start it.
    Action(jobs.commit_job, "any", rows=_job_rows),
    Action(jobs.get_job, "any", rows=_job_rows),
    Action(data.start_put_data, "write", names_another_org),
    Action(data.remove_data, "write", names_another_org),
    Action(data.restore_data, "write", names_another_org),
    Action(data.reindex_data, "write", names_another_org),
    Action(data.list_documents, "read", names_another_org),
    Action(data.search_documents, "read", names_another_org),
    Action(skills.list_revisions, "propose", is_shared, _skill_rows),
    Action(skills.rollback_skill, "write", is_shared, _skill_rows),
    Action(skills.suspend_skill, "write", is_shared, _skill_rows),
    Action(skills.resume_skill, "write", is_shared, _skill_rows),
    Action(skills.remove_skill, "write", is_shared, _skill_rows),
    Action(skills.restore_skill, "write", is_shared, _skill_rows),
    Action(pulling.list_to_sync, "read", rows=lambda org, _asked: change_marker_rows(org)),
    Action(pulling.skill_files, "read", rows=_skill_rows),
    Action(skills.diff_skill, "propose", is_shared, _skill_rows),
    Action(drafts.list_drafts, "propose", lambda _own, asked: asked.shared),
    Action(drafts.release_skill, "write", is_shared, _skill_rows),
    Action(drafts.reject_skill, "propose", is_shared, _skill_rows),
    Action(feedback.list_feedback, "write", is_shared, _skill_rows),
    Action(orgs.tailor_skill, "operator"),
    Action(orgs.create_org, "operator"),
    Action(orgs.set_org, "operator"),
    Action(orgs.suspend_org, "operator"),
    Action(orgs.resume_org, "operator"),
    Action(orgs.remove_org, "operator"),
    Action(orgs.list_orgs, "operator"),
    Action(keys.create_key, "admin", names_another_org),
    Action(keys.list_keys, "admin", names_another_org),
    Action(keys.revoke_key, "admin"),
    Action(invitations.invite, "admin", names_another_org),
    Action(invitations.invite_again, "admin"),
    Action(connections.list_connections, "any"),
    Action(connections.end_connection, "any"),
    Action(providers.set_login, "operator"),
    Action(providers.remove_login, "operator"),
    Action(connectors.add_connector, "admin", names_another_org),
    Action(connectors.list_connectors, "admin", names_another_org),
    Action(connectors.test_connector, "admin", names_another_org),
    Action(connectors.remove_connector, "admin", names_another_org),
    Action(usage.get_usage, "admin", names_another_org),
    Action(usage.list_unused, "admin", names_another_org),
    Action(usage.list_runs, "admin", names_another_org),
    Action(billing.list_usage, "admin", billing.reaches_beyond),
    Action(exposure.reset_exposure, "write", exposure.reaches_beyond),
    Action(diagnosis.whoami, "any"),
    Action(diagnosis.check_bucket, "any"),
    # It calls the model outside any organisation's budget.
    Action(diagnosis.check_model, "operator"),
    Action(diagnosis.check_sandbox, "operator"),
)
ACTIONS = {action.name: action for action in _RECORDS}


def _respond(request: Request) -> Response:
    action = ACTIONS.get(request.path_parameters.get("action", ""))
    if action is None:
        raise not_found("There is no such admin action.")
    request.call.log["tool"] = f"admin:{action.name}"
    return respond_with(action, request)


handler = lambda_handler("admin", _respond)
