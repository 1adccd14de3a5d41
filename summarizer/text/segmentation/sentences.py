"""Choosing the sentence boundaries of a layout from the tagger's predictions."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from summarizer.text.document import HAS_WORD
from summarizer.text.segmentation.layout import Layout
from summarizer.text.segmentation.punctuation import follows_name
from summarizer.text.tags import NOMINALS, Entity, PartOfSpeech, TokenTags
from summarizer.text.tokens import Tokens

_MAX_SENTENCE_TOKENS = 1000
# In a transcript without punctuation, the tagger may end a sentence at any word.
_MAX_UNPUNCTUATED_TOKENS = 60
_CLAUSE_CONTEXT_TOKENS = 40
_IDENTIFIER_CONTEXT_TOKENS = 200
_FINITE_VERBS = (PartOfSpeech.FINITE_VERB, PartOfSpeech.MODAL)
# The verbs of "and left" and ", which opened" continue an earlier clause.
_DEPENDENT_VERB_PREFIXES = (
    bytes([PartOfSpeech.CONJUNCTION]),
    bytes([PartOfSpeech.PUNCTUATION, PartOfSpeech.PRONOUN]),
)


def find_sentence_ranges(
    layout: Layout, tokens: Tokens, probabilities: NDArray, tags: TokenTags | None
) -> Iterator[tuple[int, int]]:
    """Yield the range of `tokens` of each sentence of `layout`.

    Args:
        probabilities: each token's probability of starting a sentence.
        tags: the tags of `tokens`, if the tagger predicts them.
    """
    candidates = tokens.find_indices(sorted(layout.ambiguous_boundaries))
    candidates = candidates[candidates < len(probabilities)]
    bounds = tokens.find_indices([offset for span in layout.segments for offset in span])
    token_ranges = bounds.reshape(-1, 2).tolist()
    candidate_ranges = np.searchsorted(candidates, bounds).reshape(-1, 2).tolist()
    for (first, stop), (low, high) in zip(token_ranges, candidate_ranges, strict=True):
        accepted = [first]
        for index in candidates[low:high].tolist():
            context = range(accepted[-1], stop)
            decision = _decide_from_tags(layout.text, tokens, tags, index, context)
            if probabilities[index] > 0.5 if decision is None else decision:
                accepted.append(index)
        starts = []
        for start, end in pairwise([*accepted, stop]):
            starts += [start, *_divide_long_range(tokens, probabilities, start, end)]
        # Punctuation alone is no sentence, so it stays in the previous one.
        word_starts = [
            start
            for start, end in pairwise([*starts, stop])
            if start < end
            and HAS_WORD.search(layout.text, tokens.starts[start], tokens.ends[end - 1])
        ]
        yield from pairwise([first, *word_starts[1:], stop])


def _decide_from_tags(
    text: str, tokens: Tokens, tags: TokenTags | None, index: int, context: range
) -> bool | None:
    """Decide whether token `index` starts a sentence after "Pier C.", "Zing!", "Fig." or "os.".

    `context` is the range of tokens around it that no other boundary divides. Returns None for any
    other candidate, or if the tags do not decide it.
    """
    if tokens.words[index][0].isdigit() and tokens.words[index - 1] == ".":
        return tags is not None and _starts_with_count(tags, index, context)
    if index - context.start < 3 or not tokens.words[index][0].isupper():
        return None
    previous_word, word, mark = tokens.words[index - 3 : index]
    if mark == "." and not tokens.follows_space[index]:
        # A module name recurs before a period, and the last word of a sentence rarely does.
        is_module = _count_qualified_names(tokens, word, index) > 1
        return not is_module and (tags is None or _separates_clauses(tags, index, context))
    if mark in "!?" and follows_name(text, int(tokens.starts[index - 1])):
        if tags is None:
            return previous_word.lower() != "the"
        return _ends_sentence_after_name(tags, mark, index, context)
    if tags and mark == "." and len(word) == 1 and word.isupper() and previous_word != ".":
        is_initial = Entity.PERSON in tags.entity[index - 3 : index - 1] or (
            tags.part_of_speech[index] == PartOfSpeech.PROPER_NOUN
            and tags.part_of_speech[index - 3] not in NOMINALS
        )
        return True if not is_initial and _separates_clauses(tags, index, context) else None
    return None


def _starts_with_count(tags: TokenTags, index: int, context: range) -> bool:
    """Whether the number at `index` counts the subject of a new clause: "12 shops closed"."""
    is_count = PartOfSpeech.PLURAL_NOUN in tags.part_of_speech[index + 1 : index + 3]
    return is_count and _separates_clauses(tags, index, context)


def _ends_sentence_after_name(tags: TokenTags, mark: str, index: int, context: range) -> bool:
    """Whether the `mark` before token `index` ends a sentence, unlike that of "Zing! Arena"."""
    precedes_name = tags.part_of_speech[index] == PartOfSpeech.PROPER_NOUN
    if mark == "?" and not precedes_name:
        return True
    is_one_entity = precedes_name and tags.entity[index - 2] == tags.entity[index] != Entity.PERSON
    return not is_one_entity and _separates_clauses(tags, index, context)


def _separates_clauses(tags: TokenTags, index: int, context: range) -> bool:
    """Whether `context` has a finite clause on each side of token `index`."""
    left = tags.part_of_speech[max(context.start, index - _CLAUSE_CONTEXT_TOKENS) : index]
    if not any(tag in _FINITE_VERBS for tag in left):
        return False
    right = tags.part_of_speech[index : min(context.stop, index + _CLAUSE_CONTEXT_TOKENS)]
    for position, tag in enumerate(right):
        if tag in _FINITE_VERBS:
            return not right[:position].endswith(_DEPENDENT_VERB_PREFIXES)
    return False


def _count_qualified_names(tokens: Tokens, module: str, index: int) -> int:
    """Count the `tokens` near `index` that directly follow `module` and a period."""
    first = max(index - _IDENTIFIER_CONTEXT_TOKENS, 2)
    stop = min(index + _IDENTIFIER_CONTEXT_TOKENS, len(tokens.words))
    return sum(
        tokens.words[other - 2 : other] == [module, "."] and not tokens.follows_space[other]
        for other in range(first, stop)
    )


def _divide_long_range(
    tokens: Tokens, probabilities: NDArray, first: int, stop: int
) -> Iterator[int]:
    """Yield the indices that divide the tokens from `first` to `stop` into sentence lengths."""
    if stop - first <= _MAX_UNPUNCTUATED_TOKENS:
        return
    mark_count = sum(word in ",;:." for word in tokens.words[first : stop - 1])
    is_unpunctuated = 2 * mark_count * _MAX_UNPUNCTUATED_TOKENS < stop - first
    limit = _MAX_UNPUNCTUATED_TOKENS if is_unpunctuated else _MAX_SENTENCE_TOKENS
    margin = limit // 8
    while stop - first > limit:
        choices = slice(first + margin, min(first + limit, stop - margin))
        first = choices.start + int(
            np.argmax(probabilities[choices] + tokens.follows_space[choices])
        )
        yield first
