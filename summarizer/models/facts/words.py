"""The n-gram ids and hand-crafted features of a document's words: the word head's input."""

import math
import struct
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from summarizer.labels.stemming import stem_word
from summarizer.text.constraints.key_sections import find_key_sections
from summarizer.text.document import Document
from summarizer.text.tokens import Tokens

type Ints = NDArray[np.int64]


class Feature(IntEnum):
    """The columns of `WordFeatures.features`. Trained weights depend on this order.

    A unigram is a stemmed word, and a word's bigram and trigram start at it. *Repeats* counts the
    other occurrences of an n-gram in the document, and *rank* the earlier ones. *Depth* is a
    sentence's position, adjusted for boilerplate and key sections. Counts and positions are
    log-scaled and clipped; features named with IS, HAS, FOLLOWS, PRECEDES or NEEDS are 0 or 1.
    """

    UNIGRAM_REPEATS = 0
    UNIGRAM_RANK = auto()
    UNIGRAM_MIN_DEPTH = auto()
    IS_FIRST_UNIGRAM_OCCURRENCE = auto()
    IS_SECOND_UNIGRAM_OCCURRENCE = auto()
    IS_UNIQUE_UNIGRAM = auto()
    IS_UNIGRAM_AT_DEPTH_0 = auto()
    UNIGRAM_COUNT_IN_LEAD_3 = auto()
    UNIGRAM_PERCENTAGE = auto()
    BIGRAM_REPEATS = auto()
    BIGRAM_RANK = auto()
    TRIGRAM_REPEATS = auto()
    PREVIOUS_BIGRAM_REPEATS = auto()
    BIGRAM_MIN_DEPTH = auto()
    IS_FIRST_BIGRAM_OCCURRENCE = auto()
    IS_CAPITALIZED = auto()
    HAS_LEADING_DIGIT = auto()
    CHARACTER_COUNT = auto()
    IS_FIRST_OCCURRENCE_CAPITALIZED = auto()
    FOLLOWS_PUNCTUATION = auto()
    PRECEDES_PUNCTUATION = auto()
    IS_QUOTED = auto()
    IS_DEPTH_0 = auto()
    IS_DEPTH_1 = auto()
    IS_DEPTH_2 = auto()
    IS_DEPTH_3 = auto()
    DEPTH = auto()
    POSITION_IN_DOCUMENT = auto()
    RELATIVE_POSITION_IN_DOCUMENT = auto()
    REMAINING_SENTENCE_COUNT = auto()
    POSITION_IN_SENTENCE = auto()
    SENTENCE_WORD_COUNT = auto()
    POSITION_IN_FACT = auto()
    FACT_WORD_COUNT = auto()
    FACT_POSITION_IN_SENTENCE = auto()
    NEEDS_PREVIOUS_FACT = auto()
    NEEDS_NEXT_FACT = auto()
    IS_SENTENCE_FRAGMENT = auto()
    DOCUMENT_WORD_COUNT = auto()
    HAS_CASED_DOCUMENT = auto()


FEATURE_COUNT = len(Feature)
# Primes, so that both halves of a bigram's id affect its bucket.
UNIGRAM_BUCKETS, BIGRAM_BUCKETS = 32749, 65521
_QUOTE_ID = -1
_MIN_NEW_UNIGRAMS = 3
_KEY_SECTION_SENTENCE_OFFSET, _KEY_SECTION_WORD_OFFSET = 20, 500


@lru_cache(maxsize=1 << 17)
def _pack_token_attributes(token: str) -> bytes:
    is_word = token[0].isalnum()
    term_id = 1 + (crc32(stem_word(token.lower()).encode()) >> 2) if is_word else -(token in '"“”')
    return struct.pack("4q", term_id, token[0].isupper(), token[0].isdigit(), len(token))


