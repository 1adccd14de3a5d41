"""Distilling a parser's boundaries and token tags into the tagger."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from summarizer.labels.prepared import Example
from summarizer.runtime.engine import Arrays, Engine
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.settings import build_settings
from summarizer.text.document import Document
from summarizer.text.segmentation.layout import read_layout
from summarizer.text.segmentation.neural_splitter import (
    WORD_BUCKETS,
    BoundaryTag,
    NeuralSplitter,
    SplitterSettings,
    compute_token_ids,
    split_into_windows,
)
from summarizer.text.segmentation.tagger import Tagger
from summarizer.text.tags import CONTEXTUAL_FIELDS, FIELD_COUNT, PartOfSpeech

# Parsers do best on raw text, so the other forms are made from its labels.
_CASINGS, _CASING_SHARES = (str, str.lower, str.upper), (0.83, 0.15, 0.02)
_UNPUNCTUATED_SHARE = 0.04
_UNKNOWN_WORD_SHARE = 0.04
_UNKNOWN_NAME_SHARE = 0.15
_HIDDEN_START_SHARE = 0.3
_FRAGMENT_WEIGHT = 0.1
_SYNTAX_WEIGHT = 0.25
_BOUNDARY_METRICS = ("sentence_f1", "cut_f1", "standalone_f1")
_TAG_METRICS = tuple(
    f"{field}_accuracy" for field in ("part_of_speech", "entity", "relation", "clause")
)
# The columns of a label array: the boundary tags, then the fields of `TokenTags`.
_FIRST_TAG_COLUMN = len(BoundaryTag)
_LEXICAL_COLUMNS = slice(_FIRST_TAG_COLUMN + len(CONTEXTUAL_FIELDS), -1)


class SplitterTask:
    """Trains the tagger that the `model` table of `recipe` describes. It has no base model."""

    def __init__(self, recipe: dict[str, Any], _: PretrainedResolver) -> None:
        self._settings = build_settings(SplitterSettings, recipe["model"])
        self.network: Network = Tagger(self._settings)
        self.metadata: dict[str, Any] = {}

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        windows = [_sample_windows(example.document, rng) for example in examples]
        ids, labels, mask = map(np.concatenate, zip(*windows, strict=True))
        return {"ids": ids}, {"labels": labels, "mask": mask}

    def compute_loss(self, outputs: list[Tensor], targets: dict[str, Tensor]) -> Tensor:
        labels = targets["labels"]
        losses = binary_cross_entropy_with_logits(
            outputs[0].float(), labels[..., :_FIRST_TAG_COLUMN], reduction="none"
        )[targets["mask"]]
        # A sentence has one fragment label, which is repeated at each of its tokens.
        fragment_loss = _FRAGMENT_WEIGHT * losses[:, BoundaryTag.FRAGMENT].sum()
        loss = losses[:, : BoundaryTag.FRAGMENT].sum() + fragment_loss
        if self._settings.syntax:
            has_tags = labels[..., -1] > 0  # Padding and untagged documents have no confidence.
            contextual, lexical = (logits[has_tags].float() for logits in outputs[1:])
            loss = loss + _compute_syntax_loss(contextual, lexical, labels[has_tags])
        return loss

    def compute_metrics(self, engine: Engine, example: Example) -> list[float]:
        """Return the numerator and the denominator of each metric."""
        expected = example.document
        actual = NeuralSplitter(engine, self._settings).split(expected.text)
        counts: list[float] = []
        for predicted, true in zip(*map(_collect_boundaries, (actual, expected)), strict=True):
            counts += (2 * len(predicted & true), len(predicted) + len(true))
        matches = np.zeros((0, FIELD_COUNT), bool)
        if actual.tags and expected.tags:
            matches = actual.tags.to_array() == expected.tags.to_array()
        for column in range(len(_TAG_METRICS)):
            counts += (int(matches[:, column].sum()), len(matches))
        return counts

    def aggregate_metrics(self, means: list[float]) -> dict[str, float]:
        names = _BOUNDARY_METRICS + _TAG_METRICS * self._settings.syntax
        fractions = zip(names, means[::2], means[1::2], strict=False)
        scores = {name: count / total if total else 1.0 for name, count, total in fractions}
        return {"score": sum(scores.values()) / len(scores)} | scores


def _compute_syntax_loss(contextual: Tensor, lexical: Tensor, labels: Tensor) -> Tensor:
    """The loss of the `contextual` and `lexical` logits, each (tokens, classes)."""
    field_logits = contextual.split(list(map(len, CONTEXTUAL_FIELDS)), dim=1)
    contextual_loss = sum(
        cross_entropy(logits, labels[:, column].long(), reduction="sum")
        for column, logits in enumerate(field_logits, _FIRST_TAG_COLUMN)
    )
    lexical_labels = labels[:, _LEXICAL_COLUMNS]
    is_known = lexical_labels > 0
    return _SYNTAX_WEIGHT * contextual_loss + binary_cross_entropy_with_logits(
        lexical[is_known], lexical_labels[is_known] - 1, reduction="sum"
    )


def _collect_boundaries(document: Document) -> list[set[int]]:
    cut_facts = [fact for sentence in document.sentences for fact in sentence.facts[:-1]]
    return [
        {sentence.start for sentence in document.sentences},
        {fact.end for fact in cut_facts},
        {fact.end for fact in cut_facts if not fact.needs_next},
    ]


def _build_labels(document: Document) -> NDArray[np.float32]:
    tokens = document.tokens
    boundaries = np.zeros((len(tokens.words) + 1, len(BoundaryTag)), np.float32)
    for sentence in document.sentences:
        offsets = [offset for fact in sentence.facts for offset in (fact.start, fact.end)]
        first, stop, *edges = tokens.find_indices([sentence.start, sentence.end, *offsets]).tolist()
        boundaries[first, BoundaryTag.SENTENCE_START] = 1
        boundaries[first:stop, BoundaryTag.FRAGMENT] = sentence.fragment
        for index, following in enumerate(sentence.facts[1:]):
            gap = slice(edges[2 * index + 1], edges[2 * index + 2])
            flags = (True, not sentence.facts[index].needs_next, not following.needs_previous)
            boundaries[gap, BoundaryTag.CUT : BoundaryTag.FRAGMENT] = flags
    unknown_tags = np.zeros((len(tokens.words), FIELD_COUNT), np.uint8)
    return np.hstack([boundaries[:-1], document.tags.to_array() if document.tags else unknown_tags])


def _sample_windows(
    document: Document, rng: np.random.Generator
) -> tuple[NDArray, NDArray, NDArray]:
    """The ids, labels and mask of `document`, with random casing, punctuation and unknown words."""
    tokens, labels = document.tokens, _build_labels(document)
    words = list(map(_CASINGS[rng.choice(len(_CASINGS), p=_CASING_SHARES)], tokens.words))
    starts = tokens.find_indices([start for start, _ in read_layout(document.text).segments])
    # Ambiguous boundaries are rare, so some certain ones are presented as ambiguous too.
    visible_starts = starts[rng.random(len(starts)) > _HIDDEN_START_SHARE]
    if rng.random() < _UNPUNCTUATED_SHARE:
        indices = np.flatnonzero([word.isalnum() or word in "'’" for word in words])
        sentence_indices = labels[:, BoundaryTag.SENTENCE_START].cumsum()[indices]
        labels = labels[indices]
        labels[:, BoundaryTag.SENTENCE_START] = np.diff(sentence_indices, prepend=0) > 0
        starts = np.zeros(1, np.int64)
        ids = compute_token_ids([words[i] for i in indices], tokens.follows_space[indices], starts)
    else:
        ids = compute_token_ids(words, tokens.follows_space, visible_starts)
    # A word that training never saw hashes to another word's bucket, and a name often does.
    is_unknown = rng.random(len(ids)) < _UNKNOWN_WORD_SHARE
    is_name = labels[:, _FIRST_TAG_COLUMN] == PartOfSpeech.PROPER_NOUN
    is_unknown |= is_name & (rng.random(len(ids)) < _UNKNOWN_NAME_SHARE)
    is_unknown &= ~labels[:, BoundaryTag.CUT].astype(bool)
    labels[is_unknown, _LEXICAL_COLUMNS] = 0
    ids[is_unknown, 0] = rng.integers(1, WORD_BUCKETS + 1, is_unknown.sum())
    return split_into_windows(ids, starts)[0], *split_into_windows(labels, starts)
