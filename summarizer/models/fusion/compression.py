"""The compressions of a sentence that its segments permit."""

from itertools import combinations_with_replacement

from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.tags import Clause, Entity

type Variant = tuple[int, ...]
"""The sorted indices of the segments that one version of a line keeps."""


def find_selectable_segments(graph: SegmentGraph, sentence_index: int) -> list[int]:
    """Return the segments of the sentence at `sentence_index` whose context can be printed."""
    indices = graph.get_segment_indices(sentence_index)
    return [index for index in indices if graph.is_selectable(index, graph.compute_passage(index))]


def find_variants(graph: SegmentGraph, sentence_index: int) -> list[Variant]:
    """Return the variants of the sentence at `sentence_index`, the uncompressed one first.

    The others are unions of one or two passages, which bounds their number.
    """
    indices = graph.get_segment_indices(sentence_index)
    selectable = find_selectable_segments(graph, sentence_index)
    passages = {graph.compute_passage(index).intersection(indices) for index in selectable}
    unions = {first | second for first, second in combinations_with_replacement(passages, 2)}
    unions.add(frozenset().union(*passages) or frozenset(indices))
    ordered = sorted(unions, key=lambda union: [index not in union for index in indices])
    return [tuple(sorted(union)) for union in ordered]


def is_person_description(graph: SegmentGraph, segment_index: int) -> bool:
    """Whether the segment at `segment_index` is an aside after a person's name and a comma."""
    segment = graph.segments[segment_index]
    return (
        segment.role == Clause.ASIDE
        and graph.text.tags.entity[segment.tokens.start - 2] == Entity.PERSON
    )
