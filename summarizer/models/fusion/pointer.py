"""The pointer network that selects groups from a document's encoded sentences."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from summarizer.models.fusion.settings import PointerSettings

_STEP_FEATURE_COUNT, _PARTNER_FEATURE_COUNT = 12, 11


@dataclass(frozen=True, slots=True)
class NgramScores:
    """The word head's predictions for a document. Column 0 is unigrams, and 1 is bigrams."""

    sentence_indices: Tensor
    """(words,): the sentence of each word."""
    first_indices: Tensor
    """(words, 2): the first word of the document with the same unigram, or the same bigram."""
    probabilities: Tensor
    """(words, 2): the probability that the reference has it; 0 for a repeat within a sentence."""

    @classmethod
    def from_logits(cls, links: Tensor, logits: Tensor) -> NgramScores:
        """Combine `links`, from `build_word_links`, with the word head's `logits`."""
        first = links[:, 1:3]
        return cls(links[:, 0], first, logits.float().sigmoid().gather(0, first) * links[:, 3:])

    def compute_gains(self, selected_mask: Tensor) -> Tensor:
        """Return each sentence's expected new and repeated n-grams, given the selected ones.

        Args:
            selected_mask: (steps, sentences), 1 for a sentence that is in the summary.

        Returns:
            (steps, sentences, 6): unigram and bigram gains, gains per word, and repeats.
        """
        steps, count = selected_mask.shape
        first = self.first_indices.expand(steps, -1, -1)
        is_selected = selected_mask[:, self.sentence_indices, None].expand_as(first)
        covered = (
            torch.zeros_like(is_selected)
            .scatter_add(1, first, is_selected)
            .gather(1, first)
            .clamp(max=1)
        )
        by_word = torch.cat(
            [(1 - covered) * self.probabilities, covered * self.probabilities], dim=2
        )
        sums = selected_mask.new_zeros(steps, count, 4).index_add(1, self.sentence_indices, by_word)
        words = self.sentence_indices.bincount(minlength=count).clamp(min=1)[:, None]
        return torch.cat(
            [sums[..., :2].log1p(), 4 * sums[..., :2] / words, sums[..., 2:].log1p()], 2
        )

    def compute_densities(self, selected_mask: Tensor) -> Tensor:
        """Return (steps, sentences): the n-gram gain per word, given `selected_mask`."""
        return self.compute_gains(selected_mask)[..., 2:4].sum(dim=2)


class _Attention(nn.Module):
    """`v · tanh(W1 h_j + W2 q_t)`, and a term for any features of the pair (t, j)."""

    def __init__(self, width: int, features: int = 0) -> None:
        super().__init__()
        self.keys, self.query = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.features = nn.Linear(features, width, bias=False) if features else None
        self.output = nn.Linear(width, 1)

    def forward(self, keys: Tensor, queries: Tensor, features: Tensor | None = None) -> Tensor:
        """Return (steps, candidates) scores. `keys` must already be projected by `self.keys`."""
        summed = keys + self.query(queries)[:, None]
        if self.features:
            summed = summed + self.features(features)
        return self.output(summed.tanh())[..., 0]


