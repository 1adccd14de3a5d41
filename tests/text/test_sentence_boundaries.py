import re
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer.text.segmentation.boundaries import ClauseBoundary, cut_sentence
from summarizer.text.segmentation.layout import read_layout
from summarizer.text.segmentation.sentences import find_sentence_ranges
from summarizer.text.tags import FIELD_COUNT, Entity, PartOfSpeech, TokenTags
from summarizer.text.tokens import Tokens


def split_segments(text):
    return [text[start:end] for start, end in read_layout(text).segments]


@pytest.mark.parametrize(
    "marked",
    [
        # Footnote marks
        "The keep fell.[1] |It was rebuilt.[2][13] |Few came.[citation needed] |It closed.[a]",
        "He called it “a ruin.”[note 2] |Nobody agreed.[^smith] |Work began.¹² |It ended.",
        "**The mill is shut.** |_Nobody knows why._ |It may reopen.[4, 5] |Or not.",
        "The keep fell. [1] |It was rebuilt.",
        # Inline lists
        "Two things changed. |1. Fares rose. |2. Trains ran late. |Nobody complained.",
        "Do two things: |1. Shut the valve. |2. Call the office.",
        "The rules follow. |a. Dogs stay outside. |b. Boots stay on.",
        "Bring these: 1. Boots, 2. Rope, and 3. Food. |Leave the rest.",
        "The final score was 3 to 1. |The fans went home.",
        # Ellipses
        'It was "never . . . Mr Vell\'s idea" at all. |He left.',
        "The wall is not ... Safe Harbour approved.",
        "They waited . . . . |Nobody came.",
        "They waited . . . |The ferry never came.",
        # Citations
        "See Orr v. Tarn, 88 F. Supp. 3d 12, 15 (N.D. Harn. 2015). |The court agreed.",
        "It breaks Fed. R. Civ. P. 12(b) and Harn. Gen. Laws § 4. |The judge agreed.",
        "It cites Cal. Health & Safety Code § 11 twice.",
        "It is in Proc. Natl. Acad. Sci. USA 12, 44. |Few read it.",
        "Yields fell (Orr and Tarn, Agric. Syst. Review) in May. |Prices rose.",
        "He flew to Rome. |Dr. Orr stayed in Paris. |Mr. Tarn left.",
        # Missing spaces
        "Bail was set in cash.|They objected!|Scientists, too, were cross.",
        "He asked us to check.|'Sir, we do not joke,' she said. |'Go home.'|Nobody left.",
        'He said "we lost."|Nobody argued.|"Go home," she said.',
        "Call os.Exit(1) or java.util.List here, see www.Example.org or ask Rep.Trey Orr.",
        # Other scripts
        "橋は春に開通します。|工事は順調です！|「本当ですか。」と彼は聞いた。",
        "पुल खुल गया। |लोग खुश हैं।",
        # Wrapped lines
        "    The harbour board has handed the contract to\n    Vell Marine. |Work starts in May.",
        "      The harbour board has now appointed\nAda Vell as its chair, and she starts work "
        "on the first of May.",
        "- The board thanked\n  Ada Vell for her work\n|- Fees will rise",
        "The vote was close. |Members chose\nAda Vell, who has run the harbour office "
        "for more than twenty years.",
        "# A long heading about the harbour\n|The board met on Monday. |It voted.",
        # Page breaks
        "The board will not\n\n12\n\fAnnual Report 2026\n\nraise fees. |It met twice.",
        "The board gave the contract to\n\nPage 3 of 9\n\nVell Marine. |It met twice.",
        "The board has ap-\n\nHarbour Board | 2026\n- 4 -\n\f\nproved it.",
        "The board met.\n\n|12\n\f|Annual Report\n\n|Fees will rise.",
        # Speaker turns
        "Ann: we could give it to\n|Bob: no\n|Ann: why not",
        "Ann: hi |Bob: hello there |Ann: bye",
        "Hon. Ada J. Vell (Sele, Lib.): Thank you. |I agree.\n|The Chair: Order.",
    ],
)
def test_certain_boundaries(marked):
    expected = [part.strip() for part in marked.replace(" | ", " ¦ ").split("|")]
    text = marked.replace(" | ", " ¦ ").replace("|", "").replace("¦", "|")
    assert split_segments(text) == [part.replace("¦", "|") for part in expected]


