"""The noun phrases of a text that may denote a person, and the full names of its people."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.segmentation.lexicon import is_prefix_abbreviation
from summarizer.text.tags import Animacy, Entity, Gender, PartOfSpeech, Relation

_PROPER_NOUNS = re.compile(b"%c+" % PartOfSpeech.PROPER_NOUN)
_COMMON_NOUN = re.compile(b"%c" % PartOfSpeech.NOUN)
_NAME_JOINERS = frozenset("-'’.")
_TITLE_GENDERS = {
    **dict.fromkeys(("mr", "sir", "lord"), Gender.MASCULINE),
    **dict.fromkeys(("mrs", "ms", "miss", "lady", "dame"), Gender.FEMININE),
}
_ARGUMENTS = frozenset({Relation.SUBJECT, Relation.OBJECT})
_MAX_NAME_TOKENS = 8


@dataclass(frozen=True, slots=True)
class Mention:
    """A name or a noun at `tokens` that a later "he" or "she" could refer to.

    Attributes:
        name: the words of a person's name as written here, without titles. Empty for a noun.
        is_certain: False if it may as well denote a thing.
        is_titled: whether "Mr" or the like precedes the name, and so gives the `gender`.
    """

    tokens: range
    sentence_index: int
    name: tuple[str, ...] = ()
    gender: Gender = Gender.UNKNOWN
    is_certain: bool = True
    is_titled: bool = False


class PersonIndex:
    """The mentions in `text`, by sentence, and the full names that each short name may denote."""

    def __init__(self, text: TaggedText) -> None:
        self._text = text
        self.by_sentence: list[list[Mention]] = [[] for _ in text.sentences]
        self._full_names: dict[str, dict[tuple[str, str], Mention]] = defaultdict(dict)
        self._title_genders: dict[str, set[Gender]] = defaultdict(set)
        for mention in sorted([*self._find_names(), *self._find_nouns()], key=_get_start):
            self.by_sentence[mention.sentence_index].append(mention)
            if len(name := mention.name) > 1:
                for word in (name[0], name[-1]):
                    self._full_names[word].setdefault((name[0], name[-1]), mention)
            if mention.is_titled:
                self._title_genders[name[-1]].add(mention.gender)

    def get_full_names(self, mention: Mention) -> list[Mention]:
        """The first full mention of each person whom the name of `mention` may denote."""
        full_names = self._full_names.get(mention.name[-1], {})
        if len(mention.name) > 1:
            return [full_names[mention.name[0], mention.name[-1]]]
        return list(full_names.values())

    def resolve_name(self, mention: Mention) -> Mention | None:
        """The full mention of the one person whom `mention` names, or None if several may be."""
        match self.get_full_names(mention):
            case []:
                return mention
            case [full] if len(mention.name) > 1 or self._is_only_bearer(full):
                return full
        return None

    def get_gender(self, mention: Mention) -> Gender:
        """The gender that a title or the first name shows, wherever in the text that is."""
        if mention.gender or not mention.name or not (full := self.resolve_name(mention)):
            return mention.gender
        titles = self._title_genders.get(full.name[-1], set())
        is_unique = len(titles) == 1 and len(self._full_names.get(full.name[-1], ())) <= 1
        return full.gender or (min(titles) if is_unique else Gender.UNKNOWN)

    def has_namesake(self, full: Mention) -> bool:
        """Whether the surname in the full name `full` may denote someone else."""
        return len(self._full_names[full.name[-1]]) > 1 or not self._is_only_bearer(full)

    def _is_only_bearer(self, full: Mention) -> bool:
        """False for "Bruno Tesh" if the text also has a "Mrs Tesh"."""
        genders = self._title_genders.get(full.name[-1], set()) | {full.gender}
        return len(genders - {Gender.UNKNOWN}) <= 1

    def _find_names(self) -> list[Mention]:
        text, entities = self._text, self._text.tags.entity
        runs = self._find_proper_noun_runs()
        # The tagger sees one window. A word is a person's name if it mostly is in the whole text.
        votes: Counter[str] = Counter()
        for run in runs:
            for token in run:
                votes[text.words[token]] += 2 if entities[token] == Entity.PERSON else -1
        mentions = []
        for run in runs:
            if (sentence_index := text.find_sentence_index(run.start)) is None:
                continue
            last = run[-1]
            is_elsewhere_person = votes[text.words[last]] > 0 and entities[last] != Entity.LOCATION
            if entities[last] == Entity.PERSON or is_elsewhere_person:
                mentions.append(self._read_name(run, sentence_index, votes))
            elif Entity.PERSON in entities[run.start : run.stop] or (
                entities[last] != Entity.TIME
                and (text.tags.relation[last] in _ARGUMENTS or not entities[last])
            ):
                is_title = text.tags.animacy[last] == Animacy.ANIMATE and not entities[last]
                mentions.append(Mention(run, sentence_index, is_certain=is_title))
        return mentions

    def _find_proper_noun_runs(self) -> list[range]:
        """Runs of proper nouns, joined across the punctuation of "Vale-Tesh" and "Ada J. Vale"."""
        text = self._text
        runs: list[range] = []
        for match in _PROPER_NOUNS.finditer(text.tags.part_of_speech):
            start, stop = match.span()
            gap = start - 1
            if runs and runs[-1].stop == gap and text.words[gap] in _NAME_JOINERS:
                is_initial = text.words[gap] == "." and len(text.words[gap - 1]) == 1
                if is_initial or text.ends[gap - 1] + 1 == text.starts[start]:
                    start = runs.pop().start
            # A name does not continue into the next sentence, as after a heading.
            while (index := text.find_sentence_index(start)) is not None and (
                text.sentences[index].stop < stop
            ):
                runs.append(range(start, text.sentences[index].stop))
                start = text.sentences[index].stop
            runs.append(range(start, stop))
        return [run for run in map(self._strip_run, runs) if run]

    def _strip_run(self, run: range) -> range:
        words = self._text.words
        if len(run) > 2 and words[run[-1]] == "s" and words[run[-2]] in _NAME_JOINERS:
            run = run[:-2]
        while run and not words[run[-1]][0].isalpha():
            run = run[:-1]
        return run

    def _read_name(self, run: range, sentence_index: int, votes: Counter[str]) -> Mention:
        """Separate the name at the end of `run` from the titles and descriptions before it."""
        text, tags = self._text, self._text.tags
        start = run[-1]
        while start > run.start and run.stop - start < _MAX_NAME_TOKENS:
            previous, word = start - 1, text.words[start - 1]
            is_attached = text.ends[previous] == text.starts[start]
            is_name = tags.entity[previous] == Entity.PERSON or votes[word] > 0
            is_title = word in _TITLE_GENDERS or is_prefix_abbreviation(word.title())
            if is_title or not (is_attached or is_name):
                break
            start = previous
        while not text.words[start][0].isalpha():
            start += 1
        tokens = range(start, run.stop)
        name = tuple(text.get_text(tokens).lower().split())
        title = text.get_word(start - 1 - (text.get_word(start - 1) == "."))
        if title in _TITLE_GENDERS:
            return Mention(tokens, sentence_index, name, _TITLE_GENDERS[title], is_titled=True)
        gender = Gender(tags.gender[start]) if len(name) > 1 else Gender.UNKNOWN
        return Mention(tokens, sentence_index, name, gender)

    def _find_nouns(self) -> list[Mention]:
        text, tags = self._text, self._text.tags
        mentions = []
        for match in _COMMON_NOUN.finditer(tags.part_of_speech):
            token = match.start()
            animacy, relation = tags.animacy[token], tags.relation[token]
            if animacy == Animacy.INANIMATE or relation in (Relation.MODIFIER, Relation.PREDICATE):
                continue
            is_certain = animacy == Animacy.ANIMATE
            if relation == Relation.APPOSITIVE or not (is_certain or relation in _ARGUMENTS):
                continue
            if (sentence_index := text.find_sentence_index(token)) is not None:
                gender = Gender(tags.gender[token])
                tokens = range(token, token + 1)
                mentions.append(Mention(tokens, sentence_index, (), gender, is_certain))
        return mentions


def _get_start(mention: Mention) -> int:
    return mention.tokens.start
