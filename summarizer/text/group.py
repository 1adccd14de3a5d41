"""Several documents as one, so that the selector can summarize them together."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from summarizer.text.document import Document, Sentence
from summarizer.text.tags import FIELD_COUNT, TokenTags
from summarizer.text.tokens import Tokens

_SEPARATOR = "\n\n"


@dataclass(frozen=True, slots=True)
class DocumentGroup:
    """The `members` of a group, and their concatenation `document`, in which each has an offset."""

    members: Sequence[Document]
    document: Document
    offsets: list[int]

    @classmethod
    def from_documents(cls, members: Sequence[Document]) -> Self:
        """Concatenate `members`, with the sentences, tokens and tags that each has by itself."""
        text = _SEPARATOR.join(member.text for member in members)
        lengths = (len(member.text) + len(_SEPARATOR) for member in members[:-1])
        offsets = list(accumulate(lengths, initial=0))
        pairs = list(zip(members, offsets, strict=True))
        tokens = Tokens(
            [word for member in members for word in member.tokens.words],
            np.concatenate([member.tokens.starts + offset for member, offset in pairs]),
            np.concatenate([member.tokens.ends + offset for member, offset in pairs]),
            np.concatenate([member.tokens.follows_space for member in members]),
        )
        tags = TokenTags.from_array(np.concatenate(list(map(_get_tag_array, members))))
        sentences = [
            _shift_sentence(sentence, offset)
            for member, offset in pairs
            for sentence in member.sentences
        ]
        is_english = all(member.is_english for member in members)
        document = Document(text, sentences, tags, is_english=is_english)
        vars(document)["tokens"] = tokens
        return cls(members, document, offsets)

    def to_member_span(self, start: int, end: int) -> tuple[int, int, int]:
        """Convert a span of `document` to the index of a member and the offsets in its source."""
        index = bisect_right(self.offsets, start) - 1
        offset = self.offsets[index]
        return index, *self.members[index].to_source_span(start - offset, end - offset)


def _get_tag_array(document: Document) -> np.ndarray:
    if document.tags is None:
        return np.zeros((len(document.tokens.words), FIELD_COUNT), np.uint8)
    return document.tags.to_array()


def _shift_sentence(sentence: Sentence, offset: int) -> Sentence:
    facts = [replace(f, start=f.start + offset, end=f.end + offset) for f in sentence.facts]
    return replace(sentence, start=sentence.start + offset, end=sentence.end + offset, facts=facts)
