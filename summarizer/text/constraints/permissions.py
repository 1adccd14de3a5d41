"""Where a sentence may be cut. It stays whole unless the tags show that a cut is safe.

Two constituents may be dropped: a final clause that "and" coordinates, and a non-restrictive
aside. Neither may negate, condition, restrict or dispute anything.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from summarizer.text import word_classes
from summarizer.text.constraints.retractions import has_retraction_cue
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.tags import VERBS, Clause, Entity, PartOfSpeech, Relation

MIN_CONFIDENCE = 60
"""The mean probability, in percent, that the tagger must give the role of a dropped clause."""
_MIN_CLAUSE_TOKENS = 4
_MAX_SENTENCE_TOKENS = 200
_ASIDE = re.compile(b"%c+" % Clause.ASIDE)
_COORDINATED = re.compile(b"[%c%c]" % (Clause.COORDINATE, Clause.CONJUNCT))
_SCOPE_WORDS = word_classes.NEGATIONS | word_classes.CONDITIONALS
_QUALIFYING_WORDS = _SCOPE_WORDS | word_classes.RESTRICTIVES
_INCOMPLETE_ENDINGS = VERBS | {
    PartOfSpeech.PREPOSITION,
    PartOfSpeech.DETERMINER,
    PartOfSpeech.PUNCTUATION,
}
_ADVERBIAL_STARTS = VERBS | {
    PartOfSpeech.PREPOSITION,
    PartOfSpeech.ADVERB,
    PartOfSpeech.SUBORDINATOR,
}


@dataclass(frozen=True, slots=True)
class Segment:
    """The unit of selection: a whole sentence, or a part of one between permitted cuts.

    Attributes:
        tokens: its token range. The delimiters of a cut belong to neither neighbour.
        role: MAIN for the first clause, or else why it may be dropped. A COORDINATE segment
            may also be printed without the first clause.
    """

    sentence_index: int
    tokens: range
    role: Clause = Clause.MAIN


def split_into_segments(text: TaggedText, sentence_index: int) -> list[Segment]:
    """Divide the sentence at `sentence_index` of `text` at every permitted cut."""
    sentence = text.sentences[sentence_index]
    words = text.get_words(sentence)
    is_declarative = words and (words[-1] == "." or words[-1].isalnum())
    if not (is_declarative and _MIN_CLAUSE_TOKENS < len(words) <= _MAX_SENTENCE_TOKENS):
        return [Segment(sentence_index, sentence)]
    segments = []
    for clause, role in _split_coordination(text, sentence):
        start = clause.start
        for aside in _find_asides(text, clause):
            if aside.start - 1 > start:
                segments.append(Segment(sentence_index, range(start, aside.start - 1), role))
                segments.append(Segment(sentence_index, aside, Clause.ASIDE))
                start = aside.stop + 1
        if start < clause.stop:
            segments.append(Segment(sentence_index, range(start, clause.stop), role))
    return segments


def _split_coordination(text: TaggedText, sentence: range) -> list[tuple[range, Clause]]:
    whole = [(sentence, Clause.MAIN)]
    if not (match := _COORDINATED.search(text.tags.clause, sentence.start + 1, sentence.stop)):
        return whole
    start = match.start() + (text.words[match.start()] == "and")
    if text.words[start - 1] != "and":
        return whole
    first = range(sentence.start, start - 1 - (text.get_word(start - 2) == ","))
    second = range(start, sentence.stop)
    if not (_is_complete_clause(text, first) and _is_droppable_conjunct(text, second)):
        return whole
    is_independent = text.tags.clause[start] == Clause.COORDINATE and _is_unframed(text, first)
    return [
        (first, Clause.MAIN),
        (second, Clause.COORDINATE if is_independent else Clause.CONJUNCT),
    ]


def _is_complete_clause(text: TaggedText, tokens: range) -> bool:
    """Whether a first conjunct is true without the second, which "not A and B" is not."""
    words = text.get_words(tokens)
    return (
        len(tokens) >= _MIN_CLAUSE_TOKENS
        and text.tags.part_of_speech[tokens[-1]] not in _INCOMPLETE_ENDINGS
        and _has_main_clause(text, tokens)
        and _SCOPE_WORDS.isdisjoint(words)
        and word_classes.CORRELATIVES.isdisjoint(words)
        and not {":", ";", "only"}.intersection(words)
    )


def _has_main_clause(text: TaggedText, tokens: range) -> bool:
    tags = text.tags
    main = [token for token in tokens if tags.clause[token] == Clause.MAIN]
    # "Figures gathered by Tesh" has a participle, which the tagger may take for the past tense.
    finite_verbs = [
        token
        for token in main
        if tags.part_of_speech[token] in (PartOfSpeech.FINITE_VERB, PartOfSpeech.MODAL)
        and text.get_word(token + 1) != "by"
    ]
    relations = {tags.relation[token] for token in main}
    return (
        bool(finite_verbs)
        and Relation.ROOT in relations
        and not relations.isdisjoint((Relation.SUBJECT, Relation.EXPLETIVE))
    )


def _is_droppable_conjunct(text: TaggedText, tokens: range) -> bool:
    clauses, words = text.tags.clause, text.words
    if len(tokens) < _MIN_CLAUSE_TOKENS or words[tokens.start] in word_classes.DEMONSTRATIVES:
        return False
    for token in tokens[:-1]:
        if clauses[token] not in (Clause.COORDINATE, Clause.CONJUNCT, Clause.ASIDE):
            return False
        # What follows a comma may attribute or qualify both conjuncts.
        is_delimiter = words[token] in ",;:–—" or (words[token] == "-" and _is_spaced(text, token))
        if (
            is_delimiter
            and _is_spaced(text, token)
            and Clause.ASIDE not in clauses[token - 1 : token + 2]
        ):
            return False
    return _is_droppable(text, tokens)


def _is_spaced(text: TaggedText, token: int) -> bool:
    return text.starts[token + 1] > text.ends[token]


def _is_unframed(text: TaggedText, tokens: range) -> bool:
    """Whether a first clause has nothing whose scope could extend over the second."""
    tags = text.tags
    return (
        tags.part_of_speech[tokens.start] not in _ADVERBIAL_STARTS
        and set(tags.clause[tokens.start : tokens.stop]) <= {Clause.MAIN, Clause.ASIDE}
        and PartOfSpeech.MODAL not in tags.part_of_speech[tokens.start : tokens.stop]
        and not has_retraction_cue(text.get_text(tokens))
    )


def _find_asides(text: TaggedText, clause: range) -> Iterator[range]:
    """The asides of `clause` that may be dropped. A final one includes the period."""
    for match in _ASIDE.finditer(text.tags.clause, clause.start + 1, clause.stop):
        start, stop = match.span()
        is_final = stop >= clause.stop - (text.words[clause.stop - 1] == ".")
        aside = range(start, clause.stop if is_final else stop)
        is_delimited = text.words[start - 1] == "," and (is_final or text.words[stop] == ",")
        if (
            is_delimited
            and _is_spaced(text, start - 1)
            and _describes_antecedent(text, aside, is_final)
            and _is_droppable(text, aside)
            and _has_main_clause(text, text.sentences[text.find_sentence_index(start) or 0])
        ):
            yield aside


def _describes_antecedent(text: TaggedText, aside: range, is_final: bool) -> bool:
    """Whether `aside` describes the noun before it. A final one may comment on the whole claim."""
    tags, opening = text.tags, text.words[aside.start]
    antecedent = aside.start - 2
    is_person = tags.entity[antecedent] == Entity.PERSON
    is_name = tags.part_of_speech[antecedent] == PartOfSpeech.PROPER_NOUN
    if opening in word_classes.RELATIVE_PRONOUNS:
        # "Residents, who ..." is often a restrictive clause with a stray comma.
        is_plural = tags.part_of_speech[antecedent] == PartOfSpeech.PLURAL_NOUN
        is_ambiguous = opening == "where" or (is_final and opening == "which")
        return (is_name and tags.entity[antecedent] != Entity.TIME) or not (
            is_plural or is_ambiguous
        )
    # An apposition that names someone identifies the noun before it.
    is_description = is_person or (is_name and opening in word_classes.ARTICLES and not is_final)
    return is_description and Entity.PERSON not in tags.entity[aside.start : aside.stop]


def _is_droppable(text: TaggedText, tokens: range) -> bool:
    words = text.get_words(tokens)
    preceding = text.words[max(tokens.start - _MAX_SENTENCE_TOKENS, 0) : tokens.start]
    return (
        sum(text.tags.clause_confidence[tokens.start : tokens.stop]) >= MIN_CONFIDENCE * len(tokens)
        and not (text.is_quoted[tokens.start - 1] or text.is_quoted[tokens[-1]])
        and preceding.count("(") <= preceding.count(")")
        and words.count("(") == words.count(")")
        and _QUALIFYING_WORDS.isdisjoint(words)
        and not has_retraction_cue(text.get_text(tokens))
    )
