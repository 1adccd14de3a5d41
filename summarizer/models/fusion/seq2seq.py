"""The rewriter's network: any transformers seq2seq model, with a low-rank adapter."""

import re
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from summarizer.batching import round_up
from summarizer.errors import InputError
from summarizer.models.fusion.settings import RewriterSettings
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedModel, import_transformers

IGNORE_INDEX = -100
_CPU_CHUNK_SIZE = 8


class RewriterModel(Network):
    """The seq2seq model `base`, with the trainable parameters that `settings` specify."""

    min_quantized_size = 4096

    def __init__(self, base: PretrainedModel, settings: RewriterSettings) -> None:
        super().__init__()
        transformers = import_transformers()
        config = transformers.AutoConfig.from_pretrained(base.directory)
        if not config.is_encoder_decoder:
            raise InputError(
                f"{settings.base} is a {config.model_type} model, which has no encoder and "
                "decoder. Use a seq2seq model, such as T5 or BART."
            )
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            base.directory, dtype=torch.float32, attn_implementation="eager"
        )
        target_modules = [
            name
            for name, module in self.model.named_modules()
            if isinstance(module, nn.Linear)
            and module is not self.model.get_output_embeddings()
            and not _is_frozen(name, settings.frozen_layers)
        ]
        self.model.requires_grad_(False)
        self._has_adapter = bool(settings.adapter_rank)
        if self._has_adapter:
            from peft import LoraConfig, get_peft_model

            rank = settings.adapter_rank
            adapter = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=target_modules)
            self.model = get_peft_model(self.model, adapter)
        else:
            for name in target_modules:
                self.model.get_submodule(name).requires_grad_()

    def train(self, mode: bool = True) -> Self:
        """Keep dropout off with an adapter, which cannot overfit in an epoch or two.

        On a CPU, dropout takes a third of the time.
        """
        super().train(mode and not self._has_adapter)
        return self

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Return the cross-entropy of each sequence in `inputs["labels"]`, summed over tokens.

        The examples are sorted by length. A CPU processes them in chunks, to reduce padding.
        """
        size = len(inputs["input_ids"]) if inputs["input_ids"].is_cuda else _CPU_CHUNK_SIZE
        chunks = (inputs[name].split(size) for name in ("input_ids", "attention_mask", "labels"))
        losses = []
        for input_ids, mask, labels in zip(*chunks, strict=True):
            width, labels = (
                _compute_padded_width(mask),
                labels[:, : _compute_padded_width(labels != IGNORE_INDEX)],
            )
            logits = self.model(
                input_ids=input_ids[:, :width],
                attention_mask=mask[:, :width],
                decoder_input_ids=self._shift_right(labels),
                use_cache=False,
            ).logits
            is_target = labels != IGNORE_INDEX
            token_losses = cross_entropy(
                logits[is_target].float(), labels[is_target], reduction="none"
            )
            losses.append(
                token_losses.new_zeros(len(labels)).index_add(
                    0, is_target.nonzero()[:, 0], token_losses
                )
            )
        return [torch.cat(losses)]

    def _shift_right(self, labels: Tensor) -> Tensor:
        start = self.model.config.decoder_start_token_id
        return nn.functional.pad(labels[:, :-1].clamp(min=0), (1, 0), value=start)

    def get_pretrained_parameters(self) -> dict[str, Tensor]:
        return {} if self._has_adapter else dict(self.named_parameters())

    def merge_adapter(self) -> Any:
        """Return the plain transformers model, with the adapter merged into its weights."""
        return (self.model.merge_and_unload() if self._has_adapter else self.model).eval()


def _is_frozen(name: str, layers: int) -> bool:
    match = re.search(r"(?:^|\.)encoder\.\w+\.(\d+)\.", name)
    return match is not None and int(match[1]) < layers


def _compute_padded_width(mask: Tensor) -> int:
    """Round up to 8, because in bf16 on a CPU torch compiles a kernel for every new shape."""
    return round_up(mask.sum(dim=1).max(), 8)
