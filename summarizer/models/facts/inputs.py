"""The input arrays of one forward pass, with the hierarchical attention mask in sparse form.

The tokens of all sections are concatenated, so the linear layers see no padding. Word tokens never
attend to `[CLS]` tokens, so attention is computed in two parts: dense attention within each window,
and masked attention from the few `[CLS]` tokens to their section. Index arrays gather the tokens
for each part.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from summarizer.batching import make_padding_mask, round_up
from summarizer.models.facts.sections import Level, Section
from summarizer.models.facts.words import BIGRAM_BUCKETS, UNIGRAM_BUCKETS, Ints, Occurrences
from summarizer.runtime.engine import Arrays

AXES: dict[str, list[str | None]] = {
    "input_ids": ["tokens"],
    "levels": ["tokens"],
    # Positions restart in each window.
    "positions": ["tokens"],
    "window_token_indices": ["windows", "window_tokens"],
    "window_mask": ["windows", "window_tokens"],
    "cls_token_indices": ["sections", "cls_tokens"],
    "section_token_indices": ["sections", "section_tokens"],
    "cls_attention_mask": ["sections", "cls_tokens", "section_tokens"],
    # Each token's index in the concatenated outputs of the two attention parts.
    "attention_gather_indices": ["tokens"],
    # The tokens that the last layer computes, and each token's index among them.
    "output_indices": ["output_tokens"],
    "output_gather_indices": ["tokens"],
    # The document, sentence and fact [CLS] token of each fact.
    "classifier_indices": ["facts"],
    # The word whose features each token receives.
    "token_word_indices": ["tokens"],
    "word_token_indices": ["words"],
    "word_fact_indices": ["words"],
    "features": ["words"],
    # The unigram's and the bigram's hash bucket.
    "buckets": ["words"],
    # The first word with the same fact, unigram, bigram and section; then the adjacent words.
    "group_indices": ["words"],
}
"""The names of each input's dynamic leading axes."""
_AXIS_MULTIPLES: dict[str | None, int] = {
    "tokens": 32,
    "output_tokens": 32,
    "words": 64,
    "facts": 32,
}


def build_cls_attention_mask(levels: Ints) -> NDArray[np.bool_]:
    """Return (cls_tokens, tokens): a `[CLS]` token attends to its level and to its children."""
    cls_indices = np.flatnonzero(levels)
    parent_indices = np.full(len(levels), -1)
    for level in (Level.FACT, Level.SENTENCE, Level.DOCUMENT):
        is_child = levels == level - 1
        parent_indices[is_child] = _find_preceding_indices(level, levels)[is_child]
    return (levels == levels[cls_indices, None]) | (parent_indices == cls_indices[:, None])


def _find_preceding_indices(level: Level, levels: Ints) -> Ints:
    """For each token, return the index of the last token of `level` at or before it."""
    return np.maximum.accumulate(np.where(levels == level, np.arange(len(levels)), 0))


