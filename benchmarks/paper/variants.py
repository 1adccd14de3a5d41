"""The models of the paper's tables 3 and 6. All train in factsum's loop, on the same batches."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from summarizer.labels.oracle import MAX_ORACLE_SENTENCES, select_oracle_sentences
from summarizer.labels.prepared import Example
from summarizer.models.facts.encoder import load_encoder
from summarizer.models.facts.scoring import score_documents
from summarizer.models.facts.sections import Level
from summarizer.models.facts.selection import select_top_facts
from summarizer.models.facts.settings import ModelSettings, read_settings
from summarizer.options import SummaryOptions
from summarizer.runtime.engine import Arrays
from summarizer.runtime.network import Network, TorchEngine
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.text.document import Document, Fact, Sentence
from summarizer.training.loop import train
from summarizer.training.plan import plan_training
from summarizer.training.tasks.facts import FactsTask

RECIPE = str(Path(__file__).with_name("small.toml"))
CPU = torch.device("cpu")


@dataclass(frozen=True, slots=True)
class Variant:
    classifier: str | None
    """None for BERTSUM, which has no hierarchy."""
    extracts_sentences: bool = False
    """Whether it extracts sentences, and not facts."""
    zeroed_embeddings: str | None = None
    """The name of the embedding table that is set to zero."""
    pretrained_layers: bool = True


_SEGMENT, _POSITION = "token_type_embeddings", "position_embeddings"
VARIANTS = {
    "BERTSUM": Variant(None, extracts_sentences=True),
    "BERTSUM+fact": Variant(None),
    "d+f": Variant("d+f"),
    "s+f": Variant("s+f"),
    "d+s+f": Variant("d+s+f"),
    "s+f, no segments": Variant("s+f", zeroed_embeddings=_SEGMENT),
    "s+f, no positions": Variant("s+f", zeroed_embeddings=_POSITION),
    "Transformer, no positions": Variant(None, True, _POSITION, pretrained_layers=False),
    "BERTSUM, no positions": Variant(None, True, _POSITION),
}


class BertSum(Network):
    """One `[CLS]` per unit, alternating segment ids and full attention, on the first section."""

    def __init__(self, settings: ModelSettings, *, pretrained_layers: bool) -> None:
        super().__init__()
        self.encoder = load_encoder(PretrainedResolver().resolve(settings.base).directory, settings)
        self.encoder.set_attn_implementation("eager")
        self.encoder.pooler = None
        self.encoder.embeddings.requires_grad_(settings.train_embeddings)
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings.dropout
        for module in [] if pretrained_layers else self.encoder.encoder.modules():
            if isinstance(module, nn.Linear | nn.LayerNorm):
                module.reset_parameters()
        self.classifier = nn.Linear(self.encoder.config.hidden_size, 1)

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        token_count = inputs["section_token_indices"].max() + 1
        levels, input_ids = inputs["levels"][:token_count], inputs["input_ids"][:token_count]
        is_word_or_fact = levels <= Level.FACT
        input_ids, is_cls = input_ids[is_word_or_fact], (levels == Level.FACT)[is_word_or_fact]
        # Padding to a multiple of 32 limits the number of kernels that are compiled.
        padded_ids, mask, segment_ids = (
            pad(tensor, (0, -len(input_ids) % 32))[None]
            for tensor in (input_ids, torch.ones_like(input_ids), (is_cls.cumsum(0) - 1) % 2)
        )
        states = self.encoder(padded_ids, attention_mask=mask, token_type_ids=segment_ids)[0]
        return [self.classifier(states[0, : len(input_ids)][is_cls])[:, 0]]

    def get_pretrained_parameters(self) -> dict[str, Tensor]:
        return dict(self.encoder.named_parameters(prefix="encoder"))


class VariantTask(FactsTask):
    def __init__(self, recipe: dict[str, Any], variant: Variant) -> None:
        model = recipe["model"] | {"classifier": variant.classifier or "s+f"}
        super().__init__(recipe | {"model": model})
        self.variant = variant
        if variant.classifier is None:
            settings = read_settings(recipe)[0]
            self.network = BertSum(settings, pretrained_layers=variant.pretrained_layers)
        if variant.zeroed_embeddings:
            name = f"encoder.embeddings.{variant.zeroed_embeddings}.weight"
            nn.init.zeros_(self.network.get_parameter(name))

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        if self.variant.extracts_sentences:
            examples = [
                replace(
                    example,
                    document=merge_facts(example.document),
                    oracle_facts=select_oracle_sentences(example.document, example.reference),
                )
                for example in examples
            ]
        return super().collate_batch(examples, rng)

    def select_facts(self, document: Document) -> list[Fact]:
        """Select three sentences or four facts of `document`, with trigram blocking."""
        options = SummaryOptions()
        if self.variant.extracts_sentences:
            document, options = merge_facts(document), SummaryOptions(facts=MAX_ORACLE_SENTENCES)
        engine = TorchEngine(self.network.eval(), CPU, "bf16")
        [scores] = score_documents([document], self._tokenizer, engine)
        spans = select_top_facts(document, scores, self._selection, options)
        return [Fact(start, end) for start, end in spans]


def merge_facts(document: Document) -> Document:
    """Return `document` with each sentence as a single fact."""
    sentences = [Sentence(s.start, s.end, [Fact(s.start, s.end)]) for s in document.sentences]
    return Document(document.text, sentences)


def train_variant(
    variant: Variant, prepared_directory: str, run_directory: str, steps: int
) -> VariantTask:
    plan = plan_training("facts", [prepared_directory], run_directory, recipe=RECIPE, steps=steps)
    torch.manual_seed(plan.settings.seed)
    task = VariantTask(plan.recipe, variant)
    train(replace(plan, task=task), CPU)
    return task
