"""A BERT-like transformers encoder with the hierarchical attention mask."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, scaled_dot_product_attention

from summarizer.errors import InputError
from summarizer.models.facts.sections import Level
from summarizer.models.facts.settings import ModelSettings
from summarizer.runtime.pretrained import import_transformers


def load_encoder(directory: Path, settings: ModelSettings) -> Any:
    """Load the pretrained model in `directory`, truncated to `settings.layers` layers."""
    model = import_transformers().AutoModel.from_pretrained(directory, dtype=torch.float32)
    names = {name for name, _ in model.named_modules()}
    if not {"embeddings.token_type_embeddings", "encoder.layer.0.attention.self.query"} <= names:
        raise InputError(
            f"{settings.base} is a {model.config.model_type} model, which is not BERT-like. "
            "Use a BERT, RoBERTa or ELECTRA model."
        )
    if settings.layers > len(model.encoder.layer):
        raise InputError(f"{settings.base} has only {len(model.encoder.layer)} layers. Set layers.")
    if settings.window_tokens + _get_position_offset(model) > model.config.max_position_embeddings:
        raise InputError(
            f"window_tokens={settings.window_tokens} exceeds the maximum sequence length of "
            f"{settings.base}."
        )
    del model.encoder.layer[settings.layers :]
    return model


def _get_position_offset(model: Any) -> int:
    """RoBERTa's position ids start after its padding index."""
    return getattr(model.embeddings, "padding_idx", -1) + 1


class HierarchicalEncoder(nn.Module):
    """Runs the layers of the transformers `model` with sparse attention, as `settings` specify."""

    def __init__(self, model: Any, settings: ModelSettings) -> None:
        super().__init__()
        self.embeddings, self.layers = model.embeddings, model.encoder.layer
        self.widen = getattr(model, "embeddings_project", nn.Identity())
        self.embeddings.requires_grad_(settings.train_embeddings)
        self.widen.requires_grad_(settings.train_embeddings)
        self.layers[: settings.frozen_layers].requires_grad_(False)
        self._frozen_layers = settings.frozen_layers
        self.width: int = model.config.hidden_size
        self._head_count: int = model.config.num_attention_heads
        self._segment_count: int = model.config.type_vocab_size
        self._position_offset, self._dropout = _get_position_offset(model), settings.dropout
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings.dropout

    def forward(self, inputs: dict[str, Tensor], offsets: Tensor) -> Tensor:
        """Return (tokens, width) states. Only those at `inputs["output_indices"]` are valid.

        Args:
            inputs: from `build_network_inputs`.
            offsets: (tokens, width), added to the input of the first trainable layer.
        """
        # Segments alternate by level: document 0, sentence 1, fact 0, words 1.
        segments = (Level.DOCUMENT.value - inputs["levels"]) % min(self._segment_count, 2)
        embedded = self.embeddings(
            input_ids=inputs["input_ids"][None],
            token_type_ids=segments[None],
            position_ids=inputs["positions"][None] + self._position_offset,
        )
        states = self.widen(embedded[0])
        if torch.is_autocast_enabled(states.device.type):
            # An fp32 residual stream would be cast again for every matrix product.
            states = states.to(torch.get_autocast_dtype(states.device.type))
        windows, sections = inputs["window_token_indices"], inputs["section_token_indices"]
        cls_tokens = inputs["cls_token_indices"]
        # As biases, the masks are converted once and not in every layer.
        window_bias = _convert_mask_to_bias(inputs["window_mask"], states)[:, None, None]
        cls_bias = _convert_mask_to_bias(inputs["cls_attention_mask"], states)[:, None]
        for layer_index, layer in enumerate(self.layers):
            if layer_index == self._frozen_layers:
                states = states + offsets.to(states.dtype)
            attention = layer.attention.self
            projected = attention.query(states), attention.key(states), attention.value(states)
            attended = torch.cat(
                [
                    self._compute_attention(*projected, windows, windows, window_bias),
                    self._compute_attention(*projected, cls_tokens, sections, cls_bias),
                ]
            )
            gather_indices = inputs["attention_gather_indices"]
            if layer is self.layers[-1]:
                gather_indices = gather_indices.index_select(0, inputs["output_indices"])
                states = states.index_select(0, inputs["output_indices"])
            states = layer.attention.output(attended.index_select(0, gather_indices), states)
            states = layer.output(layer.intermediate(states), states)
        return states.index_select(0, inputs["output_gather_indices"])

    def _compute_attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        query_indices: Tensor,
        key_indices: Tensor,
        bias: Tensor,
    ) -> Tensor:
        """Attend from the tokens `query_indices` (groups, n) to `key_indices` (groups, m).

        Returns:
            (groups * n, width).
        """
        query, key, value = (
            states.index_select(0, indices.flatten()).view(*indices.shape, self.width)
            for states, indices in (
                (query, query_indices),
                (key, key_indices),
                (value, key_indices),
            )
        )
        if torch.onnx.is_in_onnx_export():
            bias, heads = bias.expand(-1, -1, query_indices.shape[1], -1), self._head_count
            attended, *_ = torch.onnx.ops.attention(
                query, key, value, bias, q_num_heads=heads, kv_num_heads=heads
            )
            return attended.reshape(-1, self.width)
        query, key, value = (
            states.unflatten(2, (self._head_count, -1)).transpose(1, 2)
            for states in (query, key, value)
        )
        rate = self._dropout if self.training else 0.0
        if query.is_cuda:
            attended = scaled_dot_product_attention(query, key, value, bias, rate)
        else:  # In bf16 the fused CPU kernel is slower than all the rest of a training step.
            weights = (query * query.shape[-1] ** -0.5 @ key.mT).add_(bias).softmax(dim=-1)
            attended = dropout(weights, rate, self.training) @ value
        return attended.transpose(1, 2).reshape(-1, self.width)


def _convert_mask_to_bias(mask: Tensor, states: Tensor) -> Tensor:
    # Not -inf: padding tokens attend to nothing, so their softmax would be NaN.
    return torch.where(mask, 0.0, -1e4).to(states.dtype)
