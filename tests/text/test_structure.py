import textwrap
from pathlib import Path

import pytest

from summarizer.text.constraints.key_sections import find_key_sections
from summarizer.text.constraints.structure import detect_boilerplate

TEXTS = Path(__file__).parents[1] / "texts"
STORY = (
    "The Averby ferry sank in the harbour on Monday, and all nine people on board swam ashore. "
    "Divers will raise the wreck next week."
)


@pytest.mark.parametrize(
    "line",
    [
        "By Ada Vellacott, The Averby Post",
        "Harbour pilot Bruno Tesh (far left) watches the Averby ferry sink in the harbour.",
        "The Averby ferry, pictured last year, sank in the harbour with nine people on board.",
        "Click here to see the Averby ferry sink in the harbour.",
        "Read more: The Averby ferry has sunk in the harbour before.",
        "Carys Umber in Averby contributed to this report.",
        "Editor's note: Dov Harrowgate was a pilot of the Averby ferry.",
        "She had never seen a ferry sink in Averby harbour.",
        "It is expected to be the last Averby ferry to sink.",
        "It was the worst day in the history of the Averby ferry.",
    ],
)
def test_boilerplate_is_selected_last(model, line):
    text = f"{line}\n\n{STORY}"
    for cap in ({}, {"facts": 2}, {"words": 20}):
        assert model.summarize(text, **cap).units[0].spans[0].start > len(line)
    assert model.summarize(line).units


@pytest.mark.parametrize(
    "line",
    [
        "Few boats (below 5 per cent) were checked.",
        "More than forty boats were checked.",
        "The photographer won the right to film the wreck.",
        "Thanks to the divers, the wreck was raised.",
    ],
)
def test_statements_that_resemble_boilerplate_are_kept(model, line):
    assert not any(detect_boilerplate(model.splitter.split(f"{STORY} {line}")))


def test_a_pronoun_is_not_handed_past_a_caption_to_someone_else(model):
    text = "Dov Harrowgate steered the ferry. Bruno Tesh (left) was on deck. He was fined for it."
    for facts in (1, 2, 3):
        summary = model.summarize(text, facts=facts).text
        assert "fined" not in summary or "Tesh" in summary


def test_redundant_line_is_omitted(model):
    again = "All nine people on board the Averby ferry swam ashore when it sank on Monday."
    summary = model.summarize(f"{STORY} {again} The harbour will stay shut until Friday.", facts=3)
    assert summary.text.count("swam ashore") == 1


def test_news_has_no_key_sentences(model):
    assert find_key_sections(model.splitter.split(f"{STORY} We will raise it, Tesh said.")) == []


@pytest.mark.parametrize(
    ("name", "expected", "unexpected"),
    [
        ("report", ["31 percent", "should replace"], ["Prepared by", "requested by the board"]),
        ("email", ["will move", "must send"], ["Subject", "weekend", "confidential"]),
        ("transcript", ["payment", "will delay the launch"], ["recording", "Thanks"]),
        ("paper", ["wild bees", "yield"], ["twelfth century", "We thank", "Averby Press"]),
    ],
)
def test_text_that_is_not_news(model, name, expected, unexpected):
    text = (TEXTS / f"{name}.txt").read_text()
    summary = model.summarize(text).text
    assert [words for words in expected + unexpected if words in summary] == expected


@pytest.mark.parametrize("name", ["report", "paper"])
def test_wrapped_lines_are_no_headings(model, name):
    text = (TEXTS / f"{name}.txt").read_text()
    wrapped = "\r\n".join(part for line in text.split("\n") for part in textwrap.wrap(line) or [""])
    assert len(find_key_sections(model.splitter.split(wrapped))) == 2
    assert model.summarize(wrapped).text == model.summarize(text).text
