"""The builtin splitter: a small tagger, distilled from a parser, that replaces it."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from summarizer.batching import compute_window_edges, make_padding_mask
from summarizer.runtime.engine import Engine
from summarizer.text.document import Document, Sentence, Text
from summarizer.text.segmentation.boundaries import ClauseBoundary, cut_sentence
from summarizer.text.segmentation.layout import read_layout
from summarizer.text.segmentation.sentences import find_sentence_ranges
from summarizer.text.tags import CONTEXTUAL_FIELDS, Clause, TokenTags
from summarizer.text.tokens import Tokens

WINDOW_TOKENS = 128
WORD_BUCKETS = 32768
_SUFFIX_BUCKETS, _SHAPE_COUNT, _GAP_COUNT = 2048, 6, 3
_FIRST_SHAPE_ID = 1 + WORD_BUCKETS + _SUFFIX_BUCKETS  # 0 is padding.
_FIRST_GAP_ID = _FIRST_SHAPE_ID + _SHAPE_COUNT
VOCABULARY_SIZE = _FIRST_GAP_ID + _GAP_COUNT
_ASCII_PUNCTUATION = str.maketrans("“”‘’–—", "\"\"''--")
# For animacy and gender: the logits below which the tag is 1, and those above which it is 2.
_LEXICAL_THRESHOLDS = np.array([[-2.0, -2.0], [1.0, 1.5]])
_WINDOWS_PER_BATCH = 64


class BoundaryTag(IntEnum):
    """The binary predictions for each token from which sentences and facts are built."""

    SENTENCE_START = 0
    CUT = 1
    MAY_END = 2
    MAY_START = 3
    FRAGMENT = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class SplitterSettings:
    """The `[splitter.model]` table of a recipe."""

    embedding_width: int
    width: int
    layers: int
    standalone_chance: float
    """The probability above which one side of a cut is complete without the other."""
    fragment_chance: float
    """The probability above which a sentence has no main clause."""
    syntax: bool = False
    """Whether the network predicts token tags too. It does if its training data had them."""


@lru_cache(maxsize=1 << 17)
def _hash_token_features(word: str) -> bytes:
    lowercase = word.lower().translate(_ASCII_PUNCTUATION).encode()
    shapes = (word.islower(), word.istitle(), word.isupper(), word.isdigit(), word.isalnum(), True)
    return struct.pack(
        "3q",
        1 + crc32(lowercase) % WORD_BUCKETS,
        1 + WORD_BUCKETS + crc32(lowercase[-3:]) % _SUFFIX_BUCKETS,
        _FIRST_SHAPE_ID + shapes.index(True),
    )


def compute_token_ids(
    words: list[str], follows_space: NDArray[np.bool_], sentence_starts: NDArray[np.int64]
) -> NDArray:
    """Return (tokens, 4) ids: each of `words`, its suffix, its shape, and the gap before it.

    Args:
        follows_space: whether white space precedes each token.
        sentence_starts: the indices of the tokens that are known to start a sentence.
    """
    gaps = follows_space.astype(np.int64)
    gaps[sentence_starts] = 2
    features = np.frombuffer(b"".join(map(_hash_token_features, words)), np.int64).reshape(-1, 3)
    return np.column_stack([features, _FIRST_GAP_ID + gaps])


def split_into_windows(
    values: NDArray, starts: NDArray[np.int64]
) -> tuple[NDArray, NDArray[np.bool_]]:
    """Pad per-token `values` to (windows, WINDOW_TOKENS, ...), breaking at `starts` if possible.

    Returns:
        The windows, and the mask of the positions that hold a token.
    """
    edges = compute_window_edges(np.union1d(starts, [0]), len(values), WINDOW_TOKENS)
    mask = make_padding_mask(np.diff(edges), WINDOW_TOKENS)
    windows = np.zeros(mask.shape + values.shape[1:], values.dtype)
    windows[mask] = values
    return windows, mask


class NeuralSplitter:
    """Segments and tags a text in one pass of the tagger that `engine` runs with `settings`."""

    def __init__(self, engine: Engine, settings: SplitterSettings) -> None:
        self._engine = engine
        self._settings = settings

    def split(self, text: Text) -> Document:
        layout = read_layout(text)
        tokens = Tokens.from_text(layout.text)
        starts = tokens.find_indices([start for start, _ in layout.segments])
        ids = compute_token_ids(tokens.words, tokens.follows_space, starts)
        windows, mask = split_into_windows(ids, starts)
        outputs = [
            self._engine({"ids": windows[first : first + _WINDOWS_PER_BATCH]})
            for first in range(0, len(windows), _WINDOWS_PER_BATCH)
        ]
        logits, *tag_logits = (np.concatenate(o)[mask] for o in zip(*outputs, strict=True))
        probabilities = 1 / (1 + np.exp(-logits))
        tags = decode_tags(*tag_logits) if tag_logits else None
        start_probabilities = probabilities[:, BoundaryTag.SENTENCE_START]
        ranges = find_sentence_ranges(layout, tokens, start_probabilities, tags)
        sentences = list(self._build_sentences(layout.text, tokens, probabilities, ranges))
        return Document.from_tokens(layout.text, tokens, sentences, tags, layout.structure)

    def _build_sentences(
        self, text: str, tokens: Tokens, probabilities: NDArray, ranges: Iterable[tuple[int, int]]
    ) -> Iterator[Sentence]:
        # Lists, because the loop reads single tokens.
        starts, ends = tokens.starts.tolist(), tokens.ends.tolist()
        is_cut = probabilities[:, BoundaryTag.CUT] > 0.5
        cut_edges = np.flatnonzero(np.diff(is_cut, prepend=False, append=False))
        cut_ranges = cut_edges.reshape(-1, 2).tolist()[::-1]
        side_probabilities = probabilities[:, [BoundaryTag.MAY_END, BoundaryTag.MAY_START]]
        fragment_probabilities = probabilities[:, BoundaryTag.FRAGMENT]
        fragment_sums = [0.0, *fragment_probabilities.cumsum(dtype=np.float64).tolist()]
        for first, stop in ranges:
            cuts = []
            while cut_ranges and cut_ranges[-1][0] < stop:
                left, right = cut_ranges.pop()
                if first < left and right < stop:
                    sides = side_probabilities[left:right].max(axis=0)
                    may_end, may_start = (sides > self._settings.standalone_chance).tolist()
                    cuts.append(ClauseBoundary(starts[left], ends[right - 1], may_end, may_start))
            fragment_probability = (fragment_sums[stop] - fragment_sums[first]) / (stop - first)
            is_fragment = fragment_probability > self._settings.fragment_chance
            yield cut_sentence(text, starts[first], ends[stop - 1], cuts, is_fragment)


def decode_tags(contextual: NDArray, lexical: NDArray) -> TokenTags:
    """Convert the tagger's `contextual` and `lexical` logits, each (tokens, classes), to tags."""
    groups = np.split(contextual, np.cumsum(list(map(len, CONTEXTUAL_FIELDS)))[:-1], axis=1)
    clause_logits = groups[CONTEXTUAL_FIELDS.index(Clause)]
    confidence = 100 / np.exp(clause_logits - clause_logits.max(axis=1, keepdims=True)).sum(axis=1)
    lexical_tags = (lexical < _LEXICAL_THRESHOLDS[0]) + 2 * (lexical > _LEXICAL_THRESHOLDS[1])
    columns = [*(group.argmax(axis=1) for group in groups), lexical_tags, confidence]
    return TokenTags.from_array(np.column_stack(columns))