class Pointer(nn.Module):
    """Scores the head sentence of each group, and the sentences that join it.

    Methods take any number of steps: all at once in training, and one at a time at inference.
    The names of submodules are safetensors keys, and must not change.

    Args:
        settings: the width, the loss and whether there is a partner head.
        use_word_head: whether the scores also use features from `NgramScores`.
    """

    def __init__(self, settings: PointerSettings, *, use_word_head: bool) -> None:
        super().__init__()
        width, self.settings = settings.width, settings
        self.context = nn.LSTM(width, width // 2, bidirectional=True)
        self.decoder = nn.LSTM(width, width)
        self.start = nn.Parameter(torch.zeros(1, width))
        self.stop = nn.Parameter(torch.zeros(1, width))
        self.glimpse = _Attention(width)
        self.pointer = _Attention(width, _STEP_FEATURE_COUNT * use_word_head)
        self.partner = None
        if settings.partner_head:
            self.partner = _Attention(width, _PARTNER_FEATURE_COUNT * use_word_head)

    def encode_candidates(self, vectors: Tensor) -> Tensor:
        """Return (sentences + 1, width): the contextualized `vectors`, then the stop vector."""
        return torch.cat([self.context(vectors)[0], self.stop])

    def score_heads(
        self,
        candidates: Tensor,
        states: Tensor,
        selected_mask: Tensor,
        previous_heads: Tensor,
        ngram_scores: NgramScores | None,
    ) -> Tensor:
        """Return (steps, sentences + 1) scores for the next head sentence, or for stopping.

        Args:
            candidates: from `encode_candidates`.
            states: (steps, width), the decoder states.
            selected_mask: (steps, sentences), 1 for the head sentence of each earlier group.
            previous_heads: (steps,), the head sentence of the previous group, or -1.
            ngram_scores: None without a word head.
        """
        keys = self.glimpse.keys(candidates)
        glimpses = self.glimpse(keys, states).softmax(dim=1) @ keys
        features = None
        if ngram_scores:
            gains, distances = (
                ngram_scores.compute_gains(selected_mask),
                _compute_distances(selected_mask, previous_heads),
            )
            local = torch.cat(
                [gains, torch.stack([selected_mask, distances > 0, distances == 1], dim=2)], dim=2
            )
            progress = [
                selected_mask.sum(dim=1).clamp(max=8) / 2,
                gains[..., 0].amax(dim=1),
                gains[..., 1].amax(dim=1),
            ]
            shared = torch.stack(progress, dim=1)[:, None].expand(-1, len(candidates), -1)
            features = torch.cat([nn.functional.pad(local, (0, 0, 0, 1)), shared], dim=2)
        return self.pointer(self.pointer.keys(candidates), glimpses, features)

    def score_partners(
        self, candidates: Tensor, head_indices: Tensor, ngram_scores: NgramScores | None
    ) -> Tensor:
        """Return (steps, sentences) logits for joining the group of each of `head_indices`."""
        assert self.partner
        sentences, features = candidates[:-1], None
        if ngram_scores:
            head_mask = nn.functional.one_hot(head_indices, len(sentences)).float()
            distances = _compute_distances(head_mask, head_indices)
            position_features = [
                distances == 0,
                distances == -1,
                distances == 1,
                distances < 0,
                distances.abs().clamp(max=30) / 15,
            ]
            features = torch.cat(
                [ngram_scores.compute_gains(head_mask), torch.stack(position_features, dim=2)],
                dim=2,
            )
        return self.partner(self.partner.keys(sentences), sentences[head_indices], features)

    def normalize_scores(self, scores: Tensor) -> Tensor:
        """Apply the output activation of the training loss to `scores`."""
        match self.settings.loss:
            case "kl":
                return scores.softmax(dim=-1)
            case "cross_entropy":
                return scores.sigmoid()
        return scores

    def forward(
        self,
        vectors: Tensor,
        members: Tensor,
        head_indices: Tensor,
        ngram_scores: NgramScores | None,
    ) -> list[Tensor]:
        """Return the head scores of every step, then any partner scores, with teacher forcing.

        Args:
            vectors: (sentences, width).
            members: (groups, sentences), 1 for each sentence of a group.
            head_indices: (groups,), the head sentence of each group.
            ngram_scores: None without a word head.
        """
        candidates = self.encode_candidates(vectors)
        group_vectors = members @ candidates[:-1] / members.sum(dim=1, keepdim=True)
        states = self.decoder(torch.cat([self.start, group_vectors]))[0]
        head_mask = (
            nn.functional.one_hot(head_indices, len(vectors)).cumsum(dim=0).clamp(max=1).float()
        )
        selected_mask, previous_heads = (
            nn.functional.pad(head_mask, (0, 0, 1, 0)),
            nn.functional.pad(head_indices, (1, 0), value=-1),
        )
        scores = [self.score_heads(candidates, states, selected_mask, previous_heads, ngram_scores)]
        if self.partner:
            scores.append(self.score_partners(candidates, head_indices, ngram_scores))
        return scores


def _compute_distances(mask: Tensor, origins: Tensor) -> Tensor:
    return torch.arange(mask.shape[1], device=mask.device) - origins[:, None]
