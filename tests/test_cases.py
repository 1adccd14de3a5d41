"""The shared text cases. Their README defines each check."""

import json
import re
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import pytest

from summarizer import InputError
from tests.samples import assert_traceable

CASES = Path(__file__).parents[2] / "shared" / "cases"
LIMITS = [
    {},
    *({"facts": count} for count in range(1, 7)),
    *({"words": count} for count in (1, 5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 80, 200)),
]


def read_cases(name):
    path = CASES / f"{name}.jsonl"
    rows = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return [pytest.param(row, id=row["id"]) for row in rows] or [None]


def normalize_words(text):
    return f" {' '.join(re.findall(r'\w+', text.lower()))} "


def contains_words(summary, words):
    return normalize_words(words).strip() in normalize_words(summary)


def assert_segmentation(model, case):
    text, sentences = case["text"], model.split(case["text"])
    edges = [edge for s in sentences for edge in (s.start, s.end, *(f.end for f in s.facts))]
    for words in case.get("unbroken", []):
        start = text.index(words)
        assert not [edge for edge in edges if start < edge < start + len(words)], words
    for words in case.get("boundaries", []):
        assert text.index(words) in [sentence.start for sentence in sentences], words
    assert all(first.end <= second.start for first, second in pairwise(sentences))


def assert_case(model, case):
    text = case["text"]
    if case.get("rejected"):
        with pytest.raises(InputError):
            model.summarize(text)
        return
    assert_segmentation(model, case)
    default = model.summarize(text).text
    assert all(words in default for words in case.get("present", [])), default
    assert not any(words in default for words in case.get("absent", [])), default
    assert not case.get("whole") or default == text
    for limit in LIMITS if {"together", "speakers"} & case.keys() else [{}]:
        summary = model.summarize(text, **limit)
        assert summary.units
        for claim, context in case.get("together", []):
            if contains_words(summary.text, claim):
                assert contains_words(summary.text, context), (limit, summary.text)
        for words, speaker in case.get("speakers", []):
            if (position := summary.text.find(words)) >= 0:
                assert re.findall(r"(\w+):", summary.text[:position])[-1:] == [speaker]


@pytest.mark.parametrize("case", [*read_cases("texts"), *read_cases("meaning")])
def test_facts_satisfies_case(shared, model, case):
    assert_case(model, case)
    if not case.get("rejected"):
        assert_traceable(case["text"], list(map(asdict, model.summarize(case["text"]).units)))
