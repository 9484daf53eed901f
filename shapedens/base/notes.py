"""Kinds of note. Users get them as plain sentences, and a report tells by the kind which it has said elsewhere."""


class NoteOnTies(str):
    __slots__ = ()


class NoteOnHeaps(str):
    __slots__ = ()
