"""Building a fused summary: which groups to rewrite next, and which results to accept."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from summarizer.labels.rouge import LcsMatcher, tokenize_terms
from summarizer.models.fusion.compression import Variant, find_selectable_segments, find_variants
from summarizer.models.fusion.grouping import Group
from summarizer.models.fusion.lines import Line, insert_headings, render_summary
from summarizer.models.fusion.requests import RewriteRequest, build_rewrite_requests
from summarizer.models.length import find_printed_headings
from summarizer.models.relevance import compute_relevance
from summarizer.summary import LengthLimit, Span, Summary, Unit
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.rendering import render_lines

_MAX_RECALL = 0.7
_TYPICAL_LINE_WORDS = 15
_MIN_WORDS_FOR_PARTNERS = 60
_MAX_GROUPS_PER_ROUND = 32
_MAX_CONSECUTIVE_REJECTIONS = 16
_MAX_REPLACED_CANDIDATES = 2
# Under a limit, the first line comes from one of this many groups, even if none of them fits.
_MAIN_GROUP_COUNT = 3
# A sentence that is less likely than this to answer the query gives way to the model's groups.
_MIN_RELEVANCE = 0.01
# A line in a summary may be longer than by itself: a connective, a join, a name, a line break.
_LINE_MARGIN = 12


@dataclass(frozen=True, slots=True)
class Candidate:
    """The `segments` that would state `group`.

    Attributes:
        generated: an unconstrained rewriter's line, which is printed instead of the segments.
        violation: why the guard rejected such a line.
    """

    group: Group
    segments: Variant
    generated: Line | None = None
    violation: str | None = None


class SummaryBuilder:
    """Accepts candidates for the `groups` of `graph` in order, while they are within `limit`."""

    def __init__(self, graph: SegmentGraph, groups: Iterator[Group], limit: LengthLimit) -> None:
        self._graph, self._groups, self._limit = graph, groups, limit
        self._scores: dict[int, float] = {}
        """For each selected segment, the score of the group that added it."""
        self._generated: list[Line] = []
        self._covered_sentences: set[int] = set()
        self._line_terms: list[list[str]] = []
        self._violations: Counter[str] = Counter()
        self._accepted: list[Candidate] = []
        self._oversized: list[Candidate] = []
        self._rejection_count = 0
        self._predicted_group_count = 0
        self._headings = find_printed_headings(graph.document, limit)
        self._size = (0, 0)
        """An upper bound on the length and the line count. It is exact before each round."""

    def offer_relevant_sentences(self, query: str) -> None:
        """Offer the sentences that may answer `query`, uncompressed and most relevant first."""
        relevance = compute_relevance(self._graph, query)
        for index in (-relevance).argsort(kind="stable").tolist():
            if relevance[index] < _MIN_RELEVANCE:
                break
            if find_selectable_segments(self._graph, index):
                group = Group([index], round(float(relevance[index]), 4))
                self.offer_candidate(Candidate(group, find_variants(self._graph, index)[0]))
        self._rejection_count = 0

    def build_requests(self, *, unconstrained: bool) -> list[RewriteRequest]:
        """Return the next requests for a rewriter. There are none once the summary is complete."""
        graph, limit = self._graph, self._limit
        groups = (g for g in self._groups if g.sentences[0] not in self._covered_sentences)
        length, line_count = self._size = self._measure_size(self._render_lines())
        # A token is counted as a word here, which only sets the number of requests.
        remaining_words = None if limit.max_length is None else limit.max_length - length
        if not limit.is_capped:
            batch, self._groups = list(takewhile(lambda g: g.before_stop, groups)), iter(())
            self._predicted_group_count += len(batch)
        elif self._rejection_count >= _MAX_CONSECUTIVE_REJECTIONS or (
            not self._scores and len(self._oversized) >= _MAIN_GROUP_COUNT
        ):
            batch = []
        else:
            count = (limit.facts or 0) - line_count
            if remaining_words or (remaining_words == 0 and not self._scores):
                count = remaining_words // _TYPICAL_LINE_WORDS + 2
            batch = list(islice(groups, max(min(count, _MAX_GROUPS_PER_ROUND), 0)))
        if unconstrained:
            return [RewriteRequest.from_group(graph, group) for group in batch]
        add_partners = remaining_words is None or remaining_words >= _MIN_WORDS_FOR_PARTNERS
        return build_rewrite_requests(
            graph, batch, self._covered_sentences, add_partners=add_partners
        )

    def offer_candidate(self, candidate: Candidate) -> None:
        """Accept `candidate`, or under the limit the shortest variant of its head sentence."""
        head = candidate.group.sentences[0]
        if head in self._covered_sentences:
            return
        self._rejection_count += 1
        if not self._is_eligible(candidate.group) or self._is_repetition(candidate):
            return
        if not self._limit.is_capped and self._exceeds_predicted_length(candidate):
            return
        if not self._is_within_limit(candidate):
            shorter = [
                replace(candidate, segments=variant, generated=None)
                for variant in find_variants(self._graph, head)
            ]
            # Of the variants that fit, the first is the least compressed.
            fitting = next(filter(self._is_within_limit, shorter), None)
            if not fitting:
                self._oversized.append(min(shorter, key=self._measure_size_with))
                return
            candidate = fitting
        self._accept_candidate(candidate)

    def fill_limit(self) -> None:
        """If too much of the limit is unused, add a sentence that fills it.

        The sentence may replace the last accepted candidates, but never the first.
        """
        graph, limit, accepted = self._graph, self._limit, self._accepted
        if limit.is_default or not (accepted and self._oversized and limit.max_length):
            return
        if limit.is_filled(*self._measure_size(self._render_lines())):
            return
        groups = [candidate.group for candidate in self._oversized]
        groups += islice(self._groups, _MAX_GROUPS_PER_ROUND)
        alternatives = [
            Candidate(group, variant)
            for group in groups
            if find_selectable_segments(graph, group.sentences[0])
            for variant in find_variants(graph, group.sentences[0])
        ]
        for count in range(len(accepted), 0, -1)[: _MAX_REPLACED_CANDIDATES + 1]:
            self._restore_candidates(accepted[:count])
            for candidate in alternatives:
                is_filled = limit.is_filled(*self._measure_size_with(candidate))
                if is_filled and not self._is_repetition(candidate):
                    self._accept_candidate(candidate)
                    return
        self._restore_candidates(accepted)

    def build_summary(self) -> Summary:
        """Return the summary. If nothing was within the limit, it states the first group."""
        if not self._scores and self._oversized:
            self._accept_candidate(self._oversized[0])
        sentences = self._graph.document.sentences
        units = [
            Unit(
                line.text,
                self._scores[line.segments[0]],
                [Span(sentences[index].start, sentences[index].end) for index in line.sentences],
            )
            for line in self._render_lines()
        ]
        guard = {"sentences": len(units), "replaced": self._violations.total(), **self._violations}
        return Summary("\n".join(unit.text for unit in units), units, guard)

    def _is_eligible(self, group: Group) -> bool:
        """Once a group has not fitted, neither a minor point nor a heading may replace it."""
        if not self._oversized:
            return True
        is_main = group.before_stop and len(self._oversized) < _MAIN_GROUP_COUNT
        is_selectable = bool(find_selectable_segments(self._graph, group.sentences[0]))
        return is_selectable and (is_main or bool(self._scores))

    def _is_repetition(self, candidate: Candidate) -> bool:
        """The paper's rule, ROUGE-L recall above 0.7, with either line as the reference."""
        terms = self._tokenize_candidate(candidate)
        matcher = LcsMatcher(terms)
        return any(
            matcher.compute_lcs_length(other) > _MAX_RECALL * min(len(terms), len(other))
            for other in self._line_terms
        )

    def _tokenize_candidate(self, candidate: Candidate) -> list[str]:
        if candidate.generated:
            return tokenize_terms(candidate.generated.text)
        return tokenize_terms(" ".join(render_lines(self._graph, candidate.segments)))

    def _exceeds_predicted_length(self, candidate: Candidate) -> bool:
        """The extractor predicts one line for each group, and a line of context counts as one."""
        line_count = self._measure_size_with(candidate)[1]
        return bool(self._scores) and line_count > self._predicted_group_count

    def _is_within_limit(self, candidate: Candidate) -> bool:
        if not self._limit.is_capped:
            return True
        return self._limit.allows_size(
            *self._bound_size_with(candidate)
        ) or self._limit.allows_size(*self._measure_size_with(candidate))

    def _bound_size_with(self, candidate: Candidate) -> tuple[int, int]:
        """An upper bound on the size with `candidate`, without rendering the whole summary."""
        lines = self._render_lines_of(self._compute_passage(candidate), candidate.generated)
        length, line_count = self._measure_size(lines)
        return self._size[0] + length + _LINE_MARGIN * line_count, self._size[1] + line_count + 1

    def _measure_size_with(self, candidate: Candidate) -> tuple[int, int]:
        selected = self._scores.keys() | self._compute_passage(candidate)
        lines = self._render_lines_of(selected, *self._generated, candidate.generated)
        return self._measure_size(lines)

    def _compute_passage(self, candidate: Candidate) -> set[int]:
        return set().union(*map(self._graph.compute_passage, candidate.segments))

    def _accept_candidate(self, candidate: Candidate) -> None:
        passage = self._compute_passage(candidate)
        if self._limit.is_capped:
            self._size = self._bound_size_with(candidate)
        self._scores |= dict.fromkeys(passage - self._scores.keys(), candidate.group.score)
        self._generated += filter(None, [candidate.generated])
        self._covered_sentences.update(self._graph.segments[i].sentence_index for i in passage)
        self._accepted.append(candidate)
        self._line_terms.append(self._tokenize_candidate(candidate))
        self._violations.update(filter(None, [candidate.violation]))
        self._rejection_count = 0

    def _restore_candidates(self, candidates: list[Candidate]) -> None:
        self._scores, self._generated, self._accepted, self._line_terms = {}, [], [], []
        self._covered_sentences, self._violations, self._size = set(), Counter(), (0, 0)
        for candidate in candidates:
            self._accept_candidate(candidate)

    def _render_lines(self) -> list[Line]:
        return self._render_lines_of(self._scores, *self._generated)

    def _render_lines_of(self, selected: Collection[int], *generated: Line | None) -> list[Line]:
        lines = render_summary(self._graph, selected, list(filter(None, generated)))
        return insert_headings(self._graph, lines, self._headings)

    def _measure_size(self, lines: list[Line]) -> tuple[int, int]:
        """Return the length in the limit's unit, and the line count."""
        return self._limit.measure_length("\n".join(line.text for line in lines)), len(lines)
