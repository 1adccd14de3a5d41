"""The grouping extractor: the encoder, attention pooling, and the pointer network."""

from copy import deepcopy
from operator import mul

import torch
from torch import Tensor, nn

from summarizer.models.facts.model import FactModel
from summarizer.models.facts.words import FEATURE_COUNT
from summarizer.models.fusion.inputs import AXES, build_sentence_inputs
from summarizer.models.fusion.pointer import NgramScores, Pointer
from summarizer.models.fusion.settings import GroupsRecipe
from summarizer.runtime.engine import Arrays
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedModel


class GroupModel(Network):
    """Encodes and groups sentences, on the pretrained `base` and with the settings in `recipe`.

    The names of submodules are safetensors keys, and must not change.
    """

    def __init__(self, base: PretrainedModel, recipe: GroupsRecipe) -> None:
        super().__init__()
        self.facts = FactModel(base, recipe.encoder)
        width, use_word_head = self.facts.width, self.facts.word_head is not None
        self.facts.classifier.requires_grad_(use_word_head)
        if not recipe.pointer.train_encoder:
            self.facts.freeze()
        self.attention = nn.Sequential(nn.Linear(width, 32), nn.Tanh(), nn.Linear(32, 1))
        self.from_words = nn.Linear(width, recipe.pointer.width)
        if use_word_head:
            self.from_marker = nn.Linear(width, recipe.pointer.width)
            self.from_counts = nn.Linear(FEATURE_COUNT + 3, recipe.pointer.width)
        self.pointer = Pointer(recipe.pointer, use_word_head=use_word_head)

    def encode_sentences(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Return (sentences, width) vectors and, with a word head, n-gram logits (words, 2)."""
        states = self.facts.encode(inputs)
        words = states.index_select(0, inputs["word_token_indices"])
        cls_indices = inputs["sentence_token_indices"]
        sentence_indices = torch.arange(cls_indices.shape[0], device=cls_indices.device)
        membership = inputs["word_sentence_indices"] == sentence_indices[:, None]
        weights = torch.where(membership, self.attention(words)[:, 0], -1e4).softmax(dim=1)
        vectors = self.from_words(weights @ words)
        if self.facts.word_head is None:
            return [vectors]
        facts, logits = self.facts.compute_logits(inputs, states)
        fact_logits = facts.index_select(0, inputs["word_fact_indices"])[:, None]
        probabilities = 4 * torch.cat([logits, fact_logits], dim=1).sigmoid()
        means = membership / membership.sum(dim=1, keepdim=True).clamp(min=1)
        features = self.from_counts(
            means @ torch.cat([inputs["features"], probabilities.float()], dim=1)
        )
        return [vectors + features + self.from_marker(states.index_select(0, cls_indices)), logits]

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Return `encode_sentences`, or the pointer's scores if `inputs` has gold groups.

        At inference the pointer is a loop over a whole document, so it is not exported.
        """
        vectors, *logits = self.encode_sentences(inputs)
        if "head_indices" not in inputs:
            return [vectors, *logits]
        sentences, words, groups = inputs["sizes"].T.tolist()
        documents = zip(
            vectors.float().split(sentences),
            (logits[0] if logits else inputs["word_links"])[: sum(words)].split(words),
            inputs["word_links"].split(words),
            inputs["members"].split(list(map(mul, sentences, groups))),
            inputs["head_indices"].split(groups),
            strict=True,
        )
        scores = []
        # The pointer is too small to benefit from mixed precision.
        with torch.autocast(vectors.device.type, enabled=False):
            for document_vectors, word_logits, links, members, head_indices in documents:
                ngram_scores = NgramScores.from_logits(links, word_logits) if logits else None
                scores += self.pointer(
                    document_vectors,
                    members.view(-1, len(document_vectors)),
                    head_indices,
                    ngram_scores,
                )
        return scores

    def copy_pointer_to_cpu(self) -> Pointer:
        """Return a frozen copy of the pointer on the CPU, where its small steps are fastest."""
        return deepcopy(self.pointer).cpu().requires_grad_(False)

    def get_pretrained_parameters(self) -> dict[str, Tensor]:
        return {
            f"facts.{name}": value for name, value in self.facts.get_pretrained_parameters().items()
        }

    def get_saved_parameters(self) -> dict[str, Tensor]:
        inherited = {
            f"facts.{name}": value for name, value in self.facts.get_saved_parameters().items()
        }
        return inherited | self.get_trainable_parameters()

    def build_sample_inputs(self) -> tuple[Arrays, dict[str, list[str | None]]]:
        return build_sentence_inputs(self.facts.build_sample_sections()), AXES
