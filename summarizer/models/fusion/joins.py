"""Joining two lines with "and", where nothing in either can take scope over the other."""

import re
from dataclasses import dataclass

from summarizer.labels.rouge import LcsMatcher
from summarizer.models.fusion.compression import Variant
from summarizer.text import word_classes
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.constraints.persons import PersonReference
from summarizer.text.constraints.retractions import has_retraction_cue
from summarizer.text.tags import NOMINALS, VERBS, Clause, PartOfSpeech, Relation

_MIN_CLAUSE_TOKENS, _MAX_CLAUSE_TOKENS = 4, 32
_MAX_SENTENCE_DISTANCE = 6
_MAX_SHARED_FRACTION = 0.4
_SCOPE_WORDS = word_classes.NEGATIONS | word_classes.CONDITIONALS | word_classes.RESTRICTIVES
_DELIMITERS = frozenset(",;:–—-")
_NOUN_PHRASE_TAGS = NOMINALS | {
    PartOfSpeech.PRONOUN,
    PartOfSpeech.DETERMINER,
    PartOfSpeech.ADJECTIVE,
    PartOfSpeech.NUMBER,
}


@dataclass(frozen=True, slots=True)
class Join:
    """How a second line continues the first.

    Attributes:
        conjunction: what replaces the first line's period.
        verb: where the second line resumes, if it shares its subject with the first.
        function_word: the second line's first word, if its capital only marks a sentence start.
    """

    conjunction: str = ", and "
    verb: str = ""
    function_word: str = ""

    def join_lines(self, first: str, second: str) -> str:
        """Join the rendered lines `first` and `second`."""
        if self.verb and (match := re.search(rf"(?<= ){re.escape(self.verb)}\b", second)):
            second = second[match.start() :]
        elif re.match(rf"{re.escape(self.function_word)}\b(?<=\w)", second, re.IGNORECASE):
            second = second[0].lower() + second[1:]
        has_abbreviation = "." in first.split()[-1][:-1] and first[-2].isalpha()
        return f"{first if has_abbreviation else first[:-1]}{self.conjunction}{second}"


@dataclass(frozen=True, slots=True)
class _Statement:
    """A variant that starts with its subject. `tokens` excludes its asides."""

    variant: Variant
    sentence_index: int
    tokens: list[int]
    subject: int
    verb: int


def find_join(graph: SegmentGraph, first: Variant, second: Variant) -> Join | None:
    """Return how to join the variants `first` and `second` of two sentences, if that is safe."""
    leading, following = _parse_statement(graph, first), _parse_statement(graph, second)
    if not (leading and following and _can_lead(graph, leading) and _can_follow(graph, following)):
        return None
    text = graph.text
    words, other_words = ([text.words[t] for t in s.tokens] for s in (leading, following))
    shared_count = LcsMatcher(words[:-1]).compute_lcs_length(other_words[:-1])
    if (
        shared_count > _MAX_SHARED_FRACTION * min(len(words), len(other_words))
        or following.sentence_index - leading.sentence_index > _MAX_SENTENCE_DISTANCE
    ):
        return None
    if _has_same_subject(graph, leading, following):
        conjunction = " and " if len(first) == 1 and "and" not in words else ", and "
        return Join(conjunction, verb=text.get_text(range(following.verb, following.verb + 1)))
    if not _has_same_topic(graph, leading, following):
        return None
    start = following.tokens[0]
    if text.tags.part_of_speech[start] == PartOfSpeech.PROPER_NOUN:
        return Join()
    # Before any other word, the tags do not show reliably whether the capital is a name's.
    is_anaphoric = other_words[0] in {"the", *word_classes.THIRD_PERSON_PRONOUNS}
    return Join(function_word=other_words[0]) if is_anaphoric else None


