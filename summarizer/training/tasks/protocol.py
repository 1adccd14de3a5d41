"""The interface between the training loop and a component's network."""

from typing import Any, Protocol

import numpy as np
from torch import Tensor

from summarizer.labels.prepared import Example
from summarizer.runtime.engine import Arrays, Engine
from summarizer.runtime.network import Network
from summarizer.runtime.pretrained import PretrainedResolver


class Task(Protocol):
    """A component's network, with its batching, loss and validation metrics."""

    network: Network
    metadata: dict[str, Any]
    """What a bundle must record to load the component, such as its base model's checksum."""

    def __init__(self, recipe: dict[str, Any], resolver: PretrainedResolver, /) -> None:
        """Build the network of `recipe`'s tables. `resolver` locates its base model."""

    def collate_batch(
        self, examples: list[Example], rng: np.random.Generator
    ) -> tuple[Arrays, Arrays]:
        """Return the network inputs and targets for `examples`. `rng` drives augmentation."""

    def compute_loss(self, outputs: list[Tensor], targets: dict[str, Tensor]) -> Tensor:
        """Return the loss of `outputs` against `targets`, summed over the batch's documents."""

    def compute_metrics(self, engine: Engine, example: Example) -> list[float]:
        """Return the statistics of one validation `example`. `engine` runs the network."""

    def aggregate_metrics(self, means: list[float]) -> dict[str, float]:
        """Return named metrics from the `means` of those statistics. `score` ranks checkpoints."""
