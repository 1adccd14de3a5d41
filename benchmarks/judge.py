"""Textual entailment, as predicted by an NLI model."""

from functools import cache
from typing import Any

import torch

from summarizer.runtime.pretrained import import_transformers

NLI_MODEL = "facebook/bart-large-mnli"


@cache
def _load_model() -> tuple[Any, Any]:
    transformers = import_transformers()
    model_class = transformers.AutoModelForSequenceClassification
    model = model_class.from_pretrained(NLI_MODEL, dtype=torch.bfloat16)
    return transformers.AutoTokenizer.from_pretrained(NLI_MODEL), model


@cache
@torch.inference_mode()
def is_entailed(premise: str, hypothesis: str) -> bool:
    """Return whether entailment is the most probable label for `premise` and `hypothesis`."""
    tokenizer, model = _load_model()
    inputs = tokenizer(premise, hypothesis, truncation="only_first", return_tensors="pt")
    return int(model(**inputs).logits.argmax()) == model.config.label2id["entailment"]
