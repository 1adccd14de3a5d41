"""The settings of the fact model, as stored in recipes and bundles."""

from dataclasses import dataclass
from typing import Any, Literal

from summarizer.errors import InputError
from summarizer.settings import build_settings, require_positive


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSettings:
    """The architecture of the fact model. Field names are recipe keys."""

    base: str
    """A name on the Hugging Face hub, or a directory."""
    layers: int
    """The number of base model layers to use, from the bottom. 0 disables the encoder."""
    frozen_layers: int
    """The number of those layers to freeze. A frozen layer costs a third as much in training."""
    classifier: Literal["d+f", "s+f", "d+s+f"]
    """The [CLS] vectors that the classifier concatenates: document, sentence, fact."""
    window_tokens: int
    """Words attend to one another within a window."""
    section_tokens: int
    """Facts and sentences attend to one another within a section."""
    whole_document: bool
    """If false, only the sentences that fit in the first section are encoded."""
    word_head_width: int
    """0 disables the word head and the word features."""
    train_embeddings: bool
    dropout: float
    keep_parser: bool
    """Summarize with the parser that prepared the training data, not the builtin splitter."""

    def __post_init__(self) -> None:
        require_positive(self, "window_tokens", "section_tokens")
        if self.layers < 0 or not (self.layers or self.word_head_width):
            raise InputError("layers must be above 0, or be 0 in a model that has the word head.")
        if self.layers and not 0 <= self.frozen_layers < self.layers:
            raise InputError(
                f"frozen_layers must be from 0 to {self.layers - 1}: one less than layers."
            )


@dataclass(frozen=True, slots=True, kw_only=True)
class SelectionSettings:
    """How facts are selected from their scores. Field names are recipe keys."""

    rule: Literal["expected_overlap", "top_facts"]
    top_facts: int
    """The number of facts that the rule `top_facts` selects."""
    pair_weight: float
    """The weight of a bigram shared with the reference, relative to a unigram."""
    fact_weight: float
    """The gain per word of a fact whose predicted probability is 1."""
    tail_words: float
    """The extra cost, in words, of including an optional clause."""
    length_factor: float
    """Scales the length that the model chooses: larger values give longer summaries."""


def read_settings(recipe: dict[str, Any]) -> tuple[ModelSettings, SelectionSettings]:
    """Validate and return the `model` and `selection` tables of `recipe`."""
    model = build_settings(ModelSettings, recipe.get("model", {}))
    selection = build_settings(SelectionSettings, recipe.get("selection", {}))
    if selection.rule == "expected_overlap" and not model.word_head_width:
        raise InputError("The rule expected_overlap needs the word head. Set word_head_width.")
    return model, selection
