"""docs/api.md documents every parameter and field of the public Python API."""

import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_type_hints

import pytest

import summarizer
from ray_jobs import summarize_dataset
from ray_jobs.startup import start_ray
from summarizer.options import SummaryKeywords
from summarizer.training.loop import train
from summarizer.training.plan import plan_training

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
SECTIONS = dict(re.findall(r"^##+ `([\w.]+)`\n(.*?)(?=^##|\Z)", PAGE, re.M | re.S))
PUBLIC_OBJECTS = [
    *(getattr(summarizer, name) for name in summarizer.__all__),
    *(
        function
        for name, function in inspect.getmembers(summarizer.Summarizer, inspect.isfunction)
        if not name.startswith("_")
    ),
    summarize_dataset,
    start_ray,
    plan_training,
    train,
]


@pytest.mark.parametrize("public_object", PUBLIC_OBJECTS, ids=lambda value: value.__qualname__)
def test_section_lists_exactly_the_parameters(public_object):
    documented = re.findall(r"^\| `(\w+)` \|", SECTIONS[public_object.__qualname__], re.M)
    expected = []
    if is_dataclass(public_object) or inspect.isfunction(public_object):
        expected = [name for name in inspect.signature(public_object).parameters if name != "self"]
    if "options" in expected:  # The section of `summarize` lists them for every function.
        expected.remove("options")
        if public_object is summarizer.Summarizer.summarize:
            expected += get_type_hints(SummaryKeywords)
    assert sorted(documented) == sorted(expected)
