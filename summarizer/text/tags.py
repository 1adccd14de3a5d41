"""The linguistic annotation of each token, in one tag set for the tagger, spaCy and Stanza.

The value 0 of every field means "unknown", which no rule treats as a permission. The values are
stored in prepared data and index the tagger's outputs, so they must not be renumbered.
"""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray


class PartOfSpeech(IntEnum):
    UNKNOWN = 0
    NOUN = 1
    PLURAL_NOUN = 2
    PROPER_NOUN = 3
    PRONOUN = 4
    FINITE_VERB = 5
    MODAL = 6
    NONFINITE_VERB = 7
    ADJECTIVE = 8
    ADVERB = 9
    PREPOSITION = 10
    DETERMINER = 11
    NUMBER = 12
    CONJUNCTION = 13
    SUBORDINATOR = 14
    PUNCTUATION = 15


class Entity(IntEnum):
    NONE = 0
    PERSON = 1
    ORGANIZATION = 2
    LOCATION = 3
    TIME = 4
    QUANTITY = 5
    OTHER = 6


class Relation(IntEnum):
    """The dependency relation of a token to its head."""

    OTHER = 0
    ROOT = 1
    SUBJECT = 2
    EXPLETIVE = 3
    """A subject that refers to nothing: "there is", "it is clear that"."""
    OBJECT = 4
    OBLIQUE = 5
    POSSESSOR = 6
    APPOSITIVE = 7
    MODIFIER = 8
    DETERMINER = 9
    PREDICATE = 10
    CONJUNCT = 11


class Clause(IntEnum):
    """The syntactic role of the clause that contains a token."""

    UNKNOWN = 0
    MAIN = 1
    COORDINATE = 2
    """A second main clause with a subject."""
    CONJUNCT = 3
    """A coordinated clause that shares a subject or a reporting verb with the first."""
    ASIDE = 4
    """A relative clause or an apposition that is delimited by commas or dashes."""
    ADVERBIAL = 5
    COMPLEMENT = 6


class Animacy(IntEnum):
    UNKNOWN = 0
    INANIMATE = 1
    ANIMATE = 2


class Gender(IntEnum):
    UNKNOWN = 0
    MASCULINE = 1
    FEMININE = 2


CONTEXTUAL_FIELDS = (PartOfSpeech, Entity, Relation, Clause)
"""The first columns of a tag array. The tagger predicts them from the context."""
LEXICAL_FIELDS = (Animacy, Gender)
"""The next columns. A parse shows them for few tokens, and the tagger learns them by word."""
NOMINALS = frozenset({PartOfSpeech.NOUN, PartOfSpeech.PLURAL_NOUN, PartOfSpeech.PROPER_NOUN})
VERBS = frozenset({PartOfSpeech.FINITE_VERB, PartOfSpeech.MODAL, PartOfSpeech.NONFINITE_VERB})


@dataclass(frozen=True, slots=True)
class TokenTags:
    """One byte for each token in each field. `bytes` index faster than arrays, and pickle small."""

    part_of_speech: bytes
    entity: bytes
    relation: bytes
    clause: bytes
    animacy: bytes
    gender: bytes
    clause_confidence: bytes
    """The probability of `clause`, in percent. A parser's is 100."""

    @classmethod
    def from_array(cls, array: NDArray[np.integer]) -> Self:
        """Convert an `array` of shape (tokens, FIELD_COUNT)."""
        return cls(*(column.tobytes() for column in array.astype(np.uint8).T))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read the `data` that `to_bytes` returned."""
        return cls.from_array(np.frombuffer(data, np.uint8).reshape(FIELD_COUNT, -1).T)

    def to_bytes(self) -> bytes:
        return b"".join(getattr(self, field.name) for field in fields(self))

    def to_array(self) -> NDArray[np.uint8]:
        """Returns an array of shape (tokens, FIELD_COUNT)."""
        return np.frombuffer(self.to_bytes(), np.uint8).reshape(FIELD_COUNT, -1).T


FIELD_COUNT = len(fields(TokenTags))
