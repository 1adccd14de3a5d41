"""From split documents to their summaries, with the fusion model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from summarizer.models.capabilities import check_model_options
from summarizer.models.fusion.alignment import WordAlignment
from summarizer.models.fusion.builder import Candidate, SummaryBuilder
from summarizer.models.fusion.grouping import Group, Grouper
from summarizer.models.fusion.guard import find_stated_segments, find_violation
from summarizer.models.fusion.lines import Line
from summarizer.models.fusion.requests import Rewrite, RewriteRequest
from summarizer.models.lead import extract_lead
from summarizer.models.length import choose_limit
from summarizer.options import SummaryOptions
from summarizer.summary import LengthLimit, Summary
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.document import HAS_WORD, Document
from summarizer.text.formatting import format_line


@dataclass(frozen=True, slots=True)
class Fuser:
    """Selects sentence groups with `grouper`, and makes a line of each with `rewrite`.

    Attributes:
        unconstrained: whether `rewrite` generates text, and so reads each group as it is.
        guard: whether to check generated text. A constrained rewriter generates none.
    """

    grouper: Grouper
    rewrite: Callable[[Sequence[RewriteRequest]], list[Rewrite]]
    unconstrained: bool = False
    guard: bool = True

    def __call__(self, documents: Sequence[Document], options: SummaryOptions) -> list[Summary]:
        check_model_options("fusion", options)
        builders = [self._create_builder(document, options) for document in documents]
        # A text that is not English gets its lead, unless it has sentences that match the query.
        return [
            summary if summary.units else extract_lead(document, choose_limit(document, options))
            for document, summary in zip(documents, self._complete_summaries(builders), strict=True)
        ]

    def fuse_groups(
        self, grouped: Sequence[tuple[SegmentGraph, Iterator[Group]]], limit: LengthLimit
    ) -> list[Summary]:
        """Return a summary within `limit` for each graph and its groups in `grouped`."""
        return self._complete_summaries([SummaryBuilder(*pair, limit) for pair in grouped])

    def _create_builder(self, document: Document, options: SummaryOptions) -> SummaryBuilder:
        """The networks know only English, so a `document` in another language has no groups."""
        graph = SegmentGraph(document, whole_sentences=options.whole_sentences)
        groups = self.grouper.generate_groups(graph) if document.is_english else iter(())
        builder = SummaryBuilder(graph, groups, choose_limit(document, options))
        if options.query is not None:
            builder.offer_relevant_sentences(options.query)
        return builder

    def _complete_summaries(self, builders: list[SummaryBuilder]) -> list[Summary]:
        active = builders
        # One round is enough, unless the limit is not reached after candidates are rejected.
        while pending := [
            (builder, request)
            for builder in active
            for request in builder.build_requests(unconstrained=self.unconstrained)
        ]:
            rewrites = self.rewrite([request for _, request in pending])
            for (builder, request), rewrite in zip(pending, rewrites, strict=True):
                builder.offer_candidate(self._build_candidate(request, rewrite))
            active = list(dict.fromkeys(builder for builder, _ in pending))
        for builder in builders:
            builder.fill_limit()
        return [builder.build_summary() for builder in builders]

    def _build_candidate(self, request: RewriteRequest, rewrite: Rewrite) -> Candidate:
        """Generated text that fails the guard is replaced by the group's head sentence."""
        graph, group, fallback = request.graph, request.group, request.variants[0]
        if isinstance(rewrite, tuple):
            return Candidate(group, rewrite)
        if rewrite is None or not HAS_WORD.search(rewrite):
            return Candidate(group, fallback, violation="unfinished")
        alignment = WordAlignment.from_line(rewrite, graph.document, request.sentences)
        if self.guard and (violation := find_violation(graph, alignment)):
            return Candidate(group, fallback, violation=violation)
        segments = find_stated_segments(graph, alignment) or fallback
        text = format_line(alignment.restore_casing(), graph.document.text)
        turn = graph.text.turns[graph.segments[segments[0]].sentence_index]
        if turn and not text.startswith(turn.label):
            text = f"{turn.label} {text}"
        return Candidate(group, segments, Line(text, segments, list(alignment.sources)))