def _compute_token_attributes(tokens: list[str]) -> Ints:
    """Return (tokens, 4): term id, is capitalized, has a leading digit, and length.

    A word's term id is a positive hash of its stem. It is `_QUOTE_ID` or 0 for punctuation.
    """
    return np.frombuffer(b"".join(map(_pack_token_attributes, tokens)), np.int64).reshape(-1, 4)


def compute_term_ids(text: str) -> Ints:
    """Return the unigram id of each word of `text`."""
    term_ids = _compute_token_attributes(Tokens.from_text(text).words)[:, 0]
    return term_ids[term_ids > 0]


def compute_bigram_ids(term_ids: Ints) -> Ints:
    """Return an id for each of `term_ids` with its successor. The last one is paired with 0."""
    return (term_ids << 31) | np.append(term_ids[1:], 0)[: len(term_ids)]


@dataclass(frozen=True, slots=True)
class Occurrences:
    """A sequence of ids, with each position's relation to the other occurrences of its id."""

    ids: Ints
    rank: Ints
    """The number of earlier occurrences."""
    first_index: Ints
    """The index of the first occurrence."""

    @classmethod
    def from_ids(cls, ids: Ints) -> Self:
        order = ids.argsort(kind="stable")
        sorted_ids = ids[order]
        run_starts = sorted_ids.searchsorted(sorted_ids)
        columns = np.empty((2, len(ids)), np.int64)
        columns[:, order] = np.arange(len(ids)) - run_starts, order[run_starts]
        return cls(ids, *columns)

    def compute_reference_labels(self, reference: Ints) -> NDArray[np.bool_]:
        """For the k-th occurrence of an id, return whether `reference` has it at least k times."""
        sorted_ids = np.sort(reference)
        counts = sorted_ids.searchsorted(self.ids, side="right") - sorted_ids.searchsorted(self.ids)
        return self.rank < counts

    def count_repeats(self, is_counted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each position, return its id's count where `is_counted`, minus 1 (at least 0)."""
        return np.maximum(np.bincount(self.first_index, is_counted)[self.first_index] - 1, 0)

    def compute_minimum(self, values: Ints) -> Ints:
        """For each position, return the minimum of `values` over the occurrences of its id."""
        minimum = values.copy()
        np.minimum.at(minimum, self.first_index, values)
        return minimum[self.first_index]


@dataclass(frozen=True, slots=True)
class WordFeatures:
    """Arrays with one entry for each word inside a fact. Punctuation is excluded."""

    token_indices: Ints
    """Indices into the document's `Tokens`."""
    fact_indices: Ints
    unigrams: Occurrences
    bigrams: Occurrences
    features: NDArray[np.float32]
    """(words, FEATURE_COUNT), indexed by `Feature`. Values are of order 1."""

    @classmethod
    def from_tokens(cls, document: Document, tokens: Tokens, token_fact_indices: Ints) -> Self:
        """Compute the features of `document`.

        Args:
            tokens: the words and punctuation of `document.text`.
            token_fact_indices: the fact index of each of `tokens`, or -1 outside any fact.
        """
        attributes = _compute_token_attributes(tokens.words)
        token_indices = np.flatnonzero((attributes[:, 0] > 0) & (token_fact_indices >= 0))
        fact_indices = token_fact_indices[token_indices]
        sentence_indices = np.array(document.sentence_indices)[fact_indices]
        unigrams = Occurrences.from_ids(attributes[token_indices, 0])
        bigrams = Occurrences.from_ids(compute_bigram_ids(unigrams.ids))
        # Feature-major, so that each feature is one contiguous write.
        features = np.zeros((FEATURE_COUNT, len(token_indices)), np.float32)
        words = cls(token_indices, fact_indices, unigrams, bigrams, features.T)

        positions = _Positions.from_document(document, sentence_indices, unigrams)
        _set_ngram_features(features, words, positions)
        _set_surface_features(features, words, attributes)
        _set_position_features(features, positions)
        _set_structure_features(features, document, fact_indices, sentence_indices)
        quote_counts = np.append(0, (attributes[:, 0] == _QUOTE_ID).cumsum())
        sentence_starts = tokens.find_indices([sentence.start for sentence in document.sentences])
        features[Feature.IS_QUOTED] = (
            quote_counts[token_indices] - quote_counts[sentence_starts[sentence_indices]]
        ) % 2
        return words


@dataclass(frozen=True, slots=True)
class _Positions:
    """Each word's position in the document, ignoring boilerplate and with key sections first."""

    is_counted: NDArray[np.bool_]
    depth: Ints
    word_position: Ints
    word_count: int
    sentence_count: int

    @classmethod
    def from_document(
        cls, document: Document, sentence_indices: Ints, unigrams: Occurrences
    ) -> Self:
        # The model expects important content to come early and to use recurring words. If over two
        # thirds of the sentences add almost no new word, they are boilerplate and are not counted.
        is_novel = np.bincount(sentence_indices, unigrams.rank == 0) >= _MIN_NEW_UNIGRAMS
        is_sentence_counted = is_novel | (3 * is_novel.sum() >= len(is_novel))
        is_counted = is_sentence_counted[sentence_indices]
        depth = (is_sentence_counted.cumsum() - is_sentence_counted)[sentence_indices]
        word_position = is_counted.cumsum() - is_counted
        if key_sections := find_key_sections(document):
            # Each key section restarts at position 0, and all other text is shifted back.
            depth += _KEY_SECTION_SENTENCE_OFFSET
            word_position += _KEY_SECTION_WORD_OFFSET
            bounds = [(section.start, section.stop) for section in key_sections]
            for start, stop in sentence_indices.searchsorted(bounds):
                for values in (depth, word_position):
                    values[start:stop] -= values[start:stop][:1].copy()
        word_count = max(int(is_counted.sum()), 1)
        return cls(is_counted, depth, word_position, word_count, int(is_sentence_counted.sum()))


def _log_scale(values: NDArray | float, max_value: int) -> NDArray:
    """Map [0, max_value] to [0, 2]. Clipping keeps long documents within the training range."""
    return np.log1p(np.minimum(values, max_value, dtype=np.float32)) * (2 / math.log1p(max_value))


def _set_ngram_features(features: NDArray, words: WordFeatures, positions: _Positions) -> None:
    unigrams, bigrams, is_counted = words.unigrams, words.bigrams, positions.is_counted
    repeats, min_depth = (
        unigrams.count_repeats(is_counted),
        unigrams.compute_minimum(positions.depth),
    )
    lead_counts = np.bincount(unigrams.first_index, is_counted & (positions.depth < 3))
    features[Feature.UNIGRAM_REPEATS] = _log_scale(repeats, 60)
    features[Feature.UNIGRAM_RANK] = _log_scale(unigrams.rank, 60)
    features[Feature.UNIGRAM_MIN_DEPTH] = _log_scale(min_depth, 60)
    features[Feature.IS_FIRST_UNIGRAM_OCCURRENCE] = unigrams.rank == 0
    features[Feature.IS_SECOND_UNIGRAM_OCCURRENCE] = unigrams.rank == 1
    features[Feature.IS_UNIQUE_UNIGRAM] = repeats == 0
    features[Feature.IS_UNIGRAM_AT_DEPTH_0] = min_depth == 0
    features[Feature.UNIGRAM_COUNT_IN_LEAD_3] = _log_scale(lead_counts[unigrams.first_index], 10)
    features[Feature.UNIGRAM_PERCENTAGE] = _log_scale(100 * (repeats + 1) / positions.word_count, 8)

    bigram_repeats = bigrams.count_repeats(is_counted)
    trigrams = Occurrences.from_ids(bigrams.ids % 2_147_483_629 << 31 | np.roll(unigrams.ids, -2))
    features[Feature.BIGRAM_REPEATS] = _log_scale(bigram_repeats, 12)
    features[Feature.BIGRAM_RANK] = _log_scale(bigrams.rank, 12)
    features[Feature.TRIGRAM_REPEATS] = _log_scale(trigrams.count_repeats(is_counted), 12)
    features[Feature.PREVIOUS_BIGRAM_REPEATS] = _log_scale(np.roll(bigram_repeats, 1), 12)
    features[Feature.BIGRAM_MIN_DEPTH] = _log_scale(bigrams.compute_minimum(positions.depth), 60)
    features[Feature.IS_FIRST_BIGRAM_OCCURRENCE] = bigrams.rank == 0


def _set_surface_features(features: NDArray, words: WordFeatures, attributes: Ints) -> None:
    token_indices = words.token_indices
    _, is_capitalized, has_leading_digit, character_count = attributes[token_indices].T
    features[Feature.IS_CAPITALIZED] = is_capitalized
    features[Feature.HAS_LEADING_DIGIT] = has_leading_digit
    features[Feature.CHARACTER_COUNT] = _log_scale(character_count, 15)
    features[Feature.IS_FIRST_OCCURRENCE_CAPITALIZED] = is_capitalized[words.unigrams.first_index]
    features[Feature.FOLLOWS_PUNCTUATION] = np.diff(token_indices, prepend=-1) > 1
    features[Feature.PRECEDES_PUNCTUATION] = np.diff(token_indices, append=len(attributes)) > 1
    features[Feature.HAS_CASED_DOCUMENT] = is_capitalized.any()


def _set_position_features(features: NDArray, positions: _Positions) -> None:
    depth, word_position = positions.depth, positions.word_position
    features[Feature.IS_DEPTH_0] = depth == 0
    features[Feature.IS_DEPTH_1] = depth == 1
    features[Feature.IS_DEPTH_2] = depth == 2
    features[Feature.IS_DEPTH_3] = depth == 3
    features[Feature.DEPTH] = _log_scale(depth, 60)
    features[Feature.POSITION_IN_DOCUMENT] = _log_scale(word_position, 1500)
    features[Feature.RELATIVE_POSITION_IN_DOCUMENT] = word_position / positions.word_count
    remaining = np.maximum(positions.sentence_count - 1 - depth, 0)
    features[Feature.REMAINING_SENTENCE_COUNT] = _log_scale(remaining, 60)
    features[Feature.DOCUMENT_WORD_COUNT] = _log_scale(positions.word_count / 100, 20)


def _set_structure_features(
    features: NDArray, document: Document, fact_indices: Ints, sentence_indices: Ints
) -> None:
    word_indices = np.arange(len(fact_indices))
    sentence_starts = sentence_indices.searchsorted(sentence_indices)
    fact_starts = fact_indices.searchsorted(fact_indices)
    sentence_lengths = np.bincount(sentence_indices)[sentence_indices]
    features[Feature.POSITION_IN_SENTENCE] = _log_scale(word_indices - sentence_starts, 60)
    features[Feature.SENTENCE_WORD_COUNT] = _log_scale(sentence_lengths, 80)
    features[Feature.POSITION_IN_FACT] = _log_scale(word_indices - fact_starts, 40)
    features[Feature.FACT_WORD_COUNT] = _log_scale(np.bincount(fact_indices)[fact_indices], 60)
    fact_positions = fact_indices - fact_indices[sentence_starts]
    features[Feature.FACT_POSITION_IN_SENTENCE] = _log_scale(fact_positions, 4)
    needs = np.array([(fact.needs_previous, fact.needs_next) for fact in document.facts])
    features[Feature.NEEDS_PREVIOUS_FACT], features[Feature.NEEDS_NEXT_FACT] = needs[fact_indices].T
    is_fragment = np.array([sentence.fragment for sentence in document.sentences])
    features[Feature.IS_SENTENCE_FRAGMENT] = is_fragment[sentence_indices]
