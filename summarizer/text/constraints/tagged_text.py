"""A document's tokens, tags and sentence boundaries, in the form that the rules index."""

import re
from bisect import bisect_right
from dataclasses import replace

import numpy as np

from summarizer.text.constraints.speakers import find_turns
from summarizer.text.document import Document
from summarizer.text.quotes import find_quotations
from summarizer.text.tags import FIELD_COUNT, Entity, PartOfSpeech, Relation, TokenTags

_FINITE_VERB = re.compile(b"[%c%c]" % (PartOfSpeech.FINITE_VERB, PartOfSpeech.MODAL))
_PERSON = re.compile(b"%c" % Entity.PERSON)


def _propagate_names(tags: TokenTags, words: list[str]) -> TokenTags:
    """Tag a capitalized word as a proper noun wherever it occurs, if it is a person's name once.

    At the start of a sentence a capital shows nothing, so the tagger takes rare names for nouns.
    """
    names = {words[match.start()] for match in _PERSON.finditer(tags.entity)}
    names = {name for name in names if name[0].isupper() and len(name) > 1}
    names -= {word.capitalize() for word in set(words) if word.islower()}
    parts_of_speech = bytearray(tags.part_of_speech)
    for token, word in enumerate(words):
        if word in names and parts_of_speech[token] != PartOfSpeech.MODAL:
            parts_of_speech[token] = PartOfSpeech.PROPER_NOUN
    return replace(tags, part_of_speech=bytes(parts_of_speech))


class TaggedText:
    """The token-level view of `document`.

    A document without tags gets unknown ones, under which every sentence stays whole.

    Attributes:
        words: the lowercase form of each token.
        sentences: the token range of each sentence, after any dateline or speaker label.
        is_quoted: whether each token is inside a quotation.
    """

    def __init__(self, document: Document) -> None:
        tokens = document.tokens
        self.document, self.turns = document, find_turns(document)
        self.words = [word.lower() for word in tokens.words]
        self.starts: list[int] = tokens.starts.tolist()
        self.ends: list[int] = tokens.ends.tolist()
        tags = document.tags or TokenTags.from_bytes(bytes(FIELD_COUNT * len(self.words)))
        self.tags = _propagate_names(tags, tokens.words)
        offsets = [
            (
                min(max(sentence.facts[0].start, turn.start if turn else 0), sentence.end),
                sentence.end,
            )
            for sentence, turn in zip(document.sentences, self.turns, strict=True)
        ]
        self.sentences = [range(*pair) for pair in tokens.starts.searchsorted(offsets).tolist()]
        self._sentence_stops = [sentence.stop for sentence in self.sentences]
        is_quoted = np.zeros(len(self.words), bool)
        for start, stop in tokens.starts.searchsorted(find_quotations(document.text)):
            is_quoted[start:stop] = True
        self.is_quoted = is_quoted.tobytes()

    def find_sentence_index(self, token: int) -> int | None:
        """The sentence that contains `token`. A dateline or a speaker label is in none."""
        index = bisect_right(self._sentence_stops, token)
        return index if index < len(self.sentences) and token in self.sentences[index] else None

    def get_word(self, token: int) -> str:
        """The lowercase form of `token`, or an empty string outside the text."""
        return self.words[token] if 0 <= token < len(self.words) else ""

    def get_words(self, tokens: range) -> list[str]:
        return self.words[tokens.start : tokens.stop]

    def get_text(self, tokens: range) -> str:
        return self.document.text[self.starts[tokens.start] : self.ends[tokens.stop - 1]]

    def find_subject(self, tokens: range) -> int | None:
        """The first of `tokens` that is a subject."""
        index = self.tags.relation.find(Relation.SUBJECT, tokens.start, tokens.stop)
        return index if index >= 0 else None

    def find_finite_verb(self, tokens: range) -> int | None:
        """The first of `tokens` that is a finite verb or a modal."""
        match = _FINITE_VERB.search(self.tags.part_of_speech, tokens.start, tokens.stop)
        return match.start() if match else None
