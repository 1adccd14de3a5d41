import pickle
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import pytest

from summarizer import InputError, Summarizer
from summarizer.api import create_summarizer_factory
from summarizer.models.bundle import Bundle
from summarizer.models.registry import ModelConfig
from summarizer.runtime.engine import resolve_precision
from tests.samples import EXAMPLE_TEXTS


def get_fingerprint(name="facts", *, gpu=False, **options):
    return ModelConfig.from_name_or_path(name, **options).get_fingerprint(gpu=gpu)


def test_fingerprint_holds_the_resolved_precision():
    assert get_fingerprint() == get_fingerprint(precision=resolve_precision("auto", gpu=False))
    assert get_fingerprint(gpu=True)["precision"] == "bf16"
    assert get_fingerprint(precision="int8") != get_fingerprint(precision="fp32")


def test_fingerprint_distinguishes_the_splitter_precision(monkeypatch):
    simd = {"SIMD Extensions": {"found": ["X86_V3"]}}
    monkeypatch.setattr("numpy.show_config", lambda mode: simd)
    assert get_fingerprint(gpu=True) != get_fingerprint(gpu=True, precision="bf16")
    simd["SIMD Extensions"] = {}
    assert get_fingerprint(gpu=True) == get_fingerprint(gpu=True, precision="bf16")


def test_fingerprint_holds_the_rules_version(monkeypatch):
    before = get_fingerprint()
    monkeypatch.setattr("summarizer.models.registry.RULES_VERSION", before["rules_version"] + 1)
    assert get_fingerprint() != before


def test_fingerprint_distinguishes_the_models():
    assert len({get_fingerprint(name)["model"] for name in ("facts", "fusion", "lead")}) == 3
    assert get_fingerprint("lead")["model"].startswith("lead-")
    assert get_fingerprint("lead", gpu=True) == get_fingerprint("lead")


def test_fingerprint_does_not_depend_on_the_bundle_location(tmp_path):
    Bundle.load("fusion").save(str(tmp_path))
    assert get_fingerprint(tmp_path) == get_fingerprint("fusion")


@pytest.mark.parametrize("key", ["base_sha256", "base_config_sha256", "base_tokenizer_sha256"])
def test_component_fingerprint_covers_each_base_file(key):
    component = Bundle.load("facts").get_component("facts")
    changed = replace(component, metadata=deepcopy(component.metadata) | {key: "0" * 64})
    assert changed.fingerprint != component.fingerprint


def test_wrong_base_is_refused_with_a_warm_cache(model, tiny_base):
    with pytest.raises(InputError, match="is not the base model"):
        Summarizer.load(base=tiny_base)


def test_factory_gives_the_same_summary_after_pickling(model):
    factory = create_summarizer_factory(ModelConfig.from_name_or_path("facts"))
    restored = pickle.loads(pickle.dumps(factory)).create(1)
    assert restored.summarize(EXAMPLE_TEXTS[0]) == model.summarize(EXAMPLE_TEXTS[0])


def test_cached_facts_model_imports_neither_torch_nor_the_hub_client(model):
    script = (
        "import sys, summarizer\n"
        "summarizer.Summarizer.load().summarize('The mill closed.')\n"
        "print(sorted({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
