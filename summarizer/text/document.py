"""A text, and its sentences and facts as offsets into it.

Offsets count code points in the text as given, so `text[start:end]` is the passage itself. For a
converted document they count in its prose, and `Document.to_source_span` converts them.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

from summarizer.errors import InputError
from summarizer.text.structured_text import Block, StructuredText

if TYPE_CHECKING:
    from summarizer.text.tags import TokenTags
    from summarizer.text.tokens import Tokens

MAX_CHARS = 5_000_000
HAS_WORD = re.compile(r"[^\W_]")

type Text = str | Sequence[str] | StructuredText
"""A document; its sentences, which are joined by newlines; or a converted document."""


@dataclass(frozen=True, slots=True)
class Fact:
    """One statement, at `text[start:end]`.

    `needs_previous` and `needs_next` say whether it is grammatically incomplete without that
    neighbour. They are features of the model, and permit no cut: `SegmentGraph` decides those.
    """

    start: int
    end: int
    needs_previous: bool = False
    needs_next: bool = False


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence at `text[start:end]`. A fragment has no main clause: a heading, a byline."""

    start: int
    end: int
    facts: list[Fact]
    fragment: bool = False


@dataclass(frozen=True)
class Document:
    """A `text` with its `sentences`, and the `tags` of its tokens if a splitter has given them.

    If the document was converted from markup, `structure` is set and `text` is its prose.
    """

    text: str
    sentences: list[Sentence]
    tags: TokenTags | None = None
    structure: StructuredText | None = None
    is_english: bool = True

    @classmethod
    def from_tokens(
        cls,
        text: str,
        tokens: Tokens,
        sentences: list[Sentence],
        tags: TokenTags | None,
        structure: StructuredText | None = None,
    ) -> Self:
        """Create a document whose `tokens` are known, so that `text` is tokenized only once."""
        document = cls(text, sentences, tags, structure)
        vars(document)["tokens"] = tokens
        return document

    @cached_property
    def tokens(self) -> Tokens:
        from summarizer.text.tokens import Tokens  # It imports numpy, which `--help` must not.

        return Tokens.from_text(self.text)

    @cached_property
    def facts(self) -> list[Fact]:
        return [fact for sentence in self.sentences for fact in sentence.facts]

    @cached_property
    def sentence_indices(self) -> list[int]:
        """The index of the sentence of each fact."""
        return [index for index, sentence in enumerate(self.sentences) for _ in sentence.facts]

    @cached_property
    def block_sentences(self) -> list[tuple[Block, range]]:
        """Each block of `structure`, with the indices of its sentences. Plain text has none."""
        starts = [sentence.start for sentence in self.sentences]
        return [
            (block, range(bisect_left(starts, block.start), bisect_left(starts, block.end)))
            for block in (self.structure.blocks if self.structure else ())
        ]

    @property
    def source(self) -> str:
        """The text that the offsets of a summary count in."""
        return self.structure.source if self.structure else self.text

    def to_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Convert the span `text[start:end]` to offsets in `source`."""
        return self.structure.to_source_span(start, end) if self.structure else (start, end)

    def find_fact_index(self, offset: int) -> int:
        """The index of the last fact that starts at `offset` or before it."""
        return bisect_right(self.facts, offset, key=lambda fact: fact.start) - 1

    def get_text(self, passage: Fact | Sentence) -> str:
        return self.text[passage.start : passage.end]


class Splitter(Protocol):
    def split(self, text: Text) -> Document:
        """Find the sentences and facts of a text. Raises InputError if it has none."""


def validate_text(text: Text) -> str:
    """Return the string that a splitter reads, or raise InputError if `text` is unusable."""
    if isinstance(text, StructuredText):
        text = text.prose
    elif not isinstance(text, str):
        if not isinstance(text, Sequence) or not all(isinstance(part, str) for part in text):
            raise InputError(
                f"The text must be a string or a list of strings, not {type(text).__name__}."
            )
        text = "\n".join(text)
    if len(text) > MAX_CHARS:
        raise InputError(
            f"The text has {len(text):,} characters and the limit is {MAX_CHARS:,}. "
            "Divide it into several documents."
        )
    if not HAS_WORD.search(text):
        raise InputError("There is nothing to summarize: the text has no words.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text has half of a surrogate pair at character {error.start}. "
            "Save it again as valid Unicode."
        ) from None
    return text
