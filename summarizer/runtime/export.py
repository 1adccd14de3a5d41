"""Export of a torch network to ONNX, in fp32 or int8."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript.optimizer import optimize

from summarizer.runtime.engine import Precision
from summarizer.runtime.network import Network, to_tensors

_MAX_FOLDED_SIZE = 1 << 20


def export_onnx(network: Network, precision: Precision) -> bytes:
    """Return `network` as a serialized ONNX model, quantized unless `precision` is "fp32"."""
    arrays, axes = network.build_sample_inputs()
    shapes = {name: {axis: size for axis, size in enumerate(axes[name]) if size} for name in arrays}
    with _suppress_warnings():
        program = torch.onnx.export(
            network.eval(),
            kwargs={"inputs": to_tensors(arrays, torch.device("cpu"))},
            input_names=list(arrays),
            dynamic_shapes={"inputs": shapes},
            opset_version=23,  # The first opset with an Attention operator.
            verbose=False,
        )
        assert program is not None
        # An LSTM's weights are exported as slices, and only constants can be quantized.
        optimize(
            program.model, input_size_limit=_MAX_FOLDED_SIZE, output_size_limit=_MAX_FOLDED_SIZE
        )
    model = program.model_proto.SerializeToString()
    return model if precision == "fp32" else quantize_onnx(model)


def quantize_onnx(serialized_model: bytes) -> bytes:
    """Return the fp32 ONNX `serialized_model` with int8 MatMul and LSTM weights."""
    model = onnx.load_from_string(serialized_model)
    # The quantizer transposes weights, which then conflict with their recorded shapes.
    del model.graph.value_info[:]
    with _suppress_warnings(), tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model.onnx")
        # Seven-bit weights cannot saturate on processors without VNNI, so one export is valid on
        # every node of a heterogeneous cluster.
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul", "LSTM"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return path.read_bytes()


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    """Users cannot act on the warnings of the exporter and the quantizer."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
