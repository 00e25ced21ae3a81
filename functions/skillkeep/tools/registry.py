"""Every tool, for the doors that offer them all. A tool's own Lambda never imports this."""

from typing import Any

from skillkeep.calls.tool import Tool
from skillkeep.tools import (
    cancel_run,
    directory_tree,
    get_content,
    get_run,
    get_skill,
    list_conversations,
    list_skills,
    query_table,
    rate_run,
    run_skill,
    search_data,
    skill_get_content,
    skill_tree,
    start_upload,
)

_RECORDS: tuple[Tool[Any, Any], ...] = (
    list_skills.TOOL,
    get_skill.TOOL,
    skill_tree.TOOL,
    skill_get_content.TOOL,
    get_content.TOOL,
    directory_tree.TOOL,
    search_data.TOOL,
    query_table.TOOL,
    start_upload.TOOL,
    run_skill.TOOL,
    get_run.TOOL,
    cancel_run.TOOL,
    rate_run.TOOL,
    list_conversations.TOOL,
)
TOOLS = {tool.name: tool for tool in _RECORDS}
