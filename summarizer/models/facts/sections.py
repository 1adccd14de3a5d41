"""Tokenization of a document into sections of subword tokens and `[CLS]` tokens."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from tokenizers import Tokenizer

from summarizer.batching import compute_window_edges, pack_by_length
from summarizer.errors import InputError
from summarizer.models.facts.settings import ModelSettings
from summarizer.models.facts.words import Ints, WordFeatures
from summarizer.text.document import Document

_MAX_SUBWORDS_PER_WORD = 6
_MAX_WORD_CHARS = 60
_MAX_CONSECUTIVE_PUNCTUATION = 24


class Level(IntEnum):
    """A token's level in the hierarchy. Tokens above `WORD` are `[CLS]` tokens."""

    WORD = 0
    FACT = 1
    SENTENCE = 2
    DOCUMENT = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    """Consecutive whole sentences as tokens: `[d] [s] [f] words [SEP] [f] words [SEP] [s] ...`."""

    input_ids: Ints
    levels: Ints
    window_edges: Ints
    """The index of the first token of each attention window, followed by the token count."""
    word_token_indices: Ints
    """The index of each word's first subword token."""
    words: WordFeatures
    """The features of the whole document."""
    word_range: slice
    """The section's words within `words`."""
    fact_range: slice
    """The section's facts within the document's."""


class SectionTokenizer:
    """Converts documents to sections. It is picklable.

    Args:
        tokenizer_json: the content of the base model's `tokenizer.json`.
        settings: supplies the window and section sizes.
    """

    def __init__(self, tokenizer_json: bytes, settings: ModelSettings) -> None:
        self._json, self._settings = tokenizer_json, settings
        self._tokenizer = Tokenizer.from_buffer(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        special_ids = self._tokenizer.encode("").ids
        if len(special_ids) != 2:
            raise InputError(
                f"{settings.base} has no [CLS] and [SEP] tokens. Use a BERT-like base model."
            )
        self._cls_id, self._separator_id = special_ids
        # Encoding word by word with a cache is several times faster than encoding the text. It
        # also keeps a literal "[SEP]" from becoming a special token, as it is split in three.
        self._encode_cached = lru_cache(maxsize=1 << 17)(self._encode_word)

    def __reduce__(self) -> tuple[type, tuple[bytes, ModelSettings]]:
        return SectionTokenizer, (self._json, self._settings)

    def _encode_word(self, word: str) -> bytes:
        """Return the subword ids of `word` as int32, padded with -1 to a fixed width."""
        width = _MAX_SUBWORDS_PER_WORD
        ids = self._tokenizer.encode(f" {word[:_MAX_WORD_CHARS]}", add_special_tokens=False).ids
        ids = ids[:width] or self._tokenizer.encode(" ?", add_special_tokens=False).ids
        return struct.pack(f"{width}i", *ids, *[-1] * (width - len(ids)))

    def tokenize(self, document: Document) -> list[Section]:
        """Return the sections of `document`: only the first unless `whole_document` is set."""
        # A pretoken is a word or a punctuation character, before subword tokenization.
        pretokens = document.tokens
        fact_bounds = pretokens.find_indices(
            [offset for fact in document.facts for offset in (fact.start, fact.end)]
        )
        pretoken_indices = np.arange(len(pretokens.words))
        bound_counts = fact_bounds.searchsorted(pretoken_indices, side="right")
        pretoken_facts = np.where(bound_counts % 2, bound_counts // 2, -1)
        words = WordFeatures.from_tokens(document, pretokens, pretoken_facts)

        packed = b"".join(map(self._encode_cached, pretokens.words))
        subword_ids = np.frombuffer(packed, np.int32).reshape(-1, _MAX_SUBWORDS_PER_WORD)
        # Horizontal rules and ASCII art can be arbitrarily long, so punctuation is truncated.
        word_counts = words.token_indices.searchsorted(pretoken_indices, side="right")
        distance_from_word = pretoken_indices - np.append(0, words.token_indices)[word_counts]
        is_included = (pretoken_facts >= 0) & (distance_from_word <= _MAX_CONSECUTIVE_PUNCTUATION)
        subword_mask = (subword_ids >= 0) & is_included[:, None]
        subword_pretokens = subword_mask.nonzero()[0]
        subword_facts = pretoken_facts[subword_pretokens]

        # Each fact adds a [CLS] and a [SEP] token, and each sentence a [CLS] token.
        sentence_indices = np.array(document.sentence_indices)
        special_counts = 2 * np.arange(len(sentence_indices)) + sentence_indices + 2
        subword_positions = np.arange(len(subword_facts)) + special_counts[subword_facts]
        first_subwords = subword_facts.searchsorted(np.arange(len(sentence_indices)))
        fact_positions = first_subwords + special_counts - 1
        first_facts = sentence_indices.searchsorted(np.arange(len(document.sentences) + 1))
        token_count = subword_positions[-1] + 2
        sentence_edges = np.append(fact_positions[first_facts[:-1]] - 1, token_count)

        input_ids = np.full(token_count, self._separator_id)
        levels = np.full(token_count, Level.WORD)
        input_ids[subword_positions] = subword_ids[subword_mask]
        input_ids[fact_positions] = input_ids[sentence_edges[:-1]] = self._cls_id
        levels[fact_positions], levels[sentence_edges[:-1]] = Level.FACT, Level.SENTENCE
        word_positions = subword_positions[subword_pretokens.searchsorted(words.token_indices)]

        groups = pack_by_length(np.diff(sentence_edges).tolist(), self._settings.section_tokens - 1)
        sections = []
        for group in groups if self._settings.whole_document else groups[:1]:
            start, stop = sentence_edges[[group.start, group.stop]]
            word_range = slice(*word_positions.searchsorted([start, stop]).tolist())
            # The document's [CLS] is token 0, and shares a window with the first sentence.
            starts = np.append(0, sentence_edges[group.start + 1 : group.stop] - start + 1)
            section = Section(
                input_ids=np.append(self._cls_id, input_ids[start:stop]),
                levels=np.append(Level.DOCUMENT, levels[start:stop]),
                window_edges=compute_window_edges(
                    starts, stop - start + 1, self._settings.window_tokens
                ),
                word_token_indices=word_positions[word_range] - start + 1,
                words=words,
                word_range=word_range,
                fact_range=slice(*first_facts[[group.start, group.stop]].tolist()),
            )
            sections.append(section)
        return sections
