"""Training the rewriter to write a reference sentence from its group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from summarizer.labels.prepared import Example
from summarizer.labels.rouge import tokenize_terms
from summarizer.models.fusion.alignment import WordAlignment
from summarizer.models.fusion.seq2seq import IGNORE_INDEX, RewriterModel
from summarizer.models.fusion.settings import read_rewriter_settings
from summarizer.models.fusion.tokenizing import LineTokenizer, pad_sequences
from summarizer.runtime.engine import Arrays, Engine
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver


class RewriterTask:
    """The `Task` of the `rewriter` component, built from the tables of its `recipe`."""

    def __init__(self, recipe: dict[str, Any], resolver: PretrainedResolver | None = None) -> None:
        self._settings = read_rewriter_settings(recipe)[0]
        base = (resolver or PretrainedResolver()).resolve(self._settings.base)
        self._tokenizer = LineTokenizer(base.read_tokenizer_json(), self._settings)
        self.network: Network = RewriterModel(base, self._settings)
        self.metadata: dict[str, Any] = base.pin.to_metadata()

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        pairs = [pair for example in examples for pair in self._build_pairs(example)]
        # DDP needs a backward pass on every rank, so an empty batch gets one masked-out pair.
        loss_mask = np.full(len(pairs) or 1, bool(pairs))
        pairs = sorted(pairs, key=lambda pair: len(pair[0])) or [
            (self._tokenizer.encode_line("a"),) * 2
        ]
        input_ids, attention_mask = pad_sequences([source for source, _ in pairs], 0)
        labels = pad_sequences([line for _, line in pairs], IGNORE_INDEX)[0]
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask, "labels": labels}
        return inputs, {"loss_mask": loss_mask}

    def _build_pairs(self, example: Example) -> Iterator[tuple[list[int], list[int]]]:
        """Yield (input ids, label ids). Unsupported references would train hallucination."""
        document = example.document
        for label in example.groups:
            alignment = WordAlignment.from_line(label.text, document, label.sentences)
            group = [index for index in label.sentences if index in alignment.sources]
            source_stems = {
                stem
                for index in group
                for stem in tokenize_terms(document.get_text(document.sentences[index]))
            }
            new_word_count = sum(
                not source_stems.issuperset(tokenize_terms(word.key))
                for word in alignment.find_new_words()
            )
            if new_word_count <= self._settings.max_new_words:
                yield (
                    self._tokenizer.encode_source(document, group),
                    self._tokenizer.encode_line(label.text),
                )

    def compute_loss(self, outputs: list[Tensor], targets: dict[str, Tensor]) -> Tensor:
        return (outputs[0] * targets["loss_mask"]).sum()

    def compute_metrics(self, engine: Engine, example: Example) -> list[float]:
        inputs, targets = self.collate_batch([example], np.random.default_rng(0))
        if not targets["loss_mask"].any():
            return [0, 0]
        return [engine(inputs)[0].sum(), (inputs["labels"] != IGNORE_INDEX).sum()]

    def aggregate_metrics(self, means: list[float]) -> dict[str, float]:
        loss = means[0] / means[1] if means[1] else 0.0
        return {"score": -loss, "token_loss": loss}
