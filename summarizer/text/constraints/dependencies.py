"""The dependency graph of a document's segments: what each must be printed with."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from itertools import chain, pairwise

from summarizer.text.constraints.anaphora import AnaphorResolver
from summarizer.text.constraints.lists import link_lists
from summarizer.text.constraints.permissions import Segment, split_into_segments
from summarizer.text.constraints.persons import PersonReference, PersonResolver
from summarizer.text.constraints.quotations import link_quotations
from summarizer.text.constraints.retractions import link_retractions
from summarizer.text.constraints.structure import detect_boilerplate, find_statements
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.document import Document
from summarizer.text.tags import NOMINALS, VERBS, Clause, PartOfSpeech
from summarizer.text.word_classes import AUXILIARIES

type Passage = frozenset[int]
"""Indices of segments that can be printed with no others."""

MAX_PASSAGE_SEGMENTS = 32
"""In a form or a log every line may seem to need the last. A longer chain is not followed."""
_MIN_UNTERMINATED_TOKENS = 10
_UNCERTAIN_BOUNDARY = re.compile(r"(?:\b[A-Z]\.[A-Z]\.|\w [A-Z]\w+!) [A-Z]\Z")
_MAX_ENDING_CHARS = 30
_OPEN_CLASSES = NOMINALS | VERBS | {PartOfSpeech.ADJECTIVE}


class SegmentGraph:
    """Divides `document` into segments, and links each to those that it depends on.

    Args:
        whole_sentences: permit no cut, so that each sentence is one segment.

    Attributes:
        is_statement: whether each sentence asserts something, unlike a heading or a caption.
        references: by segment, the names and pronouns that denote a known person.
        verbatim_sentences: those that are not English, and so are printed as they are.
        has_headings: whether a long summary may print headings.
    """

    has_headings = True

    def __init__(self, document: Document, *, whole_sentences: bool = False) -> None:
        self.document, self.text = document, TaggedText(document)
        is_worded, self._is_boilerplate = find_statements(document), detect_boilerplate(document)
        self.is_statement = [
            not is_boilerplate
            and (is_worded[index] or _is_unterminated_statement(self.text, index))
            for index, is_boilerplate in enumerate(self._is_boilerplate)
        ]
        self.segments: list[Segment] = []
        self._sentence_starts = [0]
        for index, tokens in enumerate(self.text.sentences):
            whole = [Segment(index, tokens)]
            self.segments += whole if whole_sentences else split_into_segments(self.text, index)
            self._sentence_starts.append(len(self.segments))
        self._token_starts = [segment.tokens.start for segment in self.segments]
        self._requirements: list[set[int]] = [set() for _ in self.segments]
        self._link_clauses()
        self._link_sentences(
            chain(
                link_quotations(document),
                link_lists(document),
                link_retractions(self.text),
                _link_uncertain_boundaries(document),
            )
        )
        self._frames = [set(requirements) for requirements in self._requirements]

        self.references: dict[int, list[PersonReference]] = defaultdict(list)
        self._unresolved: set[int] = set()
        self.verbatim_sentences: set[int] = set()
        if document.is_english:
            self._link_references(is_worded)
        else:
            self.verbatim_sentences.update(range(len(document.sentences)))

    def _link_references(self, is_worded: list[bool]) -> None:
        """Link anaphors to the running text: statements and questions, but no heading."""
        source = self.document.text
        is_context = [
            worded or source[sentence.end - 1] == "?"
            for worded, sentence in zip(is_worded, self.document.sentences, strict=True)
        ]
        # A caption that is worded as a statement counts: the next "he" may be the man it names.
        persons = PersonResolver(self.text, is_context)
        pairs = zip(is_context, self._is_boilerplate, strict=True)
        anaphors = AnaphorResolver(self.text, [context and not skip for context, skip in pairs])
        # A name that is replaced by the full name needs no context.
        replaced = {reference.tokens[-1] for reference in persons.references}
        anaphor_links = (link for link in anaphors.links if link[0] not in replaced)
        for token, antecedent in chain(persons.links, anaphor_links):
            self._requirements[self.find_segment(token)].add(self.find_segment(antecedent))
        self._unresolved = set(map(self.find_segment, persons.unresolved + anaphors.unresolved))
        for reference in persons.references:
            self.references[self.find_segment(reference.tokens.start)].append(reference)

    def get_segment_indices(self, sentence_index: int) -> range:
        return range(*self._sentence_starts[sentence_index : sentence_index + 2])

    def find_segment(self, token: int) -> int:
        """The index of the last segment that starts at `token` or before it."""
        return max(bisect_right(self._token_starts, token) - 1, 0)

    def compute_passage(self, segment_index: int) -> Passage:
        """The segment at `segment_index`, with all that it depends on."""
        return _compute_closure(segment_index, self._requirements)

    def compute_frame(self, segment_index: int) -> Passage:
        """The passage, without the segments that only hold an antecedent."""
        return _compute_closure(segment_index, self._frames)

    def is_selectable(self, segment_index: int, passage: Passage) -> bool:
        """Whether a segment is a statement whose `passage` is complete and has no boilerplate."""
        return (
            self.is_statement[self.segments[segment_index].sentence_index]
            and len(passage) < MAX_PASSAGE_SEGMENTS
            and self._unresolved.isdisjoint(passage)
            and not any(self._is_boilerplate[self.segments[i].sentence_index] for i in passage)
        )

    def has_conflict(self, new: Passage, selected: Set[int]) -> bool:
        """Whether `new` must not be printed with `selected`. Only a group has conflicts."""
        return False

    def _link_clauses(self) -> None:
        """The parts of a clause need one another. An aside and a conjunct need what precedes."""
        for start, stop in pairwise(self._sentence_starts):
            previous = start
            for index in range(start + 1, stop):
                role = self.segments[index].role
                if role == self.segments[previous].role:
                    self._requirements[previous].add(index)
                if role != Clause.COORDINATE or role == self.segments[previous].role:
                    self._requirements[index].add(previous)
                if role != Clause.ASIDE:
                    previous = index

    def _link_sentences(self, links: Iterable[tuple[int, int]]) -> None:
        """Every segment of a dependent sentence needs the whole of the required one."""
        for dependent, required in links:
            for index in self.get_segment_indices(dependent):
                self._requirements[index].update(self.get_segment_indices(required))


def _link_uncertain_boundaries(document: Document) -> Iterator[tuple[int, int]]:
    """Keep together two sentences whose boundary may be inside a name: "U.S. Navy", "Go! Club"."""
    for index, (first, second) in enumerate(pairwise(document.sentences)):
        ending = document.text[max(first.end - _MAX_ENDING_CHARS, first.start) : second.start + 1]
        if _UNCERTAIN_BOUNDARY.search(ending):
            first_word = document.tokens.find_indices([second.start])[0]
            if not document.tags or document.tags.part_of_speech[first_word] in _OPEN_CLASSES:
                yield from ((index, index + 1), (index + 1, index))


def _is_unterminated_statement(text: TaggedText, sentence_index: int) -> bool:
    """Whether a line with no final period reports an event, as a standfirst or a caption may.

    Headlines and descriptions of a picture are short, or are in the simple present.
    """
    tokens = text.sentences[sentence_index]
    if len(tokens) < _MIN_UNTERMINATED_TOKENS or text.document.sentences[sentence_index].fragment:
        return False
    if not text.words[tokens[-1]].isalnum() or ":" in text.get_words(tokens):
        return False
    tags = text.tags
    for token in tokens:
        if tags.clause[token] == Clause.MAIN:
            if tags.part_of_speech[token] == PartOfSpeech.MODAL:
                return True
            if tags.part_of_speech[token] == PartOfSpeech.FINITE_VERB:
                subject = text.find_subject(range(tokens.start, token))
                # After a singular subject, the simple present has the agreement marker -s.
                is_past = (
                    subject is not None
                    and tags.part_of_speech[subject] != PartOfSpeech.PLURAL_NOUN
                    and not text.words[token].endswith("s")
                )
                return is_past or text.words[token] in AUXILIARIES
    return False


def _compute_closure(start: int, requirements: list[set[int]]) -> Passage:
    closure, queue = {start}, [start]
    for index in queue:
        for required in sorted(requirements[index] - closure):
            if len(closure) < MAX_PASSAGE_SEGMENTS:
                closure.add(required)
                queue.append(required)
    return frozenset(closure)
