"""The base class of all networks, weight serialization, mixed precision and the torch engine."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from summarizer.errors import InputError
from summarizer.runtime.engine import Arrays, Precision


class Network(nn.Module):
    """A module that maps a dict of input tensors to a list of output tensors."""

    min_quantized_size = 20_000
    """Matrices with at least this many elements are serialized as int8."""
    _frozen_names: frozenset[str] = frozenset()

    def build_sample_inputs(self) -> tuple[Arrays, dict[str, list[str | None]]]:
        """Return inputs for tracing an export, and the names of their dynamic leading axes."""
        raise TypeError(f"{type(self).__name__} runs in torch, and cannot be exported.")

    def get_pretrained_parameters(self) -> dict[str, Tensor]:
        """Return the parameters that are initialized from the base model."""
        return {}

    def get_trainable_parameters(self) -> dict[str, Tensor]:
        """Return the parameters that require gradients."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def get_saved_parameters(self) -> dict[str, Tensor]:
        """Return the parameters that a bundle stores."""
        return {
            name: value
            for name, value in self.named_parameters()
            if value.requires_grad or name in self._frozen_names
        }

    def freeze(self) -> None:
        """Disable gradients. The parameters that were trainable are still saved."""
        self._frozen_names = frozenset(self.get_saved_parameters())
        self.requires_grad_(False)

    def serialize_weights(self, base: dict[str, Tensor]) -> bytes:
        """Return the saved parameters as safetensors, with large matrices quantized to int8.

        Args:
            base: the initial values of the pretrained parameters. These are stored as deltas,
                which are small and so have far less quantization error than the full matrices.
        """
        tensors = {}
        for name, value in self.get_saved_parameters().items():
            value = value.detach().cpu() - base.get(name, 0)
            if value.ndim == 2 and value.numel() >= self.min_quantized_size:
                scale = (value.abs().amax(dim=1, keepdim=True) / 127).clamp(min=1e-7).half()
                tensors[f"{name}.scale"] = scale
                value = (value / scale).round().clamp(-127, 127).to(torch.int8)
            tensors[name] = value.contiguous()
        return safetensors.torch.save(tensors)

    def matches_shapes(self, weights: bytes) -> bool:
        """Return whether the serialized `weights` have the saved parameters' names and shapes."""
        shapes = {name: value.shape for name, value in _deserialize_weights(weights).items()}
        return shapes == {name: value.shape for name, value in self.get_saved_parameters().items()}

    @torch.no_grad()
    def load_weights(self, weights: bytes) -> Self:
        """Load serialized `weights`. The pretrained parameters must have their initial values."""
        if not self.matches_shapes(weights):
            raise InputError(
                "The model bundle is damaged: its weights do not match the recipe in bundle.json. "
                "Copy or train it again."
            )
        base, parameters = self.get_pretrained_parameters(), self.get_saved_parameters()
        for name, value in _deserialize_weights(weights).items():
            parameters[name].copy_(value.to(parameters[name].device) + base.get(name, 0))
        return self


def _deserialize_weights(weights: bytes) -> dict[str, Tensor]:
    tensors = safetensors.torch.load(weights)
    return {
        name: value.float() * tensors.get(f"{name}.scale", 1)
        for name, value in tensors.items()
        if not name.endswith(".scale")
    }


def has_bf16(device: torch.device) -> bool:
    """Return whether `device` has native bf16 arithmetic. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def enable_mixed_precision(
    device: torch.device, enabled: bool = True
) -> AbstractContextManager[None]:
    """Return a bf16 autocast context, which is active if `enabled` and `device` supports it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bf16(device))


def to_tensors(arrays: Arrays, device: torch.device) -> dict[str, Tensor]:
    """Convert `arrays` to tensors on `device`."""
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def get_torch_device(gpu: bool, threads: int | None) -> torch.device:
    """Return the CUDA device if `gpu`, else the CPU, and set the process-wide `threads`."""
    if gpu and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU here. Run on CPUs instead (--gpus 0).")
    if threads:
        torch.set_num_threads(threads)
    return torch.device("cuda" if gpu else "cpu")


@dataclass(frozen=True, slots=True)
class TorchEngine:
    """Runs `network`, which must already be on `device`, in `precision`."""

    network: Network
    device: torch.device
    precision: Precision

    def __call__(self, inputs: Arrays) -> list[NDArray]:
        with torch.no_grad(), enable_mixed_precision(self.device, self.precision == "bf16"):
            outputs = self.network(to_tensors(inputs, self.device))
            return [output.float().cpu().numpy() for output in outputs]


@dataclass(frozen=True, slots=True)
class TorchEngineFactory:
    """Creates a `TorchEngine` for `network`, on the process's GPU if `gpu`."""

    network: Network
    gpu: bool
    precision: Precision

    def create(self, threads: int | None) -> TorchEngine:
        device = get_torch_device(self.gpu, threads)
        return TorchEngine(self.network.to(device).eval(), device, self.precision)
