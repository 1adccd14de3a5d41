"""The guard: whether a generated line claims only what its source sentences do."""

from bisect import bisect_right
from itertools import pairwise

from summarizer.models.fusion.alignment import Word, WordAlignment
from summarizer.models.fusion.compression import Variant
from summarizer.text import word_classes
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.tags import NOMINALS, Clause, Entity, PartOfSpeech

_OPTIONAL_WORDS = word_classes.ARTICLES | {"that", "and"}


def find_violation(graph: SegmentGraph, alignment: WordAlignment) -> str | None:
    """Return why the line of `alignment` may not be printed, or None. Jobs store these keys."""
    segments = find_stated_segments(graph, alignment)
    if alignment.find_new_words() or not segments:
        return "new_word"
    tags = graph.text.tags
    for first, second in _find_novel_bigrams(graph, alignment):
        if tags.entity[first] == tags.entity[second] == Entity.PERSON:
            return "new_name"
        is_number = tags.part_of_speech[first] == PartOfSpeech.NUMBER
        if is_number and tags.part_of_speech[second] in NOMINALS:
            return "new_number"
    sentences = {graph.segments[index].sentence_index for index in segments}
    speakers = {turn and turn.label for turn in map(graph.text.turns.__getitem__, sentences)}
    if not sentences <= alignment.sources.keys() or len(speakers) > 1:
        return "lost_attribution"
    if dropped := _find_dropped_words(graph, alignment, segments):
        return _classify_omission(graph, dropped, segments)
    return "lost_attribution" if _has_unnamed_person(graph, alignment, segments) else None


def find_stated_segments(graph: SegmentGraph, alignment: WordAlignment) -> Variant:
    """Return the segments that the line takes more than a name from, and their frames."""
    words = (w for w in alignment.source_words if w and w.key not in word_classes.FUNCTION_WORDS)
    tokens = [_find_token(graph, word) for word in words]
    content = [token for token in tokens if graph.text.tags.entity[token] != Entity.PERSON]
    frames = map(graph.compute_frame, set(map(graph.find_segment, content or tokens)))
    return tuple(sorted(set().union(*frames)))


def _find_token(graph: SegmentGraph, word: Word) -> int:
    """Return the last token of `word`, which has several if it is like "$1,200"."""
    return bisect_right(graph.text.starts, word.end - 1) - 1


def _find_novel_bigrams(graph: SegmentGraph, alignment: WordAlignment) -> list[tuple[int, int]]:
    """Return the token pairs that are adjacent in the line, but nowhere in its sources."""
    known = {(a.key, b.key) for words in alignment.sources.values() for a, b in pairwise(words)}
    pairs = zip(pairwise(alignment.words), pairwise(alignment.source_words), strict=True)
    return [
        (_find_token(graph, first), _find_token(graph, second))
        for (left, right), (first, second) in pairs
        if first and second and (first.key, second.key) not in known
        if alignment.line[left.end : right.start].isspace()
    ]


def _find_dropped_words(
    graph: SegmentGraph, alignment: WordAlignment, segments: Variant
) -> list[int]:
    """Return a token for each word of `segments` that the line lacks."""
    keys, text = {word.key for word in alignment.words}, graph.text
    pronouns = {
        r.tokens.start for i in segments for r in graph.references.get(i, ()) if r.is_pronoun
    }
    dropped = []
    for word in (word for words in alignment.sources.values() for word in words):
        token = _find_token(graph, word)
        is_required = any(token in graph.segments[index].tokens for index in segments)
        if is_required and word.key not in _OPTIONAL_WORDS and token not in pronouns:
            # Two sentences may share a subject, but one "not" cannot stand for two.
            is_negation = text.words[token] in word_classes.NEGATIONS
            if not (word in alignment.source_words if is_negation else word.key in keys):
                dropped.append(token)
    return dropped


def _classify_omission(graph: SegmentGraph, dropped: list[int], segments: Variant) -> str:
    text = graph.text
    words = {text.words[token] for token in dropped}
    clauses = {text.tags.clause[t] for index in segments for t in graph.segments[index].tokens}
    if not words.isdisjoint(word_classes.NEGATIONS):
        return "lost_negation"
    if Clause.COMPLEMENT in clauses and words.isdisjoint(word_classes.CONDITIONALS):
        return "lost_attribution"
    if all(text.tags.entity[token] == Entity.QUANTITY for token in dropped):
        return "new_number"
    return "lost_condition"


def _has_unnamed_person(graph: SegmentGraph, alignment: WordAlignment, segments: Variant) -> bool:
    """A resolved pronoun has no context in the graph, so the line must have the name."""
    keys = {word.key for word in alignment.words}
    references = (r for index in segments for r in graph.references.get(index, ()))
    return any(r.is_pronoun and r.person.name[-1] not in keys for r in references)
