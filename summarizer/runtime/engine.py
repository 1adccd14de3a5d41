"""The engine protocol and the ONNX Runtime engine. This module never imports torch."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from summarizer.errors import InputError

type Arrays = dict[str, NDArray]
type Precision = Literal["int8", "bf16", "fp32"]

PRECISIONS = ("auto", "int8", "bf16", "fp32")
# The instruction sets on which ONNX Runtime's integer matrix kernels are faster than fp32.
_FAST_INT8_EXTENSIONS = {"X86_V3", "ASIMD"}


class Engine(Protocol):
    """Runs inference for one network."""

    def __call__(self, inputs: Arrays, /) -> list[NDArray]:
        """Return the outputs of a forward pass over the named arrays `inputs`."""


def resolve_precision(requested: str, *, gpu: bool) -> Precision:
    """Validate `requested`, and resolve "auto" for a GPU if `gpu`, or else for this CPU."""
    match requested:
        case "auto" if gpu:
            return "bf16"
        case "auto":
            extensions = np.show_config(mode="dicts")["SIMD Extensions"]
            available = {*extensions.get("baseline", ()), *extensions.get("found", ())}
            return "int8" if available & _FAST_INT8_EXTENSIONS else "fp32"
        case "int8" if gpu:
            raise InputError("int8 runs on CPUs only. Choose bf16 or fp32, or use no GPU.")
        case "int8" | "bf16" | "fp32":
            return requested
    raise InputError(f"There is no precision {requested!r}. Choose from {', '.join(PRECISIONS)}.")


class OnnxEngine:
    """Runs an exported network on the CPU.

    Args:
        model: a serialized ONNX model.
        threads: the number of intra-op threads. None uses every core.
    """

    def __init__(self, model: bytes, threads: int | None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = 3
        # Input shapes differ for every document, so a memory pattern is never reused.
        options.enable_mem_pattern = False
        # The fused kernel is ten times slower than the two that it replaces.
        self._session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._input_names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, inputs: Arrays) -> list[NDArray]:
        return self._session.run(None, {name: inputs[name] for name in self._input_names})


@dataclass(frozen=True, slots=True)
class OnnxEngineFactory:
    """Creates an `OnnxEngine` from the serialized ONNX `model`."""

    model: bytes

    def create(self, threads: int | None) -> OnnxEngine:
        return OnnxEngine(self.model, threads)