def build_network_inputs(sections: Sequence[Section], *, pad_to_multiple: bool = False) -> Arrays:
    """Return the arrays of `AXES` for one forward pass over `sections`.

    Args:
        pad_to_multiple: pad each axis, and hence the outputs, to a fixed multiple. In bf16 on a
            CPU, torch compiles a kernel for every new shape, which is a quarter of a training step.
    """

    def get_padded_size(count: int | np.integer, multiple: int) -> int:
        return round_up(count, multiple if pad_to_multiple else 1)

    lengths = np.array([len(section.levels) for section in sections])
    offsets = lengths.cumsum() - lengths
    sections_with_offsets = list(zip(sections, offsets, strict=True))
    levels = np.concatenate([section.levels for section in sections])
    indices, is_word = np.arange(len(levels)), levels == Level.WORD
    window_starts = np.concatenate(
        [section.window_edges[:-1] + offset for section, offset in sections_with_offsets]
    )
    window_indices = window_starts.searchsorted(indices, side="right") - 1
    window_lengths = np.bincount(window_indices[is_word])
    # A window that splits an overlong sentence may contain only [CLS] tokens.
    window_mask = make_padding_mask(
        window_lengths[window_lengths > 0], get_padded_size(window_lengths.max(), 8)
    )

    section_masks = [build_cls_attention_mask(section.levels) for section in sections]
    cls_counts = np.array([len(mask) for mask in section_masks])
    cls_padding_mask = make_padding_mask(cls_counts, get_padded_size(cls_counts.max(), 16))
    section_padding_mask = make_padding_mask(lengths, get_padded_size(lengths.max(), 64))
    cls_attention_mask = np.zeros((*cls_padding_mask.shape, section_padding_mask.shape[1]), bool)
    for target, mask in zip(cls_attention_mask, section_masks, strict=True):
        target[: mask.shape[0], : mask.shape[1]] = mask

    attention_gather_indices = np.empty_like(indices)
    attention_gather_indices[is_word] = np.flatnonzero(window_mask)
    attention_gather_indices[~is_word] = window_mask.size + np.flatnonzero(cls_padding_mask)
    fact_token_indices = np.flatnonzero(levels == Level.FACT)
    ancestor_indices = [
        _find_preceding_indices(level, levels)[fact_token_indices]
        for level in (Level.DOCUMENT, Level.SENTENCE)
    ]
    word_token_indices = np.concatenate(
        [section.word_token_indices + offset for section, offset in sections_with_offsets]
    )
    word_fact_indices = fact_token_indices.searchsorted(word_token_indices) - 1
    # No head uses punctuation, [SEP] or non-initial subwords, so the last layer skips these
    # tokens: about a quarter of all.
    is_output = ~is_word
    is_output[word_token_indices] = True
    inputs = {
        "input_ids": np.concatenate([section.input_ids for section in sections]),
        "levels": levels,
        "positions": indices - window_starts[window_indices],
        "window_token_indices": _scatter_by_mask(indices[is_word], window_mask),
        "window_mask": window_mask,
        "cls_token_indices": _scatter_by_mask(indices[~is_word], cls_padding_mask),
        "section_token_indices": _scatter_by_mask(indices, section_padding_mask),
        "cls_attention_mask": cls_attention_mask,
        "attention_gather_indices": attention_gather_indices,
        "output_indices": indices[is_output],
        "output_gather_indices": is_output.cumsum() - 1,
        "classifier_indices": np.column_stack([*ancestor_indices, fact_token_indices]),
        # [CLS] tokens receive the features of the next word, and other tokens of the latest.
        "token_word_indices": np.maximum(
            word_token_indices.searchsorted(indices, side="right") - is_word,
            word_token_indices.searchsorted(offsets).repeat(lengths),
        ),
        "word_token_indices": word_token_indices,
        "word_fact_indices": word_fact_indices,
        **_build_word_inputs(sections, word_fact_indices),
    }
    for name, array in inputs.items():
        multiple = _AXIS_MULTIPLES.get(AXES[name][0], 1)
        if pad_count := get_padded_size(len(array), multiple) - len(array):
            # Padding words form a separate group, so that they change no real word's mean.
            pad_value = len(array) if name == "group_indices" else 0
            padding = np.full((pad_count, *array.shape[1:]), pad_value, array.dtype)
            inputs[name] = np.concatenate([array, padding])
    return inputs


def _scatter_by_mask(values: Ints, mask: NDArray[np.bool_]) -> Ints:
    table = np.zeros(mask.shape, np.int64)
    table[mask] = values
    return table


def _build_word_inputs(sections: Sequence[Section], word_fact_indices: Ints) -> Arrays:
    features, buckets, groups = [], [], []
    offset = 0
    for section in sections:
        words, word_range = section.words, section.word_range
        unigram_ids, bigram_ids = words.unigrams.ids[word_range], words.bigrams.ids[word_range]
        indices = np.arange(len(unigram_ids))
        features.append(words.features[word_range])
        buckets.append([unigram_ids % UNIGRAM_BUCKETS, bigram_ids % BIGRAM_BUCKETS])
        related_indices = [
            Occurrences.from_ids(unigram_ids).first_index,
            Occurrences.from_ids(bigram_ids).first_index,
            np.zeros_like(indices),
            np.maximum(indices - 1, 0),
            np.minimum(indices + 1, indices[-1]),
        ]
        groups.append(np.array(related_indices) + offset)
        offset += len(indices)
    fact_groups = word_fact_indices.searchsorted(word_fact_indices)
    return {
        "features": np.concatenate(features),
        "buckets": np.concatenate(buckets, axis=1).T.copy(),
        "group_indices": np.vstack([fact_groups, np.hstack(groups)]).T.copy(),
    }
