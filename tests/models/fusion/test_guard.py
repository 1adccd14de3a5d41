import pytest

from summarizer import Summarizer
from summarizer.models.fusion.alignment import WordAlignment
from summarizer.models.fusion.guard import find_violation
from summarizer.text.constraints.dependencies import SegmentGraph

GRANT = "Ada Vellacott won more than 40 million crowns, and Bruno Tesh bought 12 boats."


@pytest.fixture(scope="module")
def splitter():
    return Summarizer.load("lead").splitter


def check_line(splitter, source, line, group=None):
    document = splitter.split(source)
    alignment = WordAlignment.from_line(
        line.lower(), document, group or range(len(document.sentences))
    )
    return find_violation(SegmentGraph(document), alignment)


@pytest.mark.parametrize(
    ("source", "line", "expected"),
    [
        (GRANT, "Carys Umber bought 12 boats.", "new_word"),
        (GRANT, "Bruno Tesh bought 14 boats.", "new_word"),
        (GRANT, "Ada Tesh bought 12 boats.", "new_name"),
        (GRANT, "Bruno Tesh bought 12 crowns.", "new_number"),
        (GRANT, "Ada Vellacott won more than 40 crowns.", "new_number"),
        ("The mill fell by -2.5% in May.", "The mill fell by 2.5% in May.", "new_word"),
        ("The mill has not closed for the winter.", "The mill has closed.", "lost_negation"),
        ("The mill hasn't closed.", "The mill has closed.", "lost_negation"),
        ("The mill has not closed for the winter.", "The mill has not closed.", "lost_condition"),
        ("The mill will close if the loan fails.", "The mill will close.", "lost_condition"),
        ("The mill may have closed in June.", "The mill closed in June.", "lost_condition"),
        ("Tesh stole the boats, police said.", "Tesh stole the boats.", "lost_attribution"),
        ("Ada denied that Tesh stole the boats.", "Tesh stole the boats.", "lost_attribution"),
        ("The dam has cracked. That was a hoax.", "The dam has cracked.", "lost_attribution"),
        ("Bruno Tesh won the race. He bought a boat.", "He bought a boat.", "lost_attribution"),
    ],
)
def test_unfaithful_line_is_rejected(splitter, source, line, expected):
    assert check_line(splitter, source, line) == expected


def test_name_from_outside_the_group_is_new(splitter):
    source = "Tesh won the race. Ada came last."
    assert check_line(splitter, source, "Ada won the race.", [0]) == "new_word"


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (GRANT, "Ada Vellacott won more than 40 million crowns."),
        (GRANT, "Bruno Tesh bought 12 boats."),
        ("Tesh won in May. Tesh bought a boat.", "Tesh won in May and bought a boat."),
        ("Bruno Tesh said he had not won. Tesh bought a boat.", "Bruno Tesh bought a boat."),
        ("Bruno Tesh won the race. He bought a boat.", "Bruno Tesh bought a boat."),
    ],
)
def test_faithful_line_passes(splitter, source, line):
    assert check_line(splitter, source, line) is None


def test_casing_and_punctuation_are_restored(splitter):
    document = splitter.split("Ada O’Vell met NASA’s chief in May. The iPhone talks ran late.")
    line = "ada o'vell met nasa's chief, and the iphone talks ran late."
    restored = WordAlignment.from_line(line, document, [0, 1]).restore_casing()
    assert restored == "Ada O’Vell met NASA’s chief, and the iPhone talks ran late."
