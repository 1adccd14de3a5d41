"""What the rewriter is asked to write for a group."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from summarizer.models.fusion.compression import Variant, find_variants
from summarizer.models.fusion.grouping import Group
from summarizer.models.fusion.joins import find_join
from summarizer.text.constraints.dependencies import SegmentGraph

type Rewrite = Variant | str | None
"""A constrained rewriter's choice, or else lowercase text. None if that exceeded its length."""


@dataclass(frozen=True, slots=True)
class RewriteRequest:
    """A `group` of `graph` to rewrite.

    Attributes:
        sentences: the indices of the sentences that the rewriter reads.
        variants: what a constrained rewriter chooses from, the uncompressed one first.
    """

    graph: SegmentGraph
    group: Group
    sentences: Sequence[int]
    variants: Sequence[Variant]

    @classmethod
    def from_group(cls, graph: SegmentGraph, group: Group) -> Self:
        """Build the request for an unconstrained rewriter, which reads all of `group`."""
        return cls(graph, group, group.sentences, find_variants(graph, group.sentences[0]))


def build_rewrite_requests(
    graph: SegmentGraph, groups: Sequence[Group], covered: Collection[int], *, add_partners: bool
) -> list[RewriteRequest]:
    """Build a constrained rewriter's request for each of `groups`.

    Args:
        covered: the indices of the sentences that the summary already has.
        add_partners: add to a head sentence one other of its group, if they can be joined.
    """
    excluded = {*covered, *(group.sentences[0] for group in groups)}
    requests = []
    for group in groups:
        head, *partners = group.sentences
        request = RewriteRequest(graph, group, [head], find_variants(graph, head))
        for partner in (index for index in partners if add_partners and index not in excluded):
            first, second = (find_variants(graph, index) for index in sorted((head, partner)))
            variants = [a + b for a, b in product(first, second) if find_join(graph, a, b)]
            if variants:
                request = RewriteRequest(graph, group, sorted((head, partner)), variants)
                excluded.add(partner)
                break
        requests.append(request)
    return requests
