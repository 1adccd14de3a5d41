"""Inference of the grouping extractor over a document."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import torch

from summarizer.batching import pack_by_length
from summarizer.labels.groups import MAX_GROUP_SENTENCES
from summarizer.models.facts.sections import SectionTokenizer
from summarizer.models.fusion.compression import find_selectable_segments
from summarizer.models.fusion.inputs import build_sentence_inputs, build_word_links
from summarizer.models.fusion.pointer import NgramScores, Pointer
from summarizer.models.fusion.settings import GroupingSettings
from summarizer.runtime.engine import Engine
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import Document

_MAX_BATCH_TOKENS = 1280


@dataclass(frozen=True, slots=True)
class Group:
    """Source sentences that are rewritten as one summary line."""

    sentences: list[int]
    """Sentence indices: the head sentence, then the others by descending score."""
    score: float
    """The head sentence's score, from 0 to 1."""
    before_stop: bool = True
    """False for groups after the step at which the model predicts the end of the summary."""


@dataclass(frozen=True, slots=True)
class Grouper:
    """Selects sentence groups: `engine` encodes the sentences, and `pointer` decodes greedily."""

    tokenizer: SectionTokenizer
    engine: Engine
    pointer: Pointer
    settings: GroupingSettings

    def select_groups(self, graph: SegmentGraph) -> list[Group]:
        """Return the groups of `graph.document` up to the model's predicted stop."""
        return list(takewhile(lambda group: group.before_stop, self.generate_groups(graph)))

    def generate_groups(self, graph: SegmentGraph) -> Iterator[Group]:
        """Yield groups until each sentence of `graph.document` has been a head.

        Unselectable sentences, such as headings, come last and form groups by themselves.
        """
        vectors, ngram_scores = self._encode_document(graph.document)
        pointer, settings, sentence_count = self.pointer, self.settings, len(vectors)
        candidates = pointer.encode_candidates(vectors)
        is_selectable = torch.tensor(
            [bool(find_selectable_segments(graph, index)) for index in range(sentence_count)]
        )
        selected_mask, head_index = torch.zeros(1, sentence_count), torch.tensor([-1])
        decoder_input, lstm_state, before_stop = pointer.start.data, None, True
        for step in range(sentence_count):
            state, lstm_state = pointer.decoder(decoder_input, lstm_state)
            scores = pointer.score_heads(candidates, state, selected_mask, head_index, ngram_scores)
            probabilities = pointer.normalize_scores(scores)[0]
            eligible = selected_mask[0] == 0
            if (eligible & is_selectable).any():
                eligible &= is_selectable
            adjusted_scores = probabilities[:-1]
            if ngram_scores:
                densities = ngram_scores.compute_densities(selected_mask)[0]
                adjusted_scores = adjusted_scores * densities**settings.density_weight
            head_index = adjusted_scores.masked_fill(~eligible, -torch.inf).argmax()[None]
            stops = probabilities[-1] > settings.stop_threshold or not is_selectable[head_index]
            before_stop = before_stop and not (step and stops) and step < settings.max_groups

            partner_scores = probabilities[:-1]
            if pointer.partner:
                logits = pointer.score_partners(candidates, head_index, ngram_scores)
                partner_scores = logits[0].sigmoid()
            partner_scores = partner_scores * is_selectable * is_selectable[head_index]
            best = partner_scores.index_fill(0, head_index, 0).topk(
                min(MAX_GROUP_SENTENCES - 1, sentence_count)
            )
            partners = best.indices[best.values > max(settings.member_threshold, 0)]
            members = torch.cat([head_index, partners])
            score = round(probabilities[head_index].clamp(0, 1).item(), 4)
            yield Group(members.tolist(), score, before_stop)
            selected_mask[0, head_index] = 1
            decoder_input = candidates[members].mean(dim=0, keepdim=True)

    def _encode_document(self, document: Document) -> tuple[torch.Tensor, NgramScores | None]:
        sections = self.tokenizer.tokenize(document)
        batches = pack_by_length((len(section.levels) for section in sections), _MAX_BATCH_TOKENS)
        outputs = (
            self.engine(build_sentence_inputs(sections[batch.start : batch.stop]))
            for batch in batches
        )
        vectors, *logits = (
            torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*outputs, strict=True)
        )
        if not logits:
            return vectors, None
        links = torch.from_numpy(build_word_links(document, sections))
        return vectors, NgramScores.from_logits(links, logits[0])
