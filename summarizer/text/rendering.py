"""Rendering selected segments as summary lines: one line for each source sentence."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.constraints.mentions import Mention
from summarizer.text.constraints.persons import PersonReference
from summarizer.text.document import Document
from summarizer.text.formatting import format_line
from summarizer.text.headings import Heading
from summarizer.text.segmentation.boundaries import CONNECTIVE
from summarizer.text.tags import VERBS, Clause, PartOfSpeech

# After a dropped aside, a comma before one of these would separate a phrase from its head.
_CONTINUATIONS = VERBS | {PartOfSpeech.PREPOSITION, PartOfSpeech.CONJUNCTION}


def render_lines(graph: SegmentGraph, selected: Collection[int]) -> list[str]:
    """Render the segments of `graph` whose indices are `selected`, in source order."""
    renderer = LineRenderer(graph)
    return [
        renderer.render_line(list(indices))
        for _, indices in groupby(sorted(selected), lambda i: graph.segments[i].sentence_index)
    ]


def find_spans(graph: SegmentGraph, indices: list[int]) -> Iterator[tuple[int, int]]:
    """The character span of each run of adjacent segments among the sorted `indices`."""
    text, segments = graph.text, graph.segments
    sentence_index = segments[indices[0]].sentence_index
    sentence = graph.document.sentences[sentence_index]
    all_indices = graph.get_segment_indices(sentence_index)
    for _, pairs in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        is_first, is_last = run[0] == all_indices[0], run[-1] == all_indices[-1]
        yield (
            sentence.facts[0].start if is_first else text.starts[segments[run[0]].tokens.start],
            sentence.end if is_last else text.ends[segments[run[-1]].tokens.stop - 1],
        )


class LineRenderer:
    """Renders the lines of one summary of `graph` in order, as each depends on those before it."""

    def __init__(self, graph: SegmentGraph) -> None:
        self._graph, self._text = graph, graph.text
        self._introduced: set[Mention] = set()
        self._previous_segment = -2
        self._previous_persons: set[Mention] = set()

    def render_line(self, indices: list[int]) -> str:
        """Render the segments at `indices`, which are sorted and lie in one sentence."""
        graph, source = self._graph, self._graph.document.text
        sentence_index = graph.segments[indices[0]].sentence_index
        if sentence_index in graph.verbatim_sentences:
            return " ".join(
                graph.document.get_text(graph.document.sentences[sentence_index]).split()
            )
        follows_source = self._previous_segment == indices[0] - 1
        replacements = self._choose_replacements(indices, follows_source)
        spans = list(find_spans(graph, indices))
        sentence = graph.document.sentences[sentence_index]
        is_first = indices[0] == graph.get_segment_indices(sentence_index).start
        if is_first and follows_source and CONNECTIVE.match(source, sentence.start):
            # What "But" answers is in the summary, so the word is restored.
            spans[0] = (sentence.start, spans[0][1])
        self._previous_segment = indices[-1]

        turn = self._text.turns[sentence_index]
        if turn:
            spans[0] = (min(max(spans[0][0], turn.start), spans[0][1]), spans[0][1])
        parts: list[str] = []
        for start, end in spans:
            if parts:
                parts.append(self._get_separator(indices, start))
            for replaced_start, replaced_end, name in replacements:
                if start <= replaced_start < end:
                    parts += (source[start:replaced_start], name)
                    start = replaced_end
            parts.append(source[start:end])
        line = format_line("".join(parts), source, is_decoded=bool(graph.document.structure))
        return f"{turn.label} {line}".rstrip() if turn else line

    def _get_separator(self, indices: list[int], offset: int) -> str:
        """What joins the segment that starts at `offset` to the line, after a dropped aside."""
        text, segments = self._text, self._graph.segments
        position = next(
            p for p, i in enumerate(indices) if text.starts[segments[i].tokens.start] == offset
        )
        previous, segment = (segments[index] for index in indices[position - 1 : position + 1])
        token = segment.tokens.start
        if text.words[token - 1] == "and":
            return ", and " if segment.role == Clause.COORDINATE else " and "
        is_adverb = text.tags.part_of_speech[token] == PartOfSpeech.ADVERB
        head = min(token + is_adverb, segment.tokens[-1])
        continues = text.tags.part_of_speech[head] in _CONTINUATIONS
        return " " if continues and previous.role != Clause.ASIDE else ", "

    def _choose_replacements(
        self, indices: list[int], follows_source: bool
    ) -> list[tuple[int, int, str]]:
        """The spans to replace by a name: a first mention, and a pronoun out of its context."""
        text, replacements = self._text, []
        references = [r for index in indices for r in self._graph.references.get(index, ())]
        for reference in references:
            person, tokens = reference.person, reference.tokens
            is_introduced = person in self._introduced
            if reference.is_pronoun:
                is_clear = follows_source and person in self._previous_persons
            else:
                is_clear = is_introduced
            if reference.is_replaceable and not is_clear:
                name = self._format_name(reference, is_introduced)
                replacements.append((text.starts[tokens.start], text.ends[tokens[-1]], name))
                self._introduced.add(person)
            elif len(tokens) > 1 and not reference.is_pronoun:
                self._introduced.add(person)
        self._previous_persons = {reference.person for reference in references}
        return replacements

    def _format_name(self, reference: PersonReference, is_introduced: bool) -> str:
        words = self._text.get_text(reference.person.tokens).split()
        return words[-1] if is_introduced and not reference.has_namesake else " ".join(words)


def render_longest_line(graph: SegmentGraph, indices: Sequence[int]) -> str:
    """Render the line for `indices` with the most words that it can have in any summary."""
    sentence = graph.document.sentences[graph.segments[indices[0]].sentence_index]
    line = LineRenderer(graph).render_line(list(indices))
    connective = CONNECTIVE.match(graph.document.text, sentence.start)
    return f"{connective[0].strip()} {line}" if connective else line


def render_heading(heading: Heading) -> str:
    """Render `heading` as a Markdown heading line."""
    return f"## {heading.text}"


def find_heading_sentences(document: Document, heading: Heading) -> range:
    """The indices of the sentences of `heading`: a period can split one in `document`."""
    sentences, start = document.sentences, heading.sentence_index
    for stop in range(start + 1, len(sentences)):
        text = document.text[sentences[start].start : sentences[stop - 1].end]
        if len(text.split()) >= len(heading.text.split()):
            return range(start, stop)
    return range(start, len(sentences))


def find_fact_spans(graph: SegmentGraph, indices: list[int]) -> Iterator[tuple[int, int]]:
    """The character span of the part of each fact that the segments at `indices` cover."""
    facts = graph.document.sentences[graph.segments[indices[0]].sentence_index].facts
    for start, end in find_spans(graph, indices):
        for fact in facts:
            if fact.start < end and start < fact.end:
                yield max(start, fact.start), min(end, fact.end)
