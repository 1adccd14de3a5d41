"""The split rule of Yuan, Wang and Li (2020): from a dependency tree to facts."""

from dataclasses import dataclass
from itertools import accumulate, groupby

from summarizer.text.document import HAS_WORD, Sentence
from summarizer.text.segmentation.boundaries import CLAUSE_PUNCTUATION, ClauseBoundary, cut_sentence
from summarizer.text.tags import Entity, PartOfSpeech

MAX_CLAUSE_WORDS = 8
MAX_PHRASE_DISTANCE = 4
MAX_SHORT_WORDS = 4

_BRIDGING_LABELS = frozenset({"acl:relcl", "advcl", "appos", "ccomp"})
_SUBJECT_LABELS = frozenset({"nsubj", "csubj", "expl"})
_OPTIONAL_LABELS = frozenset({"acl", "acl:relcl", "advcl", "advmod", "appos", "obl", "parataxis"})
# "So tired that", "older than": these open a clause that its sentence cannot do without.
_BINDING_WORDS = frozenset({"that", "than", "whether", "or", "nor", "for"})


@dataclass(frozen=True, slots=True)
class Word:
    """A token of a parsed sentence, in the one label set that every parser is mapped to.

    Labels are those of Universal Dependencies without subtypes, but for `acl:relcl`. `mark` is
    for finite clauses only, and each `conj` depends on the conjunct before it.
    """

    start: int
    end: int
    head: int
    """Index in the sentence. The root is its own head."""
    label: str
    is_predicate: bool
    """A verb, or the head of a copula."""
    part_of_speech: PartOfSpeech = PartOfSpeech.UNKNOWN
    entity: Entity = Entity.NONE


def split_sentence(text: str, words: list[Word]) -> Sentence:
    """Split the sentence of `text` that has the parse `words` into facts."""
    gaps = _drop_short_gaps(text, words, _drop_bridged_gaps(text, words, _find_gaps(text, words)))
    subjects = {word.head for word in words if word.label in _SUBJECT_LABELS}
    fragment = not any(
        word.is_predicate and index in subjects and _is_main_predicate(words, index)
        for index, word in enumerate(words)
    )
    cuts = [_classify_gap(text, words, gap, subjects) for gap in gaps]
    return cut_sentence(text, words[0].start, words[-1].end, cuts, fragment)


def _find_gaps(text: str, words: list[Word]) -> list[range]:
    """Runs of `punct`, `cc` and `mark` inside the sentence."""

    def is_delimiter(index: int) -> bool:
        word = words[index]
        if word.label != "punct":
            return word.label in ("cc", "mark")
        # Quotes and brackets enclose rather than divide; a hyphen between letters joins.
        punctuation = text[word.start : word.end]
        is_hyphen = punctuation in "-–" and not text[word.end : word.end + 1].isspace()
        return not punctuation.strip(CLAUSE_PUNCTUATION) and not is_hyphen

    runs = [list(run) for is_cut, run in groupby(range(len(words)), is_delimiter) if is_cut]
    return [range(run[0], run[-1] + 1) for run in runs if run[0] > 0 and run[-1] < len(words) - 1]


def _count_preceding_words(text: str, words: list[Word]) -> list[int]:
    """How many words, as opposed to punctuation, precede each index."""
    is_word = (bool(HAS_WORD.search(text, word.start, word.end)) for word in words)
    return list(accumulate(is_word, initial=0))


def _crosses_gap(index: int, word: Word, gap: range) -> bool:
    return min(index, word.head) < gap.start and max(index, word.head) >= gap.stop


def _drop_bridged_gaps(text: str, words: list[Word], gaps: list[range]) -> list[range]:
    """Join a short clause to its head, and phrases that a close `conj` joins."""
    word_counts = _count_preceding_words(text, words)

    def joins_units(index: int, word: Word) -> bool:
        if word.label == "conj":
            return abs(word_counts[index] - word_counts[word.head]) <= MAX_PHRASE_DISTANCE
        if word.label not in _BRIDGING_LABELS:
            return False
        first = max((gap.stop for gap in gaps if gap.stop <= index), default=0)
        stop = min((gap.start for gap in gaps if gap.start > index), default=len(words))
        return word_counts[stop] - word_counts[first] <= MAX_CLAUSE_WORDS

    arcs = [(index, word) for index, word in enumerate(words) if joins_units(index, word)]
    return [gap for gap in gaps if not any(_crosses_gap(index, word, gap) for index, word in arcs)]


def _drop_short_gaps(text: str, words: list[Word], gaps: list[range]) -> list[range]:
    """A short unit joins the one before it; a short first unit joins the next."""
    word_counts = _count_preceding_words(text, words)
    stops = [*(gap.start for gap in gaps), len(words)][1:]
    return [
        gap
        for gap, stop in zip(gaps, stops, strict=True)
        if min(word_counts[gap.start], word_counts[stop] - word_counts[gap.stop]) > MAX_SHORT_WORDS
    ]


def _is_main_predicate(words: list[Word], index: int) -> bool:
    """Whether a word is the root, or is joined to it as an equal."""
    while words[index].label in ("conj", "parataxis"):
        index = words[index].head
    return words[index].label == "root"


def _classify_gap(text: str, words: list[Word], gap: range, subjects: set[int]) -> ClauseBoundary:
    """Decide from the arcs across a gap which of its sides can stand without the other."""
    start, end = words[gap.start].start, words[gap.stop - 1].end
    delimiters = {text[words[index].start : words[index].end].lower() for index in gap}
    may_end = not delimiters & (_BINDING_WORDS | {":"})
    may_start = not delimiters & _BINDING_WORDS and all(
        words[index].label != "mark" for index in gap
    )
    for index, word in enumerate(words):
        if word.label in ("punct", "cc", "mark") or not _crosses_gap(index, word, gap):
            continue
        head = words[word.head]
        # Parsers often read two clauses around a semicolon as one inside the other.
        paired = word.label in ("conj", "parataxis") or (
            word.label == "ccomp" and ";" in delimiters
        )
        is_coordinated = (
            paired and {index, word.head} <= subjects and _is_main_predicate(words, word.head)
        )
        if index > word.head:
            may_start &= is_coordinated and word.is_predicate
            # Stopping inside a list ("A, B and C") would leave it without its "and".
            second_verb = word.label == "conj" and word.is_predicate and head.label != "conj"
            may_end &= is_coordinated or second_verb or word.label in _OPTIONAL_LABELS
        else:
            may_end &= is_coordinated
            may_start &= is_coordinated or (word.label == "advcl" and word.head in subjects)
    return ClauseBoundary(start, end, may_end, may_start)