def _parse_statement(graph: SegmentGraph, variant: Variant) -> _Statement | None:
    """Return None for a variant with a quotation, a speaker, a qualifier or a fronted phrase."""
    text, tags = graph.text, graph.text.tags
    segments = [graph.segments[index] for index in variant]
    sentence_index = segments[0].sentence_index
    sentence = text.sentences[sentence_index]
    tokens = [t for segment in segments if segment.role != Clause.ASIDE for t in segment.tokens]
    if (
        not _MIN_CLAUSE_TOKENS <= len(tokens) <= _MAX_CLAUSE_TOKENS
        or not graph.is_statement[sentence_index]
        or text.turns[sentence_index]
        or graph.document.text[graph.document.sentences[sentence_index].end - 1] != "."
        or any(text.is_quoted[sentence.start : sentence.stop])
        or any(graph.compute_frame(index).difference(variant) for index in variant)
        or has_retraction_cue(text.get_text(sentence))
        or any(_is_qualifier(graph, token) for token in tokens[:-1])
    ):
        return None
    verb = next((token for token in tokens if tags.part_of_speech[token] in VERBS), None)
    subject = text.find_subject(range(tokens[0], verb or 0))
    if verb is None or subject is None or tags.part_of_speech[tokens[0]] not in _NOUN_PHRASE_TAGS:
        return None
    return _Statement(variant, sentence_index, tokens, subject, verb)


def _is_qualifier(graph: SegmentGraph, token: int) -> bool:
    """A delimiter counts: what it sets off may be an attribution that the tagger missed."""
    text = graph.text
    return (
        text.words[token] in _SCOPE_WORDS
        or text.tags.clause[token] in (Clause.ADVERBIAL, Clause.CONJUNCT, Clause.UNKNOWN)
        or (text.words[token] in _DELIMITERS and text.starts[token + 1] > text.ends[token])
    )


def _can_lead(graph: SegmentGraph, statement: _Statement) -> bool:
    """The second line must not be readable as part of an embedded or modal clause."""
    tags = graph.text.tags
    parts_of_speech = [tags.part_of_speech[token] for token in statement.tokens]
    return (
        parts_of_speech.count(PartOfSpeech.FINITE_VERB) == 1
        and PartOfSpeech.MODAL not in parts_of_speech
        and all(tags.clause[token] != Clause.COMPLEMENT for token in statement.tokens)
        and graph.segments[statement.variant[-1]].role != Clause.ASIDE
    )


def _can_follow(graph: SegmentGraph, statement: _Statement) -> bool:
    """A sentence that starts with "But" or a dateline does not continue another."""
    text, start = graph.text, statement.tokens[0]
    return (
        text.starts[start] == graph.document.sentences[statement.sentence_index].start
        and all(text.tags.clause[token] != Clause.COORDINATE for token in statement.tokens)
        and text.tags.clause[statement.verb] == Clause.MAIN
        and text.tags.part_of_speech[statement.verb] != PartOfSpeech.NONFINITE_VERB
    )


def _has_same_subject(graph: SegmentGraph, first: _Statement, second: _Statement) -> bool:
    """Whether the second subject adds nothing to the first. A second "a man" is another man."""
    subject = range(second.tokens[0], second.verb)
    first_reference, reference = _find_person(graph, first), _find_person(graph, second)
    if first_reference and reference:
        return (
            reference.person == first_reference.person
            and reference.tokens == subject
            and (len(subject) == 1 or len(first_reference.tokens) > 1)
        )
    words = graph.text.get_words(subject)
    return words[0] == "the" and words == graph.text.get_words(range(first.tokens[0], first.verb))


def _find_person(graph: SegmentGraph, statement: _Statement) -> PersonReference | None:
    """Return the reference that is the subject, unless that is coordinated with another."""
    if Relation.CONJUNCT in graph.text.tags.relation[statement.subject : statement.verb]:
        return None
    references = graph.references.get(statement.variant[0], ())
    return next((r for r in references if statement.subject in r.tokens), None)


def _has_same_topic(graph: SegmentGraph, first: _Statement, second: _Statement) -> bool:
    text = graph.text
    if not graph.compute_passage(second.variant[0]).isdisjoint(first.variant):
        return True
    if second.sentence_index == first.sentence_index + 1 and text.words[second.tokens[0]] == "the":
        return True
    nouns = {text.words[t] for t in first.tokens if text.tags.part_of_speech[t] in NOMINALS}
    return any(text.words[token] in nouns for token in range(second.tokens[0], second.verb))
