"""Each skill as a prompt, which hosts show to their users as a slash command."""

from typing import Annotated, Any

from pydantic import Field

from skillkeep.api.mcp import skills
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.inputs import Input, from_cursor, to_cursor
from skillkeep.reading.skill_lists import change_marker_rows, visible_skills
from skillkeep.skills import hosts
from skillkeep.store.library.catalog import ListEntry, Skill
from skillkeep.tools.get_skill import GetSkill, get_skill

# The official client reads 100 pages, and a key can see 40,000 skills.
_PAGE = 500
_HINT_LENGTH = 200


class GetPrompt(Input):
    name: Annotated[str, Field(min_length=1, max_length=100)]
    arguments: dict[str, str] = {}


def list_prompts(caller: Caller, asked: skills.Listing) -> dict[str, Any]:
    prompts: list[dict[str, Any]] = []
    last = ""
    for listed in visible_skills(caller, ListEntry, from_cursor("name", asked.cursor), _PAGE + 1):
        skill = listed.skill
        if len(prompts) == _PAGE:
            return {"prompts": prompts, "nextCursor": to_cursor("name", last)}
        if caller.may_use(skill):
            prompts.append(_prompt(skill))
        last = skill.name
    return {"prompts": prompts}


def _prompt(skill: Skill) -> dict[str, Any]:
    hint = (skill.current.argument_hint or "What you want done.")[:_HINT_LENGTH]
    name = hosts.host_name(skill.name, skill.row)
    return {
        **hosts.acceptable_fields(name, skill.current.description, {}),
        "arguments": [{"name": "request", "description": hint, "required": False}],
    }


def get_prompt(caller: Caller, asked: GetPrompt) -> dict[str, Any]:
    skill, request = skills.find(caller, asked.name).skill, asked.arguments.get("request", "")
    if skill.mode == "server":
        caller.require("run")
        parts = [hosts.POINTERS["server"].format(name=skill.name)]
    else:
        detail = get_skill(caller, GetSkill(skill=skill.path))
        parts = [f"Follow the skill `{skill.name}`, where $ARGUMENTS means my request."]
        if detail["fileCount"] > 1 or detail["truncated"]:
            rest = f" Its SKILL.md goes on from {detail.get('nextStart')}." * detail["truncated"]
            parts[0] += f" Read its files with `skill_get_content`, as `{skill.name}/PATH`.{rest}"
        parts.append(detail["instructions"])
    if request.strip():
        # Some hosts pass on only the first word that follows a command.
        parts.append(f"My request, unless I have written more of it: {request}")
    text = "\n\n".join(part.strip() for part in parts)
    return {
        "description": _prompt(skill)["description"],
        "messages": [{"role": "user", "content": {"type": "text", "text": text}}],
    }


METHODS: dict[str, Action[Any, Any]] = {
    "prompts/list": Action(list_prompts, "read", rows=lambda org, _: change_marker_rows(org)),
    "prompts/get": Action(
        get_prompt, "read", rows=lambda org, asked: skills.rows_of(org, asked.name)
    ),
}
