"""Quotations, lists, speaker turns and boilerplate, on the sentences that the layout finds."""

import re

import pyarrow.parquet as pq
import pytest

from summarizer.text.constraints.lists import link_lists
from summarizer.text.constraints.quotations import link_quotations
from summarizer.text.constraints.speakers import find_turns
from summarizer.text.constraints.structure import detect_boilerplate, find_statements
from summarizer.text.document import Document, Fact, Sentence
from summarizer.text.quotes import find_quotations
from summarizer.text.segmentation.layout import read_layout

STORY = "The ferry sank on Monday.\n\nAll nine men swam ashore.\n\nDivers will raise the wreck."


def build_document(text):
    segments = read_layout(text).segments
    return Document(text, [Sentence(*span, [Fact(*span)]) for span in segments])


@pytest.mark.parametrize(
    "marked",
    [
        'She said {"we lost"} and {“go home.”}',
        "{'We can't pay the players' wages,'} he said. The owners' lawyer agreed.",
        "He called them {'cowards'} and left the players' lounge.",
        "{‘It’s over,’} she said of the {‘new’} plan.",
        "A rock 'n roll night in 's-Gravenmoor. It funds the players' club in the '90s style.",
        "Rock 'n' roll is 'bout done. It was the players' idea.",
        "I 'm here . We 'd go , but they 're out .",
        'Set mode={"fast"} and level={"3"} on the 6" pipe.',
        "he said {\" we lost . \"} then {`` go home ''} .",
        "{\"He said 'no' to me,\"} she said.",
        "He said: {'We lost.\n\n'We will be back.\n\n'Count on it.'}\n\nFans left.",
        "{“We lost.\n“We will be back.”} Fans left.",
        'A stray " mark.\n\nThen {"a pair"} follows.',
        'He said: {"We lost.}\n\nFans left.',
        "{&quot;We lost,&quot;} he said (twice) [sic].",
    ],
)
def test_find_quotations(marked):
    text = re.sub("[{}]", "", marked)
    assert [text[start:end] for start, end in find_quotations(text)] == re.findall(
        r"\{([^}]*)\}", marked
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Rain fell. Orr said: "We lost. Go home."', {(1, 2), (2, 1)}),
        ('"We lost. Go home," Orr said. Rain fell.', {(0, 1), (1, 0)}),
        ("Orr blamed the rain.\n\n'We lost.'\n\n'Go home.'", {(1, 0), (2, 0)}),
        ("Orr blamed the rain.\n\nOrr at the ground\n\n'We lost.'", {(2, 0)}),
        ("Orr said: 'We lost.\n\n'Go home.'\n\nRain fell.", {(0, 1), (1, 0)}),
        ('Orr called it "bad". Rain fell.', set()),
    ],
)
def test_link_quotations(text, expected):
    assert set(link_quotations(build_document(text))) == expected


def test_stray_marks_link_a_bounded_number_of_sentences():
    text = 'Orr said "' + "Rain fell. " * 50 + 'It ended."'
    assert {second for _, second in link_quotations(build_document(text))} == {0, 50}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We agreed:\n- Fees rise\n- Hours fall\n\nWork starts.", {(0, 1), (1, 0), (2, 0)}),
        ("We set two rules:\n1. Fees rise\n2. Hours fall", {(0, 1), (0, 2), (1, 0), (2, 0)}),
        ("We set rules. 1. Fees rise. 2. Hours fall. Work starts.", {(1, 0), (2, 0)}),
        ("Winners include:\n\nOrr won a van.\n\nRain fell.", {(0, 1), (1, 0)}),
        ("Two firms won:\n\nOrr won.\n\nTarn won.\n\nRain fell.", {(0, 1), (0, 2), (1, 0), (2, 0)}),
        (
            "It bans:\n- These pets:\n  - Dogs\n- Fires",
            {(0, 1), (1, 0), (1, 2), (2, 1), (3, 0)},
        ),
        ("# Rules\n\n- Fees rise\n- Hours fall", set()),
    ],
)
def test_link_lists(text, expected):
    assert set(link_lists(build_document(text))) == expected


