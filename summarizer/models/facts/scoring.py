"""Batched inference of the fact model over documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from summarizer.batching import pack_by_length
from summarizer.models.facts.inputs import build_network_inputs
from summarizer.models.facts.sections import SectionTokenizer
from summarizer.models.facts.words import WordFeatures
from summarizer.runtime.engine import Engine
from summarizer.text.document import Document

GPU_BATCH_TOKENS = 32_768


@dataclass(frozen=True, slots=True)
class Scores:
    """The model's outputs for a document, or for its first section without `whole_document`."""

    fact_probabilities: NDArray[np.float32]
    """(facts,): the probability that each fact belongs in the summary."""
    words: WordFeatures
    word_probabilities: NDArray[np.float32]
    """(words, 2): that the reference has each unigram and bigram. Empty without a word head."""


def score_documents(
    documents: Sequence[Document],
    tokenizer: SectionTokenizer,
    engine: Engine,
    max_batch_tokens: int = 0,
) -> list[Scores]:
    """Score `documents`, batching sections of similar length up to `max_batch_tokens`.

    The default of 0 runs one section per forward pass. On a CPU that is as fast as any batch, and
    it makes int8 results independent of the batch, whose tokens would share one quantization scale.
    """
    sections_by_document = [tokenizer.tokenize(document) for document in documents]
    all_sections = sorted(
        (section for sections in sections_by_document for section in sections),
        key=lambda section: len(section.levels),
    )
    results = {}
    for group in pack_by_length(
        (len(section.levels) for section in all_sections), max_batch_tokens
    ):
        batch = all_sections[group.start : group.stop]
        facts, *word_outputs = (
            1 / (1 + np.exp(-logits)) for logits in engine(build_network_inputs(batch))
        )
        words = word_outputs[0] if word_outputs else np.empty((0, 2), np.float32)
        for section in batch:
            fact_count = section.fact_range.stop - section.fact_range.start
            word_count = len(section.word_token_indices)
            results[id(section)] = facts[:fact_count], words[:word_count]
            facts, words = facts[fact_count:], words[word_count:]
    scores = []
    for sections in sections_by_document:
        outputs = (results[id(section)] for section in sections)
        facts, words = map(np.concatenate, zip(*outputs, strict=True))
        scores.append(Scores(facts, sections[0].words, words))
    return scores
