"""Rendering a fused summary: the common renderer's lines, joined where that is safe."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from summarizer.models.fusion.compression import Variant
from summarizer.models.fusion.joins import find_join
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.headings import Heading
from summarizer.text.rendering import LineRenderer, find_heading_sentences, render_heading


@dataclass(frozen=True, slots=True)
class Line:
    """A summary line's `text`, the `segments` that it states, and its source `sentences`."""

    text: str
    segments: Variant
    sentences: Sequence[int]


def render_summary(
    graph: SegmentGraph, selected: Collection[int], generated: Sequence[Line] = ()
) -> list[Line]:
    """Render the `selected` segments of `graph` and the `generated` lines, in source order.

    Only lines that are adjacent in the summary are joined, so a join never reorders a reference
    and its antecedent.
    """
    stated = {index for line in generated for index in line.segments}
    by_sentence = groupby(sorted(selected), lambda index: graph.segments[index].sentence_index)
    variants = [tuple(indices) for _, indices in by_sentence]
    items: list[Line | Variant] = [*generated, *(v for v in variants if not stated.issuperset(v))]
    items.sort(key=lambda item: item.segments if isinstance(item, Line) else item)

    renderer = LineRenderer(graph)
    lines: list[Line] = []
    joinable: Variant = ()
    for item in items:
        if isinstance(item, Line):
            renderer = LineRenderer(graph)  # The next line cannot rely on this one's names.
            lines.append(item)
            joinable = ()
            continue
        text, segments = renderer.render_line(list(item)), item
        if joinable and (join := find_join(graph, joinable, item)):
            text, segments = join.join_lines(lines.pop().text, text), joinable + item
        lines.append(Line(text, segments, _find_source_sentences(graph, segments, text)))
        joinable = item if segments == item else ()
    return lines


def insert_headings(
    graph: SegmentGraph, lines: list[Line], headings: Sequence[Heading | None]
) -> list[Line]:
    """Return `lines` below their headings. `headings` has an entry for each sentence of `graph`.

    A heading's line has the segments of the line below it, and so shares its score.
    """
    result: list[Line] = []
    for heading, group in groupby(
        lines, lambda line: headings[graph.segments[line.segments[0]].sentence_index]
    ):
        section = list(group)
        if heading:
            sentences = find_heading_sentences(graph.document, heading)
            result.append(Line(render_heading(heading), section[0].segments, sentences))
            section = [line for line in section if line.sentences[-1] not in sentences]
        result += section
    return result


def _find_source_sentences(graph: SegmentGraph, segments: Variant, line: str) -> list[int]:
    """Return the sentences of `segments`, and those that gave `line` a name."""
    indices = {graph.segments[index].sentence_index for index in segments}
    source = " ".join(graph.document.get_text(graph.document.sentences[i]) for i in indices)
    for reference in (r for index in segments for r in graph.references.get(index, ())):
        name = graph.text.get_text(reference.person.tokens).split()
        if reference.is_replaceable and any(word in line and word not in source for word in name):
            indices.add(reference.person.sentence_index)
    return sorted(indices)