def find_labels(text):
    return [turn and turn.label for turn in find_turns(build_document(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann: Ship it.\nBob: No. We wait.\nAnn: Fine.", "Ann Bob Bob Ann"),
        ("Ann: Can you come?\nBob: I can.", "Ann Bob"),
        (
            "Ann: Ship it.\nIt is ready.\n\nBob: No.\n\nWe wait.\nAnn: Fine.",
            "Ann Ann Bob Bob Ann",
        ),
        ("[10:02] Ann: Ship it.\n[10:03:15] Bob: No.\n10:04 PM Ann: Fine.", "Ann Bob Ann"),
        ("Ann (10:02): Ship it.\nBob [10:03]: No.\nAnn (10:04): Fine.", "Ann Bob Ann"),
        ("3/4/26, 10:02 - Ann: Ship it?\n3/4/26, 10:03 - Bob: I will.", "Ann Bob"),
        ("Ann: Ship it. Bob: No. We wait. Ann: Fine.", "Ann Bob Bob Ann"),
        ("**Ann:** Ship it.\n**Bob**: No.\n**Ann:** Fine.", "Ann Bob Ann"),
        ("ann: ship it\nbob_2: no way\nann: fine", "ann bob_2 ann"),
        ("<ann> ship it\n<bob> no way\n<ann> fine", "ann bob ann"),
        ("Ann:Ship it.\nBob: I told Ann: no.\nAnn: Fine.", "Ann Bob Ann"),
    ],
)
def test_find_turns(text, expected):
    assert find_labels(text) == [f"{name}:" for name in expected.split()]


def test_turn_starts_after_its_role():
    text = "Ada Vell AM (Sele, Lib.): Who pays?\nThe Chair: You do."
    turn = find_turns(build_document(text))[0]
    assert (turn.label, turn.start) == ("Ada Vell AM:", text.index("Who"))


@pytest.mark.parametrize(
    "text",
    [
        f"{STORY}\n\nRescued: Orr on the quay\n\nRain fell.\n\nMiracle baby: Ada at home",
        f"Update: The ferry is afloat.\n\n{STORY}\n\nUpdate: It sank again.",
        "Update: The ferry is afloat.\nCorrection: It sank on Sunday.",
        "From: Ada Vell\nTo: Bruno Tesh\nSubject: Can you come?\n\nWe meet at noon.",
        "Name: Orr\nAge: 31\nName: Tarn\nAge: 45",
        "Background: Pears are scarce.\nMethods: We counted them.\nResults: Yields fell.",
    ],
)
def test_prefixes_that_are_not_speakers(text):
    assert not any(find_labels(text))


def test_every_turn_of_real_dialogues(shared):
    table = pq.read_table(shared / "data/domains/dialogues/test.parquet")
    for text in table["text"].to_pylist():
        lines = [
            text[: sentence.end].rpartition("\n")[2] for sentence in build_document(text).sentences
        ]
        assert find_labels(text) == [line[: line.index(":") + 1] for line in lines]


@pytest.mark.parametrize(
    "boilerplate",
    [
        "Related stories\nMayor arrested over contract.\nMan dies after fall.",
        "You might also like:\n- Ten pools to visit\n- Why ferries sink",
        "MORE FROM THE POST\n\nMayor arrested\n\nMan dies after fall",
        "In this May 3 file photo, the ferry leaves Averby.",
        "Ada Vell, right, greets the crew.",
        "Ada Vell, second from left, greets the crew.",
        "The crew (top left) wave.",
        "The ferry leaves Averby. It sank later. (Ada Vell/Harn Wire)",
        "The ferry leaves Averby. Photograph: Ada Vell",
        "By Ada Vell and Bruno Tesh, Transport Correspondents",
        "From: Ada Vell\nSubject: The ferry\nCc: Bruno Tesh",
    ],
)
def test_boilerplate(boilerplate):
    document = build_document(f"{boilerplate}\n\n{STORY}")
    expected = [sentence.start < len(boilerplate) for sentence in document.sentences]
    assert detect_boilerplate(document) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Related work\n\nOrr counted pears.",
        "By Monday Ada Vell had raised the wreck.",
        "When the crew left, the ferry sank.",
        "It is over, right, so we go home.",
        "Video games are popular on board.",
        "This image of Averby is hard to shake.",
    ],
)
def test_statements_are_not_boilerplate(text):
    assert not any(detect_boilerplate(build_document(f"{STORY}\n\n{text}")))


def test_find_statements():
    text = (
        "Ferry sinks\n\nIt sank.[1] **Nobody knows.** Why? Divers came.\n\n- Fees rise\n\nIt ended."
    )
    assert find_statements(build_document(text)) == [False, True, True, False, True, True, True]
