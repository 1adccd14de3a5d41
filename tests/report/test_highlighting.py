from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

from summarizer import Span, Unit
from summarizer.display.highlighting import HighlightedSummary, map_units_to_lines
from tests.samples import EXAMPLE_TEXTS, make_articles

SPANS = st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True).map(sorted)


def highlight_units(units, source):
    text = "\n".join(unit.text for unit in units)
    return HighlightedSummary.from_units(text, list(map(asdict, units)), source)


def test_each_unit_maps_to_the_line_that_contains_it(model):
    for text in [*EXAMPLE_TEXTS, *(row["article"] for row in make_articles(10))]:
        summary = model.summarize(text, facts=12)
        lines = summary.text.lower().split("\n")
        indices = list(map_units_to_lines(summary.text, [unit.text for unit in summary.units]))
        assert sorted(set(indices)) == list(range(len(lines)))
        for unit, index in zip(summary.units, indices, strict=True):
            assert unit.text.lower().strip('."') in lines[index]


def test_identical_units_map_to_lines_in_order():
    assert list(map_units_to_lines("It fell.\nIt fell.", ["it fell", "it fell"])) == [0, 1]
    assert list(map_units_to_lines("It fell, it fell.", ["it fell", "it fell"])) == [0, 0]


@given(st.text(min_size=30, max_size=40), st.lists(st.lists(SPANS, max_size=3), min_size=1))
def test_character_is_highlighted_for_exactly_the_lines_whose_spans_cover_it(source, line_spans):
    units = [
        Unit(f"line {index}", 1, [Span(*span) for span in spans])
        for index, spans in enumerate(line_spans)
    ]
    segments = highlight_units(units, source).segments
    assert "".join(segment.text for segment in segments) == source
    actual = [segment.line_indices for segment in segments for _ in segment.text]
    assert actual == [
        tuple(
            index
            for index, spans in enumerate(line_spans)
            if any(start <= offset < end for start, end in spans)
        )
        for offset in range(len(source))
    ]


def test_long_source_keeps_highlights_and_counts_omitted_characters():
    source = f"{'a' * 50_000}The mill closed.{'b' * 50_000}"
    unit = Unit("The mill closed.", 1, [Span(50_000, 50_016)])
    highlighted = highlight_units([unit], source)
    segments = highlighted.segments
    assert highlighted.char_count < 1000
    assert [segment.text for segment in segments if segment.line_indices] == [unit.text]
    assert sum(len(each.text) + each.omitted_char_count for each in segments) == len(source)
