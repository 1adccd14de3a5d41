"""Picklable factories: the driver builds them, and each worker creates its models from them."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Protocol

from summarizer.runtime.cache import get_or_create_cached
from summarizer.runtime.engine import Engine, OnnxEngineFactory, Precision

if TYPE_CHECKING:
    from summarizer.runtime.network import Network

log = logging.getLogger(__name__)

EXPORT_VERSION = 1
"""Part of the cache key of every ONNX export.

Increment it when the inputs, the computation or the quantization of an exported network change.
tests/runtime/test_export.py fails until it is incremented.
"""


class Factory[T](Protocol):
    """A picklable object that creates a `T` without reading a bundle or contacting the hub."""

    def create(self, threads: int | None) -> T:
        """Create an instance that uses at most `threads` threads, or every core if None."""


class DevicePlacement(Protocol):
    """Determines which process runs a network on a GPU."""

    def wrap_factory(
        self, factory: Factory[Callable[[Any], Any]], /
    ) -> Factory[Callable[[Any], Any]]:
        """Return a factory whose product forwards each call to the product of `factory`.

        `factory.create` is called in a process that has a GPU.
        """


class LocalGpu:
    """The placement for a process that has a GPU itself."""

    def wrap_factory[T](self, factory: Factory[T]) -> Factory[T]:
        return factory


LOCAL_GPU = LocalGpu()


@dataclass(frozen=True, slots=True, kw_only=True)
class RuntimeOptions:
    """The resolved options for running a model."""

    bases: Sequence[str]
    """Directories to search for base models."""
    precision: Precision
    placement: DevicePlacement | None
    """None runs the networks on the worker's CPU."""
    guard: bool


class NetworkSource(Protocol):
    """A trained network that is loaded only on demand, because loading imports torch."""

    def get_cache_key(self) -> str:
        """Return a string that identifies the network's weights and settings."""

    def load_network(self) -> Network: ...


def create_engine_factory(
    name: str, source: NetworkSource, precision: Precision, placement: DevicePlacement | None
) -> Factory[Engine]:
    """Return a factory for a torch engine (GPU or bf16) or for an ONNX engine (otherwise).

    Args:
        name: the component's name, for log messages.
        source: the network. It is not loaded if its ONNX export is cached.
        precision: the resolved precision.
        placement: runs the engine on a GPU. None runs it on the worker's CPU.
    """
    if placement or precision == "bf16":
        from summarizer.runtime.network import TorchEngineFactory

        factory = TorchEngineFactory(source.load_network(), placement is not None, precision)
        return placement.wrap_factory(factory) if placement else factory
    key = f"onnx {EXPORT_VERSION} {version('onnxruntime')} {precision} {source.get_cache_key()}"
    return OnnxEngineFactory(
        get_or_create_cached(key, lambda: _export_network(name, source, precision))
    )


def _export_network(name: str, source: NetworkSource, precision: Precision) -> bytes:
    log.info("Exporting the %s network to ONNX. The result is cached on this machine.", name)
    from summarizer.runtime.export import export_onnx

    return export_onnx(source.load_network(), precision)
