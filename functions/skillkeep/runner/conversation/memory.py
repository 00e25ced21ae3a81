"""What a conversation has read. It is kept as references, never as text."""

from skillkeep.runner.abilities.ability import Result
from skillkeep.skills.facts import path_hash
from skillkeep.store.runs.runs import FilePart, Output, Reference
from skillkeep.text import tokens

_MOST_REFERENCES = 200


class Memory:
    def __init__(self, earlier: Output, turn: int) -> None:
        self.turn = turn
        self._references = {reference.part: reference for reference in earlier.references}
        self._sources = dict.fromkeys(earlier.sources)
        self._notices: dict[str, None] = {}
        self.sent_characters = earlier.sent_characters
        self.earlier = earlier
        # In order, and with repeats.
        self.read_in_this_turn: list[str] = []

    @property
    def references(self) -> list[Reference]:
        """Lists what was read, oldest first. A part read twice stands where it was read last."""
        return list(self._references.values())[-_MOST_REFERENCES:]

    @property
    def sources(self) -> list[str]:
        return list(self._sources)

    @property
    def notices(self) -> list[str]:
        return list(self._notices)

    def note(self, result: Result) -> None:
        read = list(filter(None, [result.source, *result.more_sources]))
        self._sources |= dict.fromkeys(read)
        self.read_in_this_turn += read
        if result.notice:
            self.add_notice(result.notice)
        if part := result.part:
            self.forget(part)
            size, digest = tokens.estimate(result.text), path_hash(result.text)
            self._references[part] = Reference(
                part=part, turn=self.turn, tokens=size, digest=digest
            )

    def add_notice(self, notice: str) -> None:
        self._notices[notice] = None

    def forget(self, part: FilePart) -> None:
        self._references.pop(part, None)
