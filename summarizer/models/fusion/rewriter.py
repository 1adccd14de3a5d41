"""Greedy decoding of rewrite requests, batched across documents, with a key-value cache."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from summarizer.batching import round_up
from summarizer.models.fusion.lattice import TokenLattice
from summarizer.models.fusion.requests import Rewrite, RewriteRequest
from summarizer.models.fusion.settings import DecodingSettings, RewriterSettings
from summarizer.models.fusion.tokenizing import LineTokenizer, pad_sequences

_BATCH_SIZE_BY_DEVICE = {"cpu": 48, "cuda": 1024}
_BATCH_SIZE_MULTIPLE = 8


@dataclass(slots=True)
class _Hypothesis:
    input_ids: list[int]
    lattice: TokenLattice | None
    """None for unconstrained decoding."""
    text: str | None = None
    """The result of unconstrained decoding, once it has finished."""
    tokens: list[int] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return self.lattice.is_decided if self.lattice else self.text is not None


@dataclass(frozen=True, slots=True)
class Rewriter:
    """Rewrites each group of sentences as one line."""

    model: Any
    """A transformers seq2seq model."""
    tokenizer: LineTokenizer
    settings: RewriterSettings
    decoding: DecodingSettings

    def __call__(self, requests: Sequence[RewriteRequest]) -> list[Rewrite]:
        """Return a rewrite for each of `requests`, decoding up to `max_line_tokens` tokens."""
        lines = [
            _Hypothesis(
                self.tokenizer.encode_source(request.graph.document, request.sentences),
                None if self.decoding.free else TokenLattice(request, self.tokenizer),
            )
            for request in requests
        ]
        pending = sorted(
            (line for line in lines if not line.is_finished), key=lambda line: len(line.input_ids)
        )
        batch_count = -(-len(pending) // _BATCH_SIZE_BY_DEVICE[self.model.device.type])
        for batch in np.array_split(range(len(pending)), batch_count) if batch_count else []:
            self._decode_batch([pending[index] for index in batch])
        return [line.lattice.variant if line.lattice else line.text for line in lines]

    @torch.inference_mode()
    def _decode_batch(self, lines: list[_Hypothesis]) -> None:
        """Unlike transformers' `generate`, this removes finished sequences from the batch."""
        config, device = self.model.config, self.model.device
        tables = pad_sequences([line.input_ids for line in lines], 0)
        ids, mask = (torch.from_numpy(table).to(device) for table in tables)
        encoded = self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        # BART starts every sequence with a special token, which is not in the lattice.
        prefix_ids = [] if self.decoding.free else self.tokenizer.prefix_ids
        tokens, cache = [[config.decoder_start_token_id, *prefix_ids]] * len(lines), None
        for _ in range(self.settings.max_line_tokens):
            step = self.model.get_decoder()(
                input_ids=torch.tensor(tokens, device=device),
                encoder_hidden_states=encoded,
                encoder_attention_mask=mask,
                cache=cache,
                use_cache=True,
            )
            cache = step.cache
            next_tokens = self._select_tokens(lines, step.last_hidden_state[:, -1])
            for line, token in zip(lines, next_tokens, strict=True):
                if not line.is_finished:
                    self._append_token(line, token)
            if not (active_count := sum(not line.is_finished for line in lines)):
                return
            # Shrink in steps: it copies the cache, and a CPU compiles a kernel per new shape.
            indices = sorted(range(len(lines)), key=lambda index: lines[index].is_finished)
            if (active_count := round_up(active_count, _BATCH_SIZE_MULTIPLE)) < len(lines):
                retained = torch.tensor(indices[:active_count], device=device)
                cache.batch_select_indices(retained)
                encoded, mask = encoded[retained], mask[retained]
                lines = [lines[index] for index in indices[:active_count]]
                next_tokens = [next_tokens[index] for index in indices[:active_count]]
            tokens = [[token] for token in next_tokens]

    def _append_token(self, line: _Hypothesis, token: int) -> None:
        if line.lattice:
            line.lattice.advance(token)
        elif token == self.model.config.eos_token_id:
            line.text = self.tokenizer.decode(line.tokens)
        else:
            line.tokens.append(token)

    def _select_tokens(self, lines: list[_Hypothesis], states: Tensor) -> list[int]:
        """Return each line's next token. With a lattice, only the allowed tokens are scored."""
        head, config = self.model.get_output_embeddings().weight, self.model.config
        if self.decoding.free:
            return (states @ head.T).argmax(dim=1).tolist()
        candidates = [
            (index, token, self.decoding.get_bonus(move))
            for index, line in enumerate(lines)
            if line.lattice and not line.is_finished
            for token, move in line.lattice.get_allowed_tokens().items()
        ]
        indices, tokens, bonuses = map(list, zip(*candidates, strict=True))
        scale = states.shape[1] ** -0.5 if getattr(config, "scale_decoder_outputs", False) else 1
        logits = ((states[indices].float() * head[tokens].float()).sum(dim=1) * scale).tolist()
        best = [(-np.inf, 0)] * len(lines)
        for index, token, logit, bonus in zip(indices, tokens, logits, bonuses, strict=True):
            best[index] = max(best[index], (logit + bonus, token))
        return [token for _, token in best]
