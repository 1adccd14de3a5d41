"""The settings of the fusion model's two components, as stored in recipes and bundles."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from summarizer.errors import InputError
from summarizer.models.facts.settings import ModelSettings
from summarizer.settings import build_settings, require_positive

type Move = Literal["copy", "skip", "end", "name"]
"""The type of a transition in constrained decoding."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PointerSettings:
    """The architecture and loss of the pointer network. Field names are recipe keys."""

    width: int
    """The size of the sentence vectors and of the decoder state."""
    train_encoder: bool
    loss: Literal["squared_error", "cross_entropy", "kl"]
    later_target: float
    """The target score of a later group's head sentence. That of the current group's is 2."""
    partner_head: bool
    """Score a group's other sentences given its head. The paper scores them all at once."""

    def __post_init__(self) -> None:
        require_positive(self, "width")
        if self.width % 2:
            raise InputError(f"The setting width must be even, not {self.width}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupingSettings:
    """How groups are selected from the pointer's scores. Field names are recipe keys."""

    member_threshold: float
    """A sentence that scores above this joins the head sentence's group."""
    stop_threshold: float
    """The summary ends when the stop candidate scores above this."""
    max_groups: int
    """Applies when there is no length limit."""
    density_weight: float
    """The exponent of the new n-gram gain per word, which offsets the labels' length bias."""

    def __post_init__(self) -> None:
        require_positive(self, "max_groups")


@dataclass(frozen=True, slots=True)
class GroupsRecipe:
    """The validated tables of the `groups` component's recipe."""

    encoder: ModelSettings
    pointer: PointerSettings
    grouping: GroupingSettings

    @classmethod
    def from_recipe(cls, recipe: dict[str, Any]) -> Self:
        return cls(
            build_settings(ModelSettings, recipe.get("encoder", {})),
            build_settings(PointerSettings, recipe.get("model", {})),
            build_settings(GroupingSettings, recipe.get("selection", {})),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class RewriterSettings:
    """The architecture of the rewriter. Field names are recipe keys."""

    base: str
    """A transformers seq2seq model: a name on the Hugging Face hub, or a directory."""
    prefix: str
    """Prepended to each input."""
    adapter_rank: int
    """The LoRA rank. 0 fine-tunes the base model's weights, except the embeddings."""
    frozen_layers: int
    """The number of encoder layers to freeze, from the bottom."""
    max_source_tokens: int
    max_line_tokens: int
    max_new_words: int
    """Train only on reference sentences with at most this many words that their group lacks."""

    def __post_init__(self) -> None:
        require_positive(self, "max_source_tokens", "max_line_tokens")
        if min(self.adapter_rank, self.frozen_layers, self.max_new_words) < 0:
            raise InputError("adapter_rank, frozen_layers and max_new_words cannot be below 0.")


@dataclass(frozen=True, slots=True, kw_only=True)
class DecodingSettings:
    """How the rewriter decodes. Field names are recipe keys."""

    free: bool
    """Decode without constraints, as the paper does."""
    skip_bonus: float
    """Added to the logit of a token that skips a segment."""
    end_bonus: float
    """Likewise for a period that drops a final segment."""
    name_bonus: float
    """Likewise for a token that keeps the description or the age after a person's name."""

    def get_bonus(self, move: Move) -> float:
        """Return the logit bias of a token whose transition is `move`."""
        return 0.0 if move == "copy" else getattr(self, f"{move}_bonus")


def read_rewriter_settings(recipe: dict[str, Any]) -> tuple[RewriterSettings, DecodingSettings]:
    """Validate and return the `model` and `selection` tables of `recipe`."""
    return (
        build_settings(RewriterSettings, recipe.get("model", {})),
        build_settings(DecodingSettings, recipe.get("selection", {})),
    )
