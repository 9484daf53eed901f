"""Notes. Users get them as plain sentences, and a report tells by the topic which are alike or were said elsewhere."""

from enum import Enum, auto


class Note(str):
    topic: "Topic"


class Topic(Enum):
    ATOMS = auto()
    CENSORING = auto()
    EXTRAPOLATION = auto()
    HEAPS = auto()
    MISSING_CODE = auto()
    NEGATIVE_TIMES = auto()
    OVERDISPERSION = auto()
    ROUNDING = auto()
    TIES = auto()
    TOP_CODE = auto()
    WHOLE_WEIGHTS = auto()

    def note(self, sentence: str) -> Note:
        note = Note(sentence)
        note.topic = self
        return note


def topic_of(note: str) -> Topic | str:
    """A sentence that holds no figures is its own topic."""
    return note.topic if isinstance(note, Note) else note
