"""Aligning each word of a generated line to a word of the group that it was written from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from unicodedata import normalize

from summarizer.text.document import Document
from summarizer.text.word_classes import FUNCTION_WORDS, THIRD_PERSON_PRONOUNS

# "-2.5%", "$1,200", "non-German", "U.S" and "didn't" are one word each; "Ada's" is two.
_WORD = re.compile(
    r"(?:(?<![\w-])[-−](?=\d))?[$£€¥]?[^\W_](?:[^\W_]|[\u0300-\u036f]|(?<=\d)[,:/](?=\d)"
    r"|[-.&](?=[^\W_])|['’](?!s\b)(?=[^\W_]))*+%?|(?<=[\w.])['’]s\b",
    re.IGNORECASE,
)
_ASCII_PUNCTUATION = str.maketrans("’‘“”−", "''\"\"-", "\u200b\ufeff")
_SKIP_COST, _BACKWARD_COST, _OTHER_SENTENCE_COST, _UNALIGNED_COST = 1.0, 2.0, 2.5, 1.4


@dataclass(frozen=True, slots=True)
class Word:
    """The word at `text[start:end]`.

    Attributes:
        key: its lowercase, normalized form.
        index: its position among the words of the sentence at `sentence_index`.
    """

    key: str
    start: int
    end: int
    sentence_index: int
    index: int

    def is_successor_of(self, other: Word) -> bool:
        return (other.sentence_index, other.index + 1) == (self.sentence_index, self.index)


def normalize_word(text: str) -> str:
    """Return `text` in NFKC, with ASCII quotation marks and single spaces."""
    return " ".join(normalize("NFKC", text).translate(_ASCII_PUNCTUATION).split())


def _tokenize_words(text: str, start: int, end: int, sentence_index: int = -1) -> list[Word]:
    return [
        Word(normalize_word(match[0]).lower(), *match.span(), sentence_index, index)
        for index, match in enumerate(_WORD.finditer(text, start, end))
    ]


def _is_common_word(key: str, text: str) -> bool:
    return key in FUNCTION_WORDS or key in THIRD_PERSON_PRONOUNS or f" {key} " in text


@dataclass(frozen=True, slots=True)
class WordAlignment:
    """The `words` of a generated `line`, aligned to those of `document`.

    Attributes:
        source_words: for each word of the line, the word of the document that it copies.
        sources: by sentence index, the words of each sentence that the line uses.
    """

    document: Document
    line: str
    words: list[Word]
    source_words: list[Word | None]
    sources: dict[int, list[Word]]

    @classmethod
    def from_line(cls, line: str, document: Document, group: Sequence[int]) -> WordAlignment:
        """Align `line` to the fewest sentences of `group` that have its words."""
        words = _tokenize_words(line, 0, len(line))
        sentences = {index: document.sentences[index] for index in group}
        sources = {
            index: _tokenize_words(document.text, sentence.facts[0].start, sentence.end, index)
            for index, sentence in sentences.items()
        }
        content = {word.key for word in words} - FUNCTION_WORDS
        matches = {i: content.intersection(word.key for word in sources[i]) for i in sources}
        subsets = (s for size in range(len(group)) for s in combinations(group, size + 1))
        best = max(subsets, key=lambda subset: len(set().union(*map(matches.__getitem__, subset))))
        sources = {index: sources[index] for index in sorted(best)}
        return cls(document, line, words, _viterbi_align(words, sources), sources)

    def find_new_words(self) -> list[Word]:
        """Return the content words of the line that its sources lack."""
        pairs = zip(self.words, self.source_words, strict=True)
        return [word for word, source in pairs if source is None and word.key not in FUNCTION_WORDS]

    def restore_casing(self) -> str:
        """Return the line with the source's spelling and punctuation wherever it copies."""
        text, parts = self.document.text, []
        end, previous = 0, None
        for word, source in zip(self.words, self.source_words, strict=True):
            gap = self.line[end : word.start]
            if (
                source
                and previous
                and source.is_successor_of(previous)
                and (gap, word.key) != (", ", "and")
            ):
                gap = text[previous.end : source.start]
            parts.append(gap)
            form = text[source.start : source.end] if source else self.line[word.start : word.end]
            # A sentence-initial capital is removed if the word is known not to be a name.
            was_initial = source and source.index == 0 < word.index and form.istitle()
            parts.append(form.lower() if was_initial and _is_common_word(word.key, text) else form)
            end, previous = word.end, source
        if previous and previous is self.sources[previous.sentence_index][-1]:
            return (
                "".join(parts)
                + text[previous.end : self.document.sentences[previous.sentence_index].end]
            )
        return "".join(parts) + self.line[end:]


def _viterbi_align(words: list[Word], sources: dict[int, list[Word]]) -> list[Word | None]:
    occurrences = defaultdict(list)
    for sentence in sources.values():
        for word in sentence:
            occurrences[word.key].append(word)
    # The cost and the source words of the best path that ends at each source word.
    paths: dict[Word | None, tuple[float, list[Word | None]]] = {None: (0.0, [])}
    for word in words:
        extended: dict[Word | None, tuple[float, list[Word | None]]] = {}
        if word.key in FUNCTION_WORDS or not occurrences[word.key]:
            extended = {
                last: (cost + _UNALIGNED_COST, [*path, None])
                for last, (cost, path) in paths.items()
            }
        for source in occurrences[word.key]:
            costs = {
                last: cost + _compute_transition_cost(last, source)
                for last, (cost, _) in paths.items()
            }
            best = min(costs, key=costs.__getitem__)
            if source not in extended or costs[best] < extended[source][0]:
                extended[source] = costs[best], [*paths[best][1], source]
        paths = extended
    return min(paths.values(), key=lambda entry: entry[0])[1]


def _compute_transition_cost(last: Word | None, word: Word) -> float:
    if last is None:
        return 0.001 * word.index
    if last.sentence_index != word.sentence_index:
        return _OTHER_SENTENCE_COST
    skipped = word.index - last.index - 1
    return _BACKWARD_COST if skipped < 0 else skipped and _SKIP_COST + 0.001 * skipped
