"""Checks that `EXPORT_VERSION` changes whenever a cached ONNX export would become stale.

`exports.json` records the inputs, outputs and quantization of each exported network, with fixed
weights. Unlike a hash of the graph, this does not depend on the exporter's version.

After incrementing `EXPORT_VERSION`, run `python -m tests.runtime.test_export` to record it again.
"""

import json
import sys
import tempfile
from pathlib import Path
from zlib import crc32

import numpy as np
import onnx
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, processors

from summarizer.models.facts.model import FactModel
from summarizer.models.facts.settings import ModelSettings
from summarizer.models.fusion.model import GroupModel
from summarizer.models.fusion.settings import GroupingSettings, GroupsRecipe, PointerSettings
from summarizer.runtime.engine import OnnxEngine
from summarizer.runtime.export import export_onnx, quantize_onnx
from summarizer.runtime.factories import EXPORT_VERSION
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.text.segmentation.neural_splitter import SplitterSettings
from summarizer.text.segmentation.tagger import Tagger

SIGNATURES_PATH = Path(__file__).with_name("exports.json")
NETWORK_NAMES = ("splitter", "facts", "groups")
REMEDY = "Increment EXPORT_VERSION, then run `python -m tests.runtime.test_export`."


def build_network(name, directory):
    if name == "splitter":
        return Tagger(
            SplitterSettings(
                embedding_width=8, width=8, layers=2, standalone_chance=0.5, fragment_chance=0.5
            )
        )
    tokens = ["[UNK]", "[CLS]", "[SEP]", " The", " ferry", " left", " late"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(directory / "tokenizer.json"))
    config = transformers.BertConfig(
        vocab_size=len(tokens), hidden_size=16, num_hidden_layers=2, num_attention_heads=2,
        intermediate_size=32,
    )  # fmt: skip
    transformers.BertModel(config).save_pretrained(directory)
    base = PretrainedResolver().resolve(str(directory))
    settings = ModelSettings(
        base=str(directory), layers=2, frozen_layers=1, classifier="d+s+f", window_tokens=24,
        section_tokens=128, whole_document=True, word_head_width=8, train_embeddings=False,
        dropout=0.0, keep_parser=False,
    )  # fmt: skip
    if name == "facts":
        return FactModel(base, settings)
    pointer = PointerSettings(
        width=8, train_encoder=False, loss="kl", later_target=0.5, partner_head=True
    )
    grouping = GroupingSettings(
        member_threshold=0.5, stop_threshold=0.5, max_groups=1, density_weight=0.0
    )
    return GroupModel(base, GroupsRecipe(settings, pointer, grouping))


@torch.no_grad()
def compute_signature(network):
    for name, parameter in network.named_parameters():
        # RandomState's stream is the same in every numpy release.
        values = np.random.RandomState(crc32(name.encode())).uniform(-0.5, 0.5, parameter.shape)
        parameter.copy_(torch.from_numpy(values))
    serialized = export_onnx(network, "fp32")
    model, quantized = map(onnx.load_from_string, (serialized, quantize_onnx(serialized)))
    int8_weights = [
        onnx.numpy_helper.to_array(tensor)
        for tensor in quantized.graph.initializer
        if tensor.data_type == onnx.TensorProto.INT8 and tensor.name.endswith("_quantized")
    ]
    outputs = OnnxEngine(serialized, 1)(network.build_sample_inputs()[0])
    return {
        "structure": {
            "inputs": " ".join(sorted(entry.name for entry in model.graph.input)),
            "output_shapes": [str(output.shape) for output in outputs],
            "int8_weight_count": sum(weights.size for weights in int8_weights),
            "int8_absolute_sum": sum(
                int(abs(weights.astype(int)).sum()) for weights in int8_weights
            ),
        },
        "output_means": [
            round(float(chunk.mean()), 6)
            for output in outputs
            for chunk in np.array_split(output.ravel(), 11)
        ],
    }


def test_signatures_are_recorded_for_the_current_version():
    assert json.loads(SIGNATURES_PATH.read_text())["version"] == EXPORT_VERSION, REMEDY


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_export_matches_its_recorded_signature(name, tmp_path):
    expected = json.loads(SIGNATURES_PATH.read_text())[name]
    actual = compute_signature(build_network(name, tmp_path))
    assert actual["structure"] == expected["structure"], REMEDY
    assert actual["output_means"] == pytest.approx(expected["output_means"], abs=2e-5), REMEDY


def record_signatures():
    if json.loads(SIGNATURES_PATH.read_text())["version"] >= EXPORT_VERSION:
        sys.exit(f"EXPORT_VERSION={EXPORT_VERSION} is already recorded. Increment it first.")
    signatures = {"version": EXPORT_VERSION}
    with tempfile.TemporaryDirectory() as directory:
        for name in NETWORK_NAMES:
            signatures[name] = compute_signature(build_network(name, Path(directory)))
    SIGNATURES_PATH.write_text(f"{json.dumps(signatures, indent=2)}\n")


if __name__ == "__main__":
    record_signatures()
