"""The lines and units that a set of segments is printed as, and their size."""

from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from summarizer.models.length import find_printed_headings
from summarizer.summary import LengthLimit
from summarizer.text.constraints.dependencies import Passage, SegmentGraph
from summarizer.text.rendering import (
    LineRenderer,
    find_fact_spans,
    find_heading_sentences,
    render_heading,
    render_longest_line,
)


class Size(NamedTuple):
    """A `length` in the unit of a limit, words or tokens, and a number of units."""

    length: int
    unit_count: int


class SummaryLayout:
    """Renders and measures summaries of `graph` for `limit`.

    A printed heading is represented by its first segment, which every passage below it includes.
    The heading is therefore printed once, and counts towards the limit like any other line.

    Attributes:
        headings: the headings to print, by the index of the segment that represents each.
    """

    def __init__(self, graph: SegmentGraph, limit: LengthLimit) -> None:
        self.graph, self.limit = graph, limit
        sentence_headings = (
            find_printed_headings(graph.document, limit) if graph.has_headings else []
        )
        self.headings = {
            graph.get_segment_indices(heading.sentence_index).start: heading
            for heading in filter(None, sentence_headings)
        }
        indices = {heading: index for index, heading in self.headings.items()}
        self._heading_indices = [indices[h] if h else None for h in sentence_headings]
        self._heading_segments = {
            index
            for heading in self.headings.values()
            for sentence_index in find_heading_sentences(graph.document, heading)
            for index in graph.get_segment_indices(sentence_index)
        }
        self._line_sizes: dict[tuple[int, ...], Size] = {(): Size(0, 0)}
        self._sizes: dict[Passage, Size] = {}

    def add_headings(self, passage: Passage) -> Passage:
        """Return `passage` with the heading of each of its segments."""
        if not self.headings:
            return passage
        segments = self.graph.segments
        above = (self._heading_indices[segments[index].sentence_index] for index in passage)
        body = (index for index in passage if index not in self._heading_segments)
        return frozenset([*body, *(index for index in above if index is not None)])

    def render_text(self, selected: Collection[int]) -> str:
        """Render the `selected` segments in source order, one sentence or heading a line."""
        renderer = LineRenderer(self.graph)
        return "\n".join(
            render_heading(heading)
            if (heading := self.headings.get(line[0]))
            else renderer.render_line(line)
            for line in self._group_lines(selected)
        )

    def find_unit_spans(self, selected: Collection[int]) -> Iterator[tuple[int, int]]:
        """Yield the character span of each unit of the `selected` segments."""
        for line in self._group_lines(selected):
            if heading := self.headings.get(line[0]):
                document = self.graph.document
                indices = find_heading_sentences(document, heading)
                yield document.sentences[indices[0]].start, document.sentences[indices[-1]].end
            else:
                yield from find_fact_spans(self.graph, line)

    def measure_size(self, selected: Passage) -> Size:
        """Return the exact size of the summary that has the `selected` segments."""
        if selected not in self._sizes:
            self._sizes[selected] = Size(
                self.limit.measure_length(self.render_text(selected)),
                sum(self._estimate_line(tuple(line))[1] for line in self._group_lines(selected)),
            )
        return self._sizes[selected]

    def estimate_size(self, selected: Collection[int], size: Size, new: Passage) -> Size:
        """Estimate the size after the `new` segments join the `selected` ones, which have `size`.

        Each line is measured by itself, so the time does not depend on the summary's length. In
        words, the estimate is an upper bound.
        """
        length, unit_count = size
        for sentence_index in {self.graph.segments[index].sentence_index for index in new}:
            indices = self.graph.get_segment_indices(sentence_index)
            before = self._estimate_line(tuple(i for i in indices if i in selected))
            after = self._estimate_line(tuple(i for i in indices if i in selected or i in new))
            length += after.length - before.length
            unit_count += after.unit_count - before.unit_count
        return Size(length, unit_count)

    def _estimate_line(self, indices: tuple[int, ...]) -> Size:
        if indices not in self._line_sizes:
            heading = self.headings.get(indices[0])
            line = render_heading(heading) if heading else render_longest_line(self.graph, indices)
            self._line_sizes[indices] = Size(
                self.limit.measure_length(f"{line}\n"), len(list(self.find_unit_spans(indices)))
            )
        return self._line_sizes[indices]

    def _group_lines(self, selected: Collection[int]) -> Iterator[list[int]]:
        segments = self.graph.segments
        for _, indices in groupby(sorted(selected), lambda index: segments[index].sentence_index):
            yield list(indices)
