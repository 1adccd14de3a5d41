"""The dependency graph of a group: each document's own graph, and the conflicts between them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

from summarizer.labels.stemming import stem_word
from summarizer.text.constraints.dependencies import Passage, SegmentGraph
from summarizer.text.constraints.openings import find_bare_definites, has_opening_anaphor
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.group import DocumentGroup
from summarizer.text.tags import Entity, PartOfSpeech, Relation
from summarizer.text.word_classes import FUNCTION_WORDS

# Two segments say the same if they share this much of the shorter one's content words.
_REPEAT_SHARE_ACROSS_DOCUMENTS = 0.45
_REPEAT_SHARE_WITHIN_DOCUMENT = 0.7
_MIN_REPEATED_TERMS = 3
_CLOSED_CLASSES = frozenset(
    PartOfSpeech[name] for name in ("PRONOUN", "DETERMINER", "PREPOSITION", "CONJUNCTION", "MODAL")
)


class GroupGraph(SegmentGraph):
    """The disjoint union of `graphs`, one for each member of `group`.

    No segment depends on one of another member, and no name is taken from another member.
    """

    has_headings = False  # One would appear to cover the lines of the next member.

    def __init__(self, group: DocumentGroup, graphs: Sequence[SegmentGraph]) -> None:
        self.document, self.text = group.document, TaggedText(group.document)
        self.text.turns = []
        self.segments, self.is_statement, self._is_boilerplate = [], [], []
        self._sentence_starts, self._requirements, self._frames = [0], [], []
        self.references, self._unresolved = defaultdict(list), set()
        self.verbatim_sentences = set()
        self._member_indices: list[int] = []
        self._lead_segments: list[int] = []
        token_offset = 0
        for member_index, (graph, offset) in enumerate(zip(graphs, group.offsets, strict=True)):
            self._append_graph(graph, offset, token_offset)
            self._member_indices += [member_index] * len(graph.segments)
            token_offset += len(graph.text.words)
        self._token_starts = [segment.tokens.start for segment in self.segments]
        self._terms = list(map(self._compute_terms, range(len(self.segments))))
        self._segments_by_term: dict[str, set[int]] = defaultdict(set)
        for index, terms in enumerate(self._terms):
            for term in terms:
                self._segments_by_term[term].add(index)

    def has_conflict(self, new: Passage, selected: Set[int]) -> bool:
        """Whether `new` repeats a `selected` segment, or lets a line refer into another member."""
        for index in new:
            postings = (self._segments_by_term[term] & selected for term in self._terms[index])
            if any(self._is_repeat(index, other) for other in set().union(*postings)):
                return True
        return self._has_misleading_opening(new, sorted(new | selected))

    def _append_graph(self, graph: SegmentGraph, offset: int, token_offset: int) -> None:
        segment_offset, sentence_offset = len(self.segments), len(self.is_statement)

        def shift_tokens(tokens: range) -> range:
            return range(tokens.start + token_offset, tokens.stop + token_offset)

        def shift_segments(indices: Set[int]) -> set[int]:
            return {index + segment_offset for index in indices}

        self.segments += (
            replace(
                segment,
                sentence_index=segment.sentence_index + sentence_offset,
                tokens=shift_tokens(segment.tokens),
            )
            for segment in graph.segments
        )
        self.is_statement += graph.is_statement
        self._is_boilerplate += graph._is_boilerplate
        self._sentence_starts += (start + segment_offset for start in graph._sentence_starts[1:])
        self._requirements += map(shift_segments, graph._requirements)
        self._frames += map(shift_segments, graph._frames)
        self._unresolved |= shift_segments(graph._unresolved)
        self._lead_segments.append(segment_offset + _find_lead_segment(graph))
        self.verbatim_sentences |= {index + sentence_offset for index in graph.verbatim_sentences}
        self.text.turns += (
            turn and replace(turn, start=turn.start + offset) for turn in graph.text.turns
        )
        for index, references in graph.references.items():
            for reference in references:
                person = replace(reference.person, tokens=shift_tokens(reference.person.tokens))
                self.references[index + segment_offset].append(
                    replace(reference, tokens=shift_tokens(reference.tokens), person=person)
                )

    def _compute_terms(self, segment_index: int) -> frozenset[str]:
        words, parts_of_speech = self.text.words, self.text.tags.part_of_speech
        return frozenset(
            stem_word(words[token])
            for token in self.segments[segment_index].tokens
            if words[token][0].isalnum()
            and words[token] not in FUNCTION_WORDS
            and parts_of_speech[token] not in _CLOSED_CLASSES
        )

    def _is_repeat(self, index: int, other: int) -> bool:
        terms, other_terms = self._terms[index], self._terms[other]
        if self._member_indices[index] != self._member_indices[other]:
            share = _REPEAT_SHARE_ACROSS_DOCUMENTS
        elif self.segments[index].sentence_index != self.segments[other].sentence_index:
            share = _REPEAT_SHARE_WITHIN_DOCUMENT
        else:
            return False
        min_count = min(len(terms), len(other_terms))
        threshold = max(share * min_count, _MIN_REPEATED_TERMS)
        if len(terms & other_terms) < threshold:
            return terms == other_terms
        # "Acme made a record profit" does not repeat "Borel made a record profit".
        return not (
            self._find_names(index, Relation.SUBJECT) - other_terms
            and self._find_names(other, Relation.SUBJECT) - terms
        )

    def _find_names(self, index: int, relation: Relation | None = None) -> set[str]:
        """The stems of the proper nouns of a segment, or of those that have `relation`."""
        tags = self.text.tags
        return {
            stem_word(self.text.words[token])
            for token in self.segments[index].tokens
            if tags.part_of_speech[token] == PartOfSpeech.PROPER_NOUN
            and tags.entity[token] != Entity.TIME
            and relation in (None, tags.relation[token])
        }

    def _has_misleading_opening(self, new: Passage, indices: list[int]) -> bool:
        """Check the first line, in the sorted `indices`, of the member of `new` and the next."""
        get_member = self._member_indices.__getitem__
        start = bisect_left(indices, get_member(min(new)), key=get_member)
        stop = bisect_right(indices, get_member(min(new)), key=get_member)
        if stop < len(indices) and self._may_refer_back(indices[stop], indices[start:stop]):
            return True
        previous_start = start and bisect_left(
            indices, get_member(indices[start - 1]), key=get_member
        )
        first = indices[start]
        return first in new and self._may_refer_back(first, indices[previous_start:start])

    def _may_refer_back(self, index: int, preceding: list[int]) -> bool:
        """Whether segment `index` could be read as referring to the `preceding` member's lines."""
        segment, lead = self.segments[index], self._lead_segments[self._member_indices[index]]
        if segment.sentence_index in self.verbatim_sentences:  # Its anaphors are unknown.
            return index != lead
        if index in self._unresolved or has_opening_anaphor(self, index):
            return True
        nouns = find_bare_definites(self.text, segment.tokens)
        if index != lead:
            return bool(nouns) and not self._is_lead_paraphrased(lead, preceding)
        # A lead's "the council" is new to its reader, unless a council has just been printed.
        subjects = (noun for noun in nouns if self.text.tags.relation[noun] == Relation.SUBJECT)
        stems = {stem_word(self.text.words[noun]) for noun in subjects}
        return any(not stems.isdisjoint(self._terms[other]) for other in preceding)

    def _is_lead_paraphrased(self, lead: int, preceding: list[int]) -> bool:
        """Whether a `preceding` segment has introduced what the segment `lead` does."""
        names = self._find_names(lead)
        return bool(names) and any(
            names <= self._terms[other] and self._is_repeat(lead, other) for other in preceding
        )


def has_anaphoric_lead(graph: SegmentGraph) -> bool:
    """Whether the first statement of `graph` could be read as referring to a preceding line."""
    index = _find_lead_segment(graph)
    tokens = graph.segments[index].tokens
    return has_opening_anaphor(graph, index) or bool(find_bare_definites(graph.text, tokens))


def _find_lead_segment(graph: SegmentGraph) -> int:
    sentence_index = graph.is_statement.index(True) if any(graph.is_statement) else 0
    return graph.get_segment_indices(sentence_index).start