def test_html_is_outside_or_inside_whole_sentences():
    text = "&quot;We won.&quot;&nbsp;Orr &amp; Co left.<br/>Rain fell.</p><p>It&#39;s over."
    expected = ["&quot;We won.&quot;", "Orr &amp; Co left.", "Rain fell.", "It&#39;s over."]
    assert split_segments(text) == expected


@pytest.mark.parametrize("width", [30, 48, 72])
@pytest.mark.parametrize(("first", "rest"), [("    ", ""), ("", "    "), ("\t", "\t")])
def test_indented_wrapping_changes_no_boundary(width, first, rest):
    sentences = [
        "Harbour Master Ada Vell met Bruno Tesh and Carys Umber in Port Averby on Monday.",
        "Tesh Marine Holdings will build North Quay for Averby Town Council.",
    ]
    text = textwrap.fill(" ".join(sentences), width, initial_indent=first, subsequent_indent=rest)
    assert [" ".join(segment.split()) for segment in split_segments(text)] == sentences


@pytest.mark.parametrize(
    ("tagged", "expected_count"),
    [
        ("Boats leave/V from Pier C . Passengers must/V wait .", 2),
        ("We met/V Ada/P C/P . Vell/P and left/V .", 1),
        ("They won/V at the Zing ! Arena/O on Monday .", 1),
        ("He said/V Zing/O ! Japan/O will/V close .", 1),
        ("Bail was/V set in cash .Police objected/V to it .", 2),
        ("It returns/V a pathlib .Path object .", 1),
        ("Sales fell/V in May . 12 shops/S closed/V .", 2),
        ("It is/V in Fig . 3 and was/V drawn .", 1),
        ("We love/V Paris ! Tom/P does/V too .", 2),
    ],
)
def test_tags_decide_letters_and_marks_in_names(tagged, expected_count):
    pairs = [word.partition("/")[::2] for word in re.findall(r"[\w/]+|\S", tagged)]
    text = re.sub("/.", "", tagged).replace(" .", ".").replace(" !", "!")
    array = np.zeros((len(pairs), FIELD_COUNT), np.uint8)
    array[:, :2] = [
        {
            "": (PartOfSpeech.NOUN, Entity.NONE),
            "S": (PartOfSpeech.PLURAL_NOUN, Entity.NONE),
            "V": (PartOfSpeech.FINITE_VERB, Entity.NONE),
            "P": (PartOfSpeech.PROPER_NOUN, Entity.PERSON),
            "O": (PartOfSpeech.PROPER_NOUN, Entity.ORGANIZATION),
        }[tag]
        for _, tag in pairs
    ]
    ranges = find_sentence_ranges(
        read_layout(text), Tokens.from_text(text), np.zeros(len(pairs)), TokenTags.from_array(array)
    )
    assert len(list(ranges)) == expected_count


@pytest.mark.parametrize(
    ("text", "mark"),
    [("Ann Lee: we left", ":"), ("Orr &amp; Tarn left", ";"), ("it will\n\n3\n\fA, B\n\ngo", ",")],
)
def test_no_cut_in_a_label_an_entity_or_a_page_break(text, mark):
    cut = ClauseBoundary(text.index(mark), text.index(mark) + 1, True, True)
    assert len(cut_sentence(text, 0, len(text), [cut], False).facts) == 1


PIECES = [*" \n\f.!\"'():。", "Ann", "mill", "1", "2", "[1]", "&nbsp;", "&quot;", "<br>", "Ann: "]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_segments_are_ordered_and_within_the_text(pieces):
    text = "".join(pieces) + " mill"
    offsets = [offset for segment in read_layout(text).segments for offset in segment]
    assert offsets == sorted(offsets)
    assert offsets[-1] == len(text)
