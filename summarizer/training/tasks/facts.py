"""Training the fact model on oracle facts, and on the unigrams and bigrams of the references."""

from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from summarizer.labels.prepared import Example
from summarizer.labels.rouge import compute_rouge
from summarizer.models.facts.extractor import FactExtractor
from summarizer.models.facts.inputs import build_network_inputs
from summarizer.models.facts.model import FactModel
from summarizer.models.facts.settings import read_settings
from summarizer.models.facts.words import compute_bigram_ids, compute_term_ids
from summarizer.options import SummaryOptions
from summarizer.runtime.engine import Arrays, Engine
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver

_WORD_LOSS_WEIGHT = 0.25
"""Below 1, because a document has about fifteen words per fact."""


class FactsTask:
    """The `Task` of the `facts` component, built from the tables of its `recipe`."""

    def __init__(self, recipe: dict[str, Any], resolver: PretrainedResolver | None = None) -> None:
        settings, self._selection = read_settings(recipe)
        base = (resolver or PretrainedResolver()).resolve(settings.base)
        model = FactModel(base, settings)
        self._tokenizer = model.section_tokenizer
        self.network: Network = model
        self.metadata: dict[str, Any] = base.pin.to_metadata()

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        sections, fact_targets, word_targets = [], [], []
        for example in examples:
            document_sections = self._tokenizer.tokenize(example.document)
            features, reference = document_sections[0].words, compute_term_ids(example.reference)
            word_labels = [
                features.unigrams.compute_reference_labels(reference),
                features.bigrams.compute_reference_labels(compute_bigram_ids(reference)[:-1]),
            ]
            sections += document_sections
            fact_targets.append(
                np.isin(np.arange(document_sections[-1].fact_range.stop), example.oracle_facts)
            )
            word_targets.append(
                np.column_stack(word_labels)[: document_sections[-1].word_range.stop]
            )
        targets = {"facts": np.concatenate(fact_targets), "words": np.concatenate(word_targets)}
        return build_network_inputs(sections, pad_to_multiple=True), targets

    def compute_loss(self, outputs: list[Tensor], targets: dict[str, Tensor]) -> Tensor:
        fact_loss, *word_losses = (
            binary_cross_entropy_with_logits(
                logits[: len(target)].float(), target.float(), reduction="sum"
            )
            for logits, target in zip(outputs, targets.values(), strict=False)
        )
        return fact_loss + _WORD_LOSS_WEIGHT * sum(word_losses)

    def compute_metrics(self, engine: Engine, example: Example) -> list[float]:
        extractor = FactExtractor(self._tokenizer, engine, self._selection)
        summary = extractor([example.document], SummaryOptions())[0].text
        return [*compute_rouge(example.reference, summary), len(summary.split())]

    def aggregate_metrics(self, means: list[float]) -> dict[str, float]:
        rouge1, rouge2, rouge_lsum = (100 * mean for mean in means[:3])
        metrics = {"rouge1": rouge1, "rouge2": rouge2, "rougeLsum": rouge_lsum, "words": means[3]}
        return {"score": (rouge1 + rouge2) / 2} | metrics
