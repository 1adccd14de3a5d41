"""Recipes: every setting of a training run, in a TOML file."""

import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.settings import build_settings, require_positive

_SHIPPED_DIRECTORY = Path(__file__).parent / "recipes"


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingSettings:
    """A recipe's `[PART.training]` table. docs/training.md describes each field."""

    seed: int
    batch_size: int
    """Documents per step, over all workers."""
    micro_batch_size: int
    """The maximum number of documents in one forward pass."""
    epochs: float
    """Passes over the data, unless `steps` is set."""
    steps: int | None = None
    schedule: Literal["linear", "inverse_sqrt"]
    warmup_steps: int
    learning_rate: float
    """The peak learning rate of new layers."""
    encoder_learning_rate: float
    """The peak learning rate of pretrained layers."""
    max_gradient_norm: float
    mixed_precision: bool
    checkpoint_every: int
    validate_every: int
    validate_after: int
    validation_documents: int
    keep_best: int

    def __post_init__(self) -> None:
        require_positive(self, "batch_size", "micro_batch_size", "epochs", "steps")
        require_positive(self, "checkpoint_every", "validate_every", "keep_best")
        require_positive(self, "validation_documents", "max_gradient_norm")

    def compute_total_steps(self, document_count: int) -> int:
        """Return the length of a run on `document_count` training documents."""
        return self.steps or math.ceil(self.epochs * document_count / self.batch_size)

    def get_lr_multiplier(self, step: int, total_steps: int) -> float:
        """Return the fraction of the peak learning rate at `step`, from 1 to `total_steps`."""
        if self.schedule == "inverse_sqrt":
            warmup = max(self.warmup_steps, 1)
            return min(math.sqrt(warmup / step), step / warmup)
        warmup = max(min(self.warmup_steps, total_steps // 10), 1)
        return min(step / warmup, (total_steps - step + 1) / (total_steps - warmup + 1))


def load_recipe(name: str) -> dict[str, Any]:
    """Return the tables of the recipe `name`, by component.

    `name` is a shipped recipe, or a TOML file that overrides settings of the one it `extends`.
    """
    shipped = {path.stem: str(path) for path in _SHIPPED_DIRECTORY.glob("*.toml")}
    try:
        source = storage.read_bytes(shipped.get(name) or storage.resolve_uri(name))
        recipe = tomllib.loads(source.decode("utf-8-sig"))
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(
            f"There is no recipe {name}. Specify {', '.join(sorted(shipped))} or a TOML file."
        ) from None
    except ValueError as error:
        raise InputError(f"The recipe {name} is not valid TOML: {error}.") from None
    if name == "default":
        return recipe
    parent = recipe.pop("extends", "default")
    if parent not in shipped:
        raise InputError(f"A recipe extends one of {', '.join(sorted(shipped))}, not {parent!r}.")
    merged = load_recipe(parent)
    for component, tables in recipe.items():
        for table, values in tables.items() if isinstance(tables, dict) else [("", tables)]:
            if table not in merged.get(component, {}) or not isinstance(values, dict):
                known = ", ".join(
                    f"[{outer}.{inner}]" for outer in merged for inner in merged[outer]
                )
                raise InputError(
                    f"The recipe {name} sets {component}.{table}. Its tables are {known}."
                )
            settings = merged[component][table]
            if table == "training":
                build_settings(TrainingSettings, settings | values)
            elif unknown := settings and values.keys() - settings.keys():
                raise InputError(
                    f"There is no setting {min(unknown)}. The settings are {', '.join(settings)}."
                )
            settings |= values
    return merged
