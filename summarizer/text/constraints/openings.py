"""Which lines can follow a line of another document without appearing to refer to it."""

from summarizer.text import word_classes
from summarizer.text.constraints.dependencies import SegmentGraph
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.tags import NOMINALS, Entity, PartOfSpeech, Relation

_COMMON_NOUNS = (PartOfSpeech.NOUN, PartOfSpeech.PLURAL_NOUN)
_ANAPHORIC_OPENINGS = (
    word_classes.DEMONSTRATIVES
    | word_classes.ANAPHORIC_ADVERBS
    | word_classes.ANAPHORIC_QUANTIFIERS
)
_MAX_MODIFIER_TOKENS = 3


def has_opening_anaphor(graph: SegmentGraph, segment_index: int) -> bool:
    """Whether a pronoun or a demonstrative precedes every noun of a segment of `graph`."""
    text, tokens = graph.text, graph.segments[segment_index].tokens
    if tokens and text.words[tokens.start] in _ANAPHORIC_OPENINGS:
        return text.tags.entity[tokens.start] != Entity.TIME
    references = graph.references.get(segment_index, ())
    replaced_tokens = {r.tokens.start for r in references if r.is_replaceable}
    for token in tokens:
        if token in replaced_tokens or text.tags.part_of_speech[token] in NOMINALS:
            return False
        if text.words[token] in word_classes.THIRD_PERSON_PRONOUNS:
            return text.tags.relation[token] != Relation.EXPLETIVE
    return False


def find_bare_definites(text: TaggedText, tokens: range) -> list[int]:
    """Find each noun like "the firm" in `tokens`, up to the first name that it could denote."""
    tags, nouns = text.tags, []
    for token in tokens:
        if tags.entity[token] == Entity.TIME:
            continue
        part_of_speech = tags.part_of_speech[token]
        if part_of_speech == PartOfSpeech.PROPER_NOUN and tags.entity[token] != Entity.PERSON:
            break
        is_head = part_of_speech in _COMMON_NOUNS and tags.relation[token] != Relation.MODIFIER
        if is_head and text.get_word(token + 1) != "of" and _follows_definite_article(text, token):
            nouns.append(token)
    return nouns


def _follows_definite_article(text: TaggedText, head: int) -> bool:
    for token in reversed(range(max(head - _MAX_MODIFIER_TOKENS - 1, 0), head)):
        if text.words[token] == "the":
            return True
        if text.tags.relation[token] != Relation.MODIFIER:
            break
    return False
