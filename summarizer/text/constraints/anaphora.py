"""The context that "it", "they", "this" and "the firm" need. These are never replaced."""

import re
from collections.abc import Iterator

from summarizer.text import word_classes
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.tags import NOMINALS, Clause, Entity, PartOfSpeech, Relation

_MAX_SEARCH_SENTENCES = 3
_MAX_MODIFIER_TOKENS = 6
_MAX_CANDIDATES = 6
_MAX_INTRODUCTIONS = 3
_MAX_SEARCH_TOKENS = 100
_ANAPHORS = (
    word_classes.PLURAL_PRONOUNS | word_classes.NEUTER_PRONOUNS | word_classes.DEMONSTRATIVES
)
_COMMON_NOUNS = frozenset({PartOfSpeech.NOUN, PartOfSpeech.PLURAL_NOUN})
_NOUN = re.compile(b"[%c%c%c]" % tuple(NOMINALS))
_ELLIPTICAL_HEADS = frozenset({PartOfSpeech.NUMBER, PartOfSpeech.ADJECTIVE, PartOfSpeech.ADVERB})


class AnaphorResolver:
    """Links each anaphor in `text` to the tokens that a reader needs to resolve it.

    Args:
        is_context: whether each sentence can hold an antecedent.

    Attributes:
        links: pairs of tokens: the first is printed only with the second.
        unresolved: anaphors with no statement before them.
    """

    def __init__(self, text: TaggedText, is_context: list[bool]) -> None:
        self._text, self._tags = text, text.tags
        self.links: list[tuple[int, int]] = []
        self.unresolved: list[int] = []
        self._history: list[range] = []
        self._introductions: dict[str, list[int]] = {}
        """For each noun, the tokens that say what "the" and that noun denote."""
        self._long_names: dict[str, int] = {}
        """For each word, where it first follows another word of a name."""
        for sentence, is_antecedent in zip(text.sentences, is_context, strict=True):
            if not sentence:
                continue
            self._resolve_sentence(sentence)
            if is_antecedent:
                self._history.append(sentence)
            self._record_nouns(sentence, is_antecedent)

    def _record_nouns(self, sentence: range, is_antecedent: bool) -> None:
        """Record the first use of each noun, and the names that end in it: "Corvus Bank"."""
        parts_of_speech = self._tags.part_of_speech
        for match in _NOUN.finditer(parts_of_speech, sentence.start, sentence.stop):
            token = match.start()
            noun, is_name = self._text.words[token], match[0][0] == PartOfSpeech.PROPER_NOUN
            if is_antecedent:
                if is_name and token > sentence.start and self._is_name(token - 1):
                    self._long_names.setdefault(noun, token)
                tokens = self._introductions.setdefault(noun, [token])
                if is_name and len(tokens) < _MAX_INTRODUCTIONS:
                    modifiers = {self._text.get_word(other - 1) for other in tokens}
                    if self._text.get_word(token - 1) not in modifiers:
                        tokens.append(token)
            elif is_name and not self._history:  # The title names the document's topic.
                self._introductions.setdefault(noun, [])

    def _resolve_sentence(self, sentence: range) -> None:
        text = self._text
        for token in sentence:
            if (word := text.words[token]) not in _ANAPHORS:
                continue
            if word in word_classes.DEMONSTRATIVES:
                self._resolve_demonstrative(token, sentence)
            elif self._tags.relation[token] != Relation.EXPLETIVE:
                self._resolve_pronoun(token, sentence)
        is_locative = text.get_words(sentence[:2]) in (["there", ","], ["here", ","])
        if is_locative or text.words[sentence.start] in word_classes.ANAPHORIC_ADVERBS:
            self._link_previous(sentence.start)
        for subject in self._find_main_subjects(sentence):
            if self._is_elliptical(subject):
                self._link_previous(subject)
            elif (long_name := self._find_long_name(subject)) is not None:
                self.links.append((subject, long_name))
            elif self._is_bare_definite(subject, sentence):
                self._resolve_definite(subject, sentence)

    def _find_long_name(self, subject: int) -> int | None:
        """For a name of one word, the end of the earlier name that it shortens, if there is one."""
        if self._is_name(subject) and not self._is_name(subject - 1):
            return self._long_names.get(self._text.words[subject])
        return None

    def _is_name(self, token: int) -> bool:
        """Whether `token` is a capitalized word. At a sentence's start, its tag is unreliable."""
        is_nominal = token >= 0 and self._tags.part_of_speech[token] in NOMINALS
        return is_nominal and self._text.document.tokens.words[token][0].isupper()

    def _link_previous(self, token: int) -> None:
        if self._history:
            self.links.append((token, self._history[-1].start))
        else:
            self.unresolved.append(token)

    def _resolve_pronoun(self, token: int, sentence: range) -> None:
        word = self._text.words[token]
        is_plural = word in word_classes.PLURAL_PRONOUNS
        local = self._find_candidates(range(sentence.start, token), is_plural)
        self.links += ((token, candidate) for candidate in local[-_MAX_CANDIDATES:])
        relations = self._tags.relation
        if relations[token] in (Relation.OBJECT, Relation.OBLIQUE):
            # "The bakers sold them" is not reflexive.
            subject = relations.rfind(Relation.SUBJECT, sentence.start, token)
            local = [candidate for candidate in local if candidate != subject]
        # A subject is a likelier antecedent than anything in an earlier sentence.
        if any(relations[candidate] == Relation.SUBJECT for candidate in local):
            return
        if not self._history and token > sentence.start:  # As in "The board found it hard".
            return
        self._link_previous(token)
        for earlier in reversed(self._history[-_MAX_SEARCH_SENTENCES:]):
            candidates = self._find_candidates(earlier, is_plural)
            self.links += ((token, candidate) for candidate in candidates[-_MAX_CANDIDATES:])
            # In "six of them" the set is the topic, which may be older than the nearest plural.
            is_partitive = self._text.get_word(token - 1) == "of"
            if local or (not is_partitive and any(map(self._is_likely_candidate, candidates))):
                break

    def _is_likely_candidate(self, token: int) -> bool:
        """A name of unknown type may be a mistagged noun, so it does not end a search."""
        is_name = self._tags.part_of_speech[token] == PartOfSpeech.PROPER_NOUN
        return not is_name or self._tags.entity[token] == Entity.ORGANIZATION

    def _find_candidates(self, tokens: range, is_plural: bool) -> list[int]:
        """The heads in `tokens` that agree with a pronoun. An organization is "it" or "they"."""
        tags, words = self._tags, self._text.words
        noun = PartOfSpeech.PLURAL_NOUN if is_plural else PartOfSpeech.NOUN
        pronouns = word_classes.PLURAL_PRONOUNS if is_plural else word_classes.NEUTER_PRONOUNS
        candidates = []
        for token in tokens[-_MAX_SEARCH_TOKENS:]:
            part_of_speech, entity = tags.part_of_speech[token], tags.entity[token]
            if tags.relation[token] == Relation.MODIFIER or entity == Entity.TIME:
                continue
            is_name = part_of_speech == PartOfSpeech.PROPER_NOUN and entity != Entity.PERSON
            is_pair = is_plural and tags.relation[token] == Relation.CONJUNCT
            if (
                part_of_speech == noun
                or words[token] in pronouns
                or (is_name and (not is_plural or tags.relation[token] == Relation.SUBJECT))
                or (is_pair and part_of_speech in NOMINALS)
            ):
                candidates.append(token)
        return candidates

    def _resolve_demonstrative(self, token: int, sentence: range) -> None:
        text, tags = self._text, self._tags
        word, is_determiner = text.words[token], tags.relation[token] == Relation.DETERMINER
        if tags.entity[token] == Entity.TIME and word in ("this", "these"):
            return
        if (word == "such" and text.get_word(token + 1) == "as") or (
            word == "those" and not is_determiner and token + 1 < sentence.stop
            and tags.part_of_speech[token + 1] != PartOfSpeech.FINITE_VERB
        ):  # fmt: skip
            return
        is_first_phrase = text.find_finite_verb(range(sentence.start, token)) is None
        if word == "that" and not is_determiner:  # As a rule, it is a conjunction.
            is_first_phrase = is_first_phrase and token - sentence.start <= 1
        if not (is_first_phrase or (is_determiner and word in ("these", "those"))):
            return
        # Before any statement, "this draft" is the document itself.
        if self._history or not is_determiner:
            self._link_previous(token)

    def _find_main_subjects(self, sentence: range) -> Iterator[int]:
        """The sentence's first subject, and that of a coordinate clause."""
        if (first := self._text.find_subject(sentence)) is not None:
            yield first
        start = self._tags.clause.find(Clause.COORDINATE, sentence.start, sentence.stop)
        if start >= 0 and (second := self._text.find_subject(range(start, sentence.stop))):
            yield second

    def _is_elliptical(self, subject: int) -> bool:
        """Whether a subject leaves out its noun or contrasts it: "most", "the other four"."""
        text = self._text
        if text.get_word(subject + 1) in ("of", "who", "and") or not self._history:
            return False
        modifiers = text.words[max(subject - 1, 0) : subject + 1]
        return not word_classes.ANAPHORIC_QUANTIFIERS.isdisjoint(modifiers) or (
            self._tags.part_of_speech[subject] in _ELLIPTICAL_HEADS
            and text.words[subject].isalpha()
        )

    def _is_bare_definite(self, subject: int, sentence: range) -> bool:
        """Whether "the" and a common noun have nothing that identifies the referent."""
        text, tags = self._text, self._tags
        if tags.part_of_speech[subject] not in _COMMON_NOUNS or subject + 2 >= sentence.stop:
            return False
        following = subject + 1 + (text.words[subject + 1] == ",")
        if tags.part_of_speech[following] in (PartOfSpeech.PREPOSITION, PartOfSpeech.PROPER_NOUN):
            return False
        for token in reversed(range(max(subject - _MAX_MODIFIER_TOKENS, sentence.start), subject)):
            if text.words[token] == "the":
                return True
            if tags.part_of_speech[token] == PartOfSpeech.PROPER_NOUN or (
                tags.relation[token] != Relation.MODIFIER and text.words[token] != "-"
            ):
                break
        return False

    def _resolve_definite(self, subject: int, sentence: range) -> None:
        """A noun that was used before needs that use. A new one describes a recent name."""
        noun = self._text.words[subject]
        if noun not in self._introductions:
            antecedents = self._find_recent_names(range(sentence.start, subject))
            # With no name nearby, "the northern network" describes itself, unlike "the animal".
            if not antecedents and self._history and self._text.words[subject - 1] == "the":
                antecedents = [self._history[-1].start]
            self._introductions[noun] = antecedents
        self.links += ((subject, antecedent) for antecedent in self._introductions[noun])

    def _find_recent_names(self, preceding: range) -> list[int]:
        """The names in the nearest sentence that has any."""
        tags = self._tags
        for tokens in (preceding, *reversed(self._history[-_MAX_SEARCH_SENTENCES:])):
            names = [
                token
                for token in tokens[-_MAX_SEARCH_TOKENS:]
                if tags.part_of_speech[token] == PartOfSpeech.PROPER_NOUN
                and tags.entity[token] not in (Entity.NONE, Entity.TIME)
            ]
            if names:
                return names
        return []
