"""The word head, which predicts the unigrams and bigrams of the reference summary."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from summarizer.models.facts.words import BIGRAM_BUCKETS, FEATURE_COUNT, UNIGRAM_BUCKETS

_UNIGRAM_WIDTH, _BIGRAM_WIDTH, _POOLED_WIDTH = 16, 4, 32
# The first columns of `group_indices`: fact, unigram, bigram and section. Two neighbours follow.
_POOL_COUNT = 4


class WordHead(nn.Module):
    """For the k-th occurrence of an n-gram, predicts whether the reference has it k times.

    The names of submodules are safetensors keys, and must not change.

    Args:
        encoder_width: the size of the encoder's hidden states.
        width: the size of the head's hidden states.
    """

    def __init__(self, encoder_width: int, width: int) -> None:
        super().__init__()
        # Context-independent priors of each unigram and bigram bucket.
        self.term_prior = nn.Embedding(UNIGRAM_BUCKETS, _UNIGRAM_WIDTH)
        self.pair_prior = nn.Embedding(BIGRAM_BUCKETS, _BIGRAM_WIDTH)
        nn.init.zeros_(self.term_prior.weight)
        nn.init.zeros_(self.pair_prior.weight)
        self.from_counts = nn.Linear(FEATURE_COUNT + _UNIGRAM_WIDTH + _BIGRAM_WIDTH, width)
        self.from_word = nn.Linear(encoder_width, width)
        self.from_fact = nn.Linear(2 * encoder_width, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(2))
        self.output = nn.Linear(width, 2)
        with torch.no_grad():
            self.output.bias.copy_(torch.tensor([-3.0, -4.0]))  # Positives are rare.

    def forward(self, inputs: dict[str, Tensor], words: Tensor, facts: Tensor) -> Tensor:
        """Return (words, 2) logits, for each word's unigram and bigram.

        Args:
            inputs: from `build_network_inputs`.
            words: (words, encoder_width), the state of each word's first token.
            facts: (facts, 2 * encoder_width), each fact's sentence state and fact state.
        """
        unigrams, bigrams = inputs["buckets"].unbind(1)
        features = torch.cat(
            [inputs["features"], self.term_prior(unigrams), self.pair_prior(bigrams)], 1
        )
        states = self.from_counts(features) + self.from_word(words)
        states = states + self.from_fact(facts).index_select(0, inputs["word_fact_indices"])
        # Pool p of word w has index `groups[w, p] * _POOL_COUNT + p` in one shared table.
        groups = inputs["group_indices"]
        slots = (
            groups[:, :_POOL_COUNT] * _POOL_COUNT + torch.arange(_POOL_COUNT, device=groups.device)
        ).flatten()
        sizes = _sum_by_slot(torch.ones_like(slots, dtype=torch.float32)[:, None], slots)
        for block in self.blocks:
            states = block(states, slots, sizes, groups[:, _POOL_COUNT:].flatten())
        return self.output(relu(states))


class _Block(nn.Module):
    """Mixes each word's state with those of its neighbours and the means over its groups."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.to_pools = nn.Linear(width, _POOL_COUNT * _POOLED_WIDTH)
        self.mix = nn.Linear(3 * width + _POOL_COUNT * _POOLED_WIDTH, width)
        self.output = nn.Linear(width, width)

    def forward(self, states: Tensor, slots: Tensor, sizes: Tensor, neighbours: Tensor) -> Tensor:
        normed = self.norm(states)
        pooled = (
            _sum_by_slot(relu(self.to_pools(normed)).float().view(-1, _POOLED_WIDTH), slots) / sizes
        )
        context = [
            normed,
            normed.index_select(0, neighbours).view(-1, 2 * normed.shape[1]),
            pooled.view(-1, _POOL_COUNT * _POOLED_WIDTH).to(normed.dtype),
        ]
        return states + self.output(relu(self.mix(torch.cat(context, dim=1))))


def _sum_by_slot(values: Tensor, slots: Tensor) -> Tensor:
    """For each of `values`, return the sum of those with the same entry in `slots`."""
    sums = torch.zeros_like(values).scatter_add(0, slots[:, None].expand_as(values), values)
    return sums.index_select(0, slots)
