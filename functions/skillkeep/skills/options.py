"""The options of a publish. The admin route validates them, and the worker reads them back."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from skillkeep import limits
from skillkeep.inputs import NUMBER, Flag, Input, Label, Text
from skillkeep.skills.approvals import Approval
from skillkeep.skills.facts import Choices, EvalResult
from skillkeep.skills.manifest import Mode
from skillkeep.text import paths

Globs = Annotated[list[Annotated[str, Field(min_length=1, max_length=256)]], Field(max_length=100)]


def _split(value: Any) -> Any:
    parts = value.split(",") if isinstance(value, str) else None
    return value if parts is None else [part.strip() for part in parts if part.strip()]


# The console sends what was typed, and nothing for an empty field, which an empty list is not.
TypedGlobs = Annotated[Globs, BeforeValidator(_split)]


def _collection(text: str) -> str:
    path = paths.normalise(f"/{text}").lstrip("/")
    if ".." in text.split("/") or path.count("/") >= limits.COLLECTION_LEVELS:
        raise ValueError(
            f"should be a path of at most {limits.COLLECTION_LEVELS} levels, with no `..` in it"
        )
    if rule := paths.broken_rule(path):
        raise ValueError(rule)
    # Empty stands for "not given", so the top needs a name.
    return path or ("/" if text else "")


Collection = Annotated[str, Field(max_length=4_096), AfterValidator(_collection)]
Share = Annotated[float, Field(ge=0, le=1), NUMBER]
About = Annotated[str, Field(max_length=limits.ABOUT_CHARACTERS)]


class SkillOptions(Input):
    """What a skillkeep.toml can say of one skill. None leaves it open."""

    into: Collection | None = None
    shared: Flag | None = None
    mode: Mode | None = None
    expose: Flag | None = None
    quotable: Globs | None = None
    scripts: Globs | None = None
    python: Flag | None = None
    connectors: Flag | None = None
    about: About | None = None
    review: Flag | None = None
    allow_secrets: Globs | None = None
    exclude: Globs | None = None
    allowance: Share | None = None
    note: Label | None = None


class FolderSettings(Input):
    """One skillkeep.toml."""

    every: SkillOptions = SkillOptions()
    # By the name of the skill, or of its folder.
    skills: dict[Text, SkillOptions] = {}


class PulledRevision(Input):
    revision: int
    # UUIDs and numbers are the same on every server. This tells whose revision it was.
    published_at: float
    # `pull` took it out of the folder, because it was suspended.
    withdrawn: Flag = False


class PulledFolder(Input):
    """What its skillkeep.lock files say."""

    # By UUID.
    skills: dict[Text, PulledRevision] = {}
    # The paths of those that were pulled whole.
    collections: list[Text] = []
    force: Flag = False


class PublishOptions(Input):
    # If empty, a skill that exists keeps its collection.
    into: Collection = ""
    shared: Flag = False
    mode: Mode | None = None
    expose: Flag = False
    # For these seven, None keeps what a skill's current revision was given.
    quotable: TypedGlobs | None = None
    scripts: TypedGlobs | None = None
    python: Flag | None = None
    connectors: Flag | None = None
    about: About | None = None
    review: Flag | None = None
    allow_secrets: TypedGlobs | None = None
    # By the skill's name: what to keep in place of that. With {} nothing is kept.
    keep: dict[Text, Choices] | None = None
    rename: Annotated[dict[Text, Text], Field(max_length=1_000)] = {}
    exclude: Globs = []
    prune: Flag = False
    # None keeps a skill's own.
    allowance: Share | None = None
    note: Label = ""
    # Where the command line says that it fetched the skills from.
    repository: Annotated[str, Field(max_length=500)] = ""
    commit: Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")] = ""
    # For a folder in a git clone: the clone's own path, and the URLs of its remotes.
    clone_of: Annotated[list[Annotated[str, Field(max_length=500)]], Field(max_length=50)] = []
    # Lets them replace skills that came from another repository.
    force: Flag = False
    # Refuses a SKILL.md that comes alone, if it would replace a skill that has other files.
    protect_files: Flag = False
    # False refuses a server skill that would replace a local one.
    seal_local: Flag = True
    dry_run: Flag = False
    draft: Flag = False
    # By the skill's name: how `publish --eval` went, to show beside its draft.
    evals: Annotated[dict[Text, EvalResult], Field(max_length=1_000)] = {}
    # By folder in the archive, whose top is "". The nearest counts, and the options above win.
    settings: dict[str, FolderSettings] = {}
    pulled: PulledFolder | None = None
    # By the skill's name.
    approved: dict[Text, list[Approval]] = {}
    # Skills to refuse, by name, each with the reason. `publish --eval` sends those that fell short.
    refuse: Annotated[dict[Text, Text], Field(max_length=1_000)] = {}
    # The name of the archive, for a skill at its top that has no name of its own.
    source_name: Annotated[str, Field(max_length=256)] = ""

    @model_validator(mode="after")
    def _one_intention(self) -> Self:
        if self.expose and self.mode == "server":
            raise ValueError("expose and mode server contradict each other")
        return self

    @property
    def collection_path(self) -> str:
        return paths.join("/shared" if self.shared else "/skills", self.into.strip("/"))

    def nearest_settings(self, folder: str) -> FolderSettings:
        above = (folder, *paths.ancestors(folder), "")
        return next((self.settings[f] for f in above if f in self.settings), FolderSettings())

    def settings_for(self, folder: str, *names: str) -> SkillOptions:
        nearest = self.nearest_settings(folder)
        own = next((nearest.skills[n] for n in names if n in nearest.skills), SkillOptions())
        return nearest.every.model_copy(update=own.model_dump(exclude_none=True))

    def completed_by(self, settings: SkillOptions) -> Self:
        given = self.model_dump(include=set(SkillOptions.model_fields), exclude_defaults=True)
        more = settings.model_dump(exclude_none=True, exclude={"shared", "exclude", *given})
        return self.model_copy(update=more)
