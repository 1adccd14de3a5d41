import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer.text.formatting import count_words, format_line
from summarizer.text.markup import decode_html


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("the  mill\r\nclosed,", "The mill closed."),
        ("the mill closed .", "The mill closed."),
        ("iPhones sold well", "iPhones sold well."),
        ("example.org went down", "example.org went down."),
        ("élan won", "Élan won."),
        ("The winners include:", "The winners include:"),
        ("The winners include: .", "The winners include:"),
        ("橋は春に開通します。", "橋は春に開通します。"),
        ("पुल खुल गया।", "पुल खुल गया।"),
        ("**The mill is shut.**", "**The mill is shut.**"),
        ('He called it "a disaster', 'He called it "a disaster.'),
        ('He called it "a disaster,"', 'He called it "a disaster."'),
        ("“we lost,” he said", "“We lost,” he said."),
        ('Set mode="fast" and level="3"', 'Set mode="fast" and level="3".'),
        ("&quot;we can&#39;t,&quot; said Orr &amp; Co", '"We can\'t," said Orr & Co.'),
        ("It cost £2&nbsp;million<br>in all", "It cost £2 million in all."),
        ("R&D; &copyright; law", "R&D; &copyright; law."),
        (
            "It was built in 1214,[2][3] and burnt.[citation needed]",
            "It was built in 1214, and burnt.",
        ),
        ("The keep[^a] fell.”¹", "The keep fell.”"),
        ("Read items[1] of 5 m² [sic] in [a]", "Read items[1] of 5 m² [sic] in [a]."),
        ("The treat-\nment of house-\r\n  holds", "The treatment of households."),
        ("The treat\u00ad\nment ended", "The treatment ended."),
        ("A 12-\nyear anti-\nNazi state-of-\nthe-art", "A 12-year anti-Nazi state-of-the-art."),
        ("A three-\nstorey e-\nmail office", "A three-storey e-mail office."),
        ("Both pre-\nand post-war", "Both pre- and post-war."),
        ("It will not\n\n12\n\fAnnual Report 2026\n\nbe paid", "It will not be paid."),
        ("It was ap-\n\nPage 2 of 7\n\nproved", "It was approved."),
        ("Costs rose by\n12\npercent", "Costs rose by 12 percent."),
        ("It went to\n\fAda Vell and the\nboard", "It went to Ada Vell and the board."),
    ],
)
def test_format_line(passage, expected):
    assert format_line(passage) == expected


def test_source_spelling_keeps_a_compound():
    assert format_line("A long-\nterm plan", "It is long-term.") == "A long-term plan."


MARKS = "\"“”'‘’«»"
PIECES = [*MARKS, *" \n\f.,:-()*", "mill", "Orr ", "12", "[1]", "\n\n", "&quot;", "&amp;"]


@given(st.lists(st.sampled_from([*PIECES, "&nbsp;", "<br>"]), max_size=25))
def test_quotation_marks_are_unchanged(pieces):
    passage = "".join(pieces)
    line = format_line(passage)
    expected = [mark for mark in decode_html(passage) if mark in MARKS]
    assert [mark for mark in line if mark in MARKS] == expected
    assert len(line.split()) <= count_words(passage)


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text())
def test_no_word_is_added(passage):
    assert len(format_line(passage).split()) <= len(passage.split())


@pytest.mark.parametrize("line", ["--base names a directory.", ".env is read first.", "@ada won."])
def test_identifier_after_a_symbol_keeps_its_case(line):
    assert format_line(line) == line
