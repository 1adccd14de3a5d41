"""Loading a bundle's weights into a network that already holds other trained weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from summarizer.runtime.network import Network


def copy_base_weights(network: Network) -> dict[str, Tensor]:
    """Return the tensors of a new `network` from which a bundle stores only the difference."""
    saved = network.get_saved_parameters()
    return {
        name: value.detach().clone()
        for name, value in network.get_pretrained_parameters().items()
        if name in saved
    }


@torch.no_grad()
def reset_to_base(network: Network, base_weights: dict[str, Tensor]) -> None:
    """Undo the training of the pretrained parameters of `network`, as `load_weights` requires."""
    saved = network.get_saved_parameters()
    for name in network.get_pretrained_parameters().keys() & saved.keys():
        saved[name].copy_(base_weights.get(name, torch.zeros(())))


@contextmanager
def use_serialized_weights(
    network: Network, base_weights: dict[str, Tensor], weights: bytes
) -> Iterator[None]:
    """Give `network` the serialized `weights` for the duration, then restore it exactly."""
    parameters = network.get_saved_parameters()
    backup = {name: value.detach().to("cpu", copy=True) for name, value in parameters.items()}
    try:
        reset_to_base(network, base_weights)
        network.load_weights(weights)
        yield
    finally:
        for name, value in backup.items():
            parameters[name].detach().copy_(value)
