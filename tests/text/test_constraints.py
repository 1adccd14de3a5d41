"""What the shipped tagger and the rules permit, whatever a model's scores are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer.text.constraints.dependencies import MAX_PASSAGE_SEGMENTS, SegmentGraph
from summarizer.text.document import Document
from summarizer.text.headings import find_headings
from summarizer.text.rendering import render_lines, render_longest_line
from tests.samples import EXAMPLE_TEXTS


def render_passage(model, text, words, **options):
    """The shortest summary that can hold `words`."""
    graph = SegmentGraph(model.splitter.split(text), **options)
    token = int(graph.document.tokens.find_indices([text.index(words)])[0])
    return " ".join(render_lines(graph, graph.compute_passage(graph.find_segment(token))))


@pytest.mark.parametrize(
    "sentence",
    [
        "The insurer will pay for all repairs, to a limit of £2,000.",
        "All ferries will sail on Monday, apart from the night boat to Sele.",
        "The clinic will treat every patient, but only on weekdays.",
        "The mill will close in April, and the town will empty unless a buyer comes.",
        "The council did not sell the mill and keep the money.",
        "Umber forged the will and sold the farm, her brother claims.",
        "Umber forged the will, a charge that she denies.",
        "The mayor both opened the bridge and closed the tunnel on Monday.",
        "The firm said that the water was safe, which was false.",
        "Bruno Tesh, who was never charged, took the money.",
        "Residents who refused the offer will lose their homes.",
        "Tesh hid the boat in the days before the ferry sank.",
        "Tesh faces two charges: he took the boat, and he sank it in the bay.",
        "Figures gathered by the council and checked by an auditor showed a loss.",
    ],
)
def test_sentence_with_a_qualifier_stays_whole(model, sentence):
    assert render_passage(model, sentence, sentence[:9]) == sentence


@pytest.mark.parametrize(
    ("sentence", "words", "expected"),
    [
        (
            "The council approved the wall on Monday, and the work will start in June.",
            "The council",
            "The council approved the wall on Monday.",
        ),
        (
            "The council approved the wall on Monday, and engineers have surveyed the beach.",
            "engineers",
            "Engineers have surveyed the beach.",
        ),
        (
            "Sarah Vell visited the pier on Monday and promised more money for repairs.",
            "Sarah",
            "Sarah Vell visited the pier on Monday.",
        ),
        (
            "John Tesh, who has run the bank for twenty years, resigned on Monday.",
            "John",
            "John Tesh resigned on Monday.",
        ),
        ("John Tesh, 45, was arrested on Monday.", "John", "John Tesh was arrested on Monday."),
    ],
)
def test_permitted_cut(model, sentence, words, expected):
    assert render_passage(model, sentence, words) == expected
    assert render_passage(model, sentence, words, whole_sentences=True) == sentence


def test_document_without_tags_has_no_cut(model):
    document = model.splitter.split(EXAMPLE_TEXTS[0])
    assert len(SegmentGraph(document).segments) > len(document.sentences)
    untagged = Document(document.text, document.sentences)
    assert len(SegmentGraph(untagged).segments) == len(document.sentences)


@pytest.mark.parametrize(
    ("text", "claim", "context"),
    [
        ("The dam has burst. That was a hoax.", "burst", "hoax"),
        ("The dam has burst. Or so the posters said.", "burst", "posters"),
        ("The dam has burst. Farmers moved cattle. None of it ever happened.", "burst", "None"),
        ("The dam has burst. Not true.", "burst", "Not true"),
        ("The dam has burst. That's what callers were told.", "burst", "callers"),
        ("The dam has burst. Engineers later dismissed the report.", "burst", "dismissed"),
        ("The dam has burst. A prankster rang the station.", "burst", "prankster"),
        ("The dam has burst. In fact, no water escaped.", "burst", "In fact"),
        ("The dam has burst. It hasn't, of course.", "burst", "of course"),
        ("The dam burst. Farmers fled. But the dam had not burst at all.", "dam burst", "not"),
        ("Fares will double in May. This is the worst case in a study.", "double", "worst"),
        ("A lion escaped. Schools closed. The animal turned out to be a dog.", "lion", "dog"),
        ("The bank will collapse. So say the posts on social media.", "collapse", "posts"),
        ("Orlby has a safe tram. Harnby runs a bus. There, two people died.", "died", "Harnby"),
        ("Dr Anne Verhey led the study. Snow fell. Dr Verhey was pleased.", "pleased", "Anne"),
        ("Norwick Rovers won the cup. Snow fell. Rovers will tour in May.", "tour", "Norwick"),
        ("Suppose the dam bursts. Water floods the valley.", "floods", "Suppose"),
        ("Tesh took bribes. His lawyer denies this.", "bribes", "denies"),
        ("A fine of £900 was paid. Snow fell.\n\nCorrection: The fine was £90.", "£900", "£90."),
        ('Tesh said: "We lost. The mayor is a crook. She must go."', "crook", "Tesh said"),
        ('"We lost. The mayor is a crook. She must go," Tesh said.', "crook", "Tesh said"),
        ("The firm denied two things:\n- Waste was dumped\n- Records were lost", "lost", "denied"),
        ("John Tesh met a waiter. Rain fell all day. He was fined.", "fined", "waiter"),
        ("Mary Vell hired Susan Umber in May. She was fined.", "fined", "Umber"),
        ("Police stopped two buses. Rain fell. They were towed away.", "towed", "buses"),
        ("Corvus Bank bought a rival. The company will cut jobs.", "cut jobs", "Corvus"),
        ("Forty boats were checked. Most failed the test.", "failed", "boats"),
        ("Paul Vell won a prize. Neil Vell lost. Rain fell. Vell was fined.", "fined", "Neil"),
        ("Mr John Tesh won a prize. Rain fell. Mrs Tesh was fined.", "fined", "Mrs Tesh was"),
    ],
)
def test_claim_is_printed_with_its_context(model, text, claim, context):
    assert context in render_passage(model, text, claim)


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("Peter Hyman runs a club. Rain fell. Hyman raised £400.", "raised", "Peter Hyman raised"),
        ("Peter Hyman arrived on Monday. He raised £400.", "raised", "Peter Hyman raised"),
        ("Ann: We ship today.\nBob: No. We will wait for an audit.\nAnn: Fine.", "wait", "Bob: We"),
    ],
)
def test_line_names_its_subject(model, text, words, expected):
    assert render_passage(model, text, words).startswith(expected)


def test_names_are_replaced_only_where_a_reader_needs_it(model):
    text = "Peter Hyman arrived on Monday. He raised £400. Hyman will return in May."
    graph = SegmentGraph(model.splitter.split(text))
    assert " ".join(render_lines(graph, range(3))) == text
    assert render_lines(graph, [1, 2]) == ["Peter Hyman raised £400.", "Hyman will return in May."]


def test_quotation_is_never_edited(model):
    text = 'Peter Hyman runs a club. Rain fell. "Hyman raised £400," a neighbour said.'
    passage = render_passage(model, text, "raised")
    assert passage == 'Peter Hyman runs a club. "Hyman raised £400," a neighbour said.'


@pytest.mark.parametrize(
    "text", ["Mills closed. That upset the town.", 'Mills closed. Tesh said "never".']
)
def test_plain_statement_needs_nothing(model, text):
    assert render_passage(model, text, "Mills") == "Mills closed."


def test_text_may_open_by_naming_itself(model):
    graph = SegmentGraph(model.splitter.split("This paper measures pear yield. It has a map."))
    assert graph.is_selectable(0, graph.compute_passage(0))
    assert graph.compute_passage(1) == {0, 1}


@pytest.mark.parametrize("lines", ["That was a hoax.\n", "Name:\n", "He said:\nIt shut.\n"])
def test_passage_size_is_bounded(model, lines):
    graph = SegmentGraph(model.splitter.split(lines * 200 + "The end."))
    assert max(len(graph.compute_passage(index)) for index in range(200)) <= MAX_PASSAGE_SEGMENTS


@given(
    st.lists(
        st.sampled_from(
            "John Tesh|Tesh|he|it|they|this|the mill|who left|said|closed|not|and|But|45|Ann:|Bob:"
            "|,|.|.|\"|“|”|'|(|)|\n|\n\n|&nbsp;|-".split("|")
        ),
        max_size=40,
    )
)
def test_rendering_keeps_quotation_marks_and_word_bound(model, words):
    text = " ".join(["Rain", *words]).replace(" ,", ",").replace(" .", ".")
    graph = SegmentGraph(model.splitter.split(text))
    lines = render_lines(graph, range(len(graph.segments)))
    for index, (line, sentence) in enumerate(zip(lines, graph.document.sentences, strict=True)):
        source = text[sentence.facts[0].start : sentence.end]
        assert [c for c in line if c in "\"“”'"] == [c for c in source if c in "\"“”'"]
        longest_line = render_longest_line(graph, graph.get_segment_indices(index))
        assert len(line.split()) <= len(longest_line.split())


def test_list_item_does_not_end_in_its_conjunction(model):
    text = "The board agreed to:\n- sell the old mill; and\n- close the yard."
    assert render_passage(model, text, "sell").endswith("ell the old mill.")


def test_name_with_a_particle_is_not_doubled(model):
    text = "Rafael Dos Santos won the fight. Snow fell. The crowd cheered dos Santos loudly."
    assert "dos Rafael" not in render_passage(model, text, "cheered")


def test_unfinished_turn_is_not_a_heading(model):
    turns = "Ann: But that is dearer than\nBob: We will buy the cheap case.\n" * 4
    assert not any(find_headings(model.splitter.split(turns)))
