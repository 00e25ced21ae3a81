"""What to do about an error, where the command line and the console need different words.

A message says what is wrong, and names no flag or button. Its `hint` is a key of this table.
"""

from typing import Any, Literal, NamedTuple

_MORE_OPTIONS = "name it under More options"


class Wording(NamedTuple):
    command_line: str
    console: str = ""


HINTS = {
    "list_keys": Wording("See `skillkeep key list`."),
    "name_org": Wording("Pass --org."),
    "extend_access": Wording("Give it a new end with --expires.", "Give it more days."),
    "list_orgs": Wording("See `skillkeep org list`."),
    "list_connectors": Wording("See `skillkeep connector list`."),
    "list_skills": Wording("See `skillkeep list`."),
    "list_drafts": Wording("See `skillkeep drafts`."),
    "force_release": Wording(
        "To release it all the same, pass --force.", "Reload this page to release it all the same."
    ),
    "maybe_shared": Wording("For a shared skill, pass --shared."),
    "ask_for_scope": Wording("", "Ask an administrator."),
    "check_address": Wording("", "Check it, or use a key."),
    "read_again": Wording(
        "Read it again, and redo the change.", "Reload this page to see what it is now."
    ),
    "restore_document": Wording(
        "`skillkeep data restore` brings it back.", "You can restore it under Earlier versions."
    ),
    "restore_skill": Wording("`skillkeep restore-skill` brings it back."),
    "resume": Wording("`skillkeep resume` lifts that.", "You can resume it on its page."),
    "share": Wording(
        "To give other organisations this version, pass --shared.",
        "To give other organisations this version, tick the box for sharing.",
    ),
    "other_collection": Wording("Choose another --into or key.", "Choose another collection."),
    "rename": Wording(
        "--rename FOLDER=NAME gives this one another name. FOLDER is its path in what you publish.",
        "You can give this one another name in its SKILL.md.",
    ),
    "move_or_rename": Wording(
        "Choose another --into, or use --rename.", "Choose another collection or name."
    ),
    "force_or_rename": Wording("To replace it, pass --force. To keep both, use --rename."),
    "pull_or_force": Wording(
        "Bring that in with `skillkeep pull --update`, or pass --force to publish over it."
    ),
    "exclude": Wording("--exclude leaves files out.", "Leave out what the skill does not need."),
    "allow_secrets": Wording(
        "If it is meant to be published, name the file in `allow-secrets`.",
        f"If the file is meant to be published, {_MORE_OPTIONS}.",
    ),
    "quotable": Wording(
        "List it in `metadata.quotable`, or pass --quotable.",
        f"To let them quote it, {_MORE_OPTIONS}.",
    ),
    "approve": Wording("`skillkeep check --approve` proposes passages again."),
    "choose_mode": Wording(
        "Pass --mode server or --mode local, or set `mode` under `metadata`.",
        "Choose Server or Local above.",
    ),
    "expose": Wording(
        "To hand out its files, pass --expose for this skill alone.",
        "To hand out its files, an admin ticks the box that lets a server skill become local.",
    ),
    "seal_local": Wording(
        "",
        "If you mean that, tick the box that lets a local skill become a server skill.",
    ),
    "share_or_expose": Wording(
        "For a new version of that one, pass --shared. To hand out its files, pass --expose for "
        "this skill alone.",
        "For a new version of that one, tick the box for sharing.",
    ),
    "assume_read_only": Wording(
        "If you know that it changes nothing, pass --assume-read-only.",
        "If you know that it changes nothing, tick the box that says so.",
    ),
}


def worded(problem: dict[str, Any], front_end: Literal["command_line", "console"]) -> str:
    """Gives an error's or a report's message, followed by what to do about it."""
    wording = HINTS.get(str(problem.get("hint")))
    return f"{problem['message']} {getattr(wording, front_end, '')}".rstrip()
