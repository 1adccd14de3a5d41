import textwrap

import pytest

from summarizer import InputError
from summarizer.text.document import MAX_CHARS
from summarizer.text.segmentation.layout import read_layout
from tests.samples import EXAMPLE_TEXTS


def split_segments(source):
    layout = read_layout(source)
    return [layout.text[start:end] for start, end in layout.segments]


@pytest.mark.parametrize(
    "expected",
    [
        ["Sgt. Noll met Gov. Ames in room No. 9.", "They paid $2.50 for tea."],
        ["See Fig. 3 (i.e. the map) at example.org/a.b?c=d today.", "Write to a.b@example.org."],
        ["She said, “Go home.”", "“Why?” he asked."],
        ["the mill closed in may.", "nobody bought it."],
        ['he said " we lost. "', "the crowd left."],
        ["Lieut. Ames met the Rt. Hon. Ada Vell.", "It weighs 5 kg. and costs little."],
        ["The mill closed.", "nobody came.", "the town slept."],
        ["Sales fell.", "iPhones were the cause."],
        ['"Who pays?" Ada Vell asked on Monday.', "Nobody knew."],
        ["THE ROAD IS SHUT.", "USE THE BRIDGE."],
    ],
)
def test_terminal_punctuation(expected):
    assert split_segments(" ".join(expected)) == expected


def test_period_after_abbreviation_is_ambiguous():
    text = "She moved to the U.S. Her brother stayed."
    layout = read_layout(text)
    assert layout.segments == [(0, len(text))]
    assert layout.ambiguous_boundaries == {text.index("Her")}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "lines",
    [
        [
            "Mill to reopen",
            "The mill at Averby will grind flour again from next spring, its owner said.",
        ],
        [
            "Three changes were agreed:",
            "1. Fares will rise",
            "2. Trains will run later",
            "* No cuts",
        ],
        ["Sales rose in the north", "Costs fell in the south", "Profits held in the west"],
    ],
)
def test_headings_and_list_items_are_separate(lines, newline):
    assert split_segments(newline.join(lines)) == lines


@pytest.mark.parametrize("width", [40, 55, 72, 80, 100])
@pytest.mark.parametrize("casing", [str, str.lower])
def test_hard_wrapping_changes_no_boundary(width, casing):
    for text in map(casing, EXAMPLE_TEXTS):
        paragraphs = (
            textwrap.fill(part, width, break_on_hyphens=False) for part in text.split("\n\n")
        )
        wrapped = split_segments("\n\n".join(paragraphs))
        assert [segment.replace("\n", " ") for segment in wrapped] == split_segments(text)


def test_short_line_in_mid_sentence_is_not_a_heading():
    text = "The harbour at Dray reopened on Monday after a\nweek, said Ada\nVell, who runs it."
    assert split_segments(f"HARBOUR REOPENS\n{text}") == ["HARBOUR REOPENS", text]


def test_missing_space_after_period():
    assert split_segments("The talks failed.The union left.") == [
        "The talks failed.",
        "The union left.",
    ]


def test_given_sentences_are_kept():
    sentences = ["no stop here", "Two stops. Still one sentence."]
    assert split_segments(sentences) == sentences


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no words"),
        (" \n—?! ", "no words"),
        ([], "no words"),
        (None, "must be a string"),
        (["a", 3], "must be a string"),
        ("half \ud83d a pair", "surrogate"),
        pytest.param("a" * (MAX_CHARS + 1), "limit", id="too long"),
    ],
    ids=repr,
)
def test_unusable_text(text, cause):
    with pytest.raises(InputError, match=cause):
        read_layout(text)
