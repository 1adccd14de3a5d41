"""Who "he", "she" and a bare surname are: a name to print, or else the context that says so."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from summarizer.text.constraints.mentions import Mention, PersonIndex
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.tags import Clause, Gender, PartOfSpeech, Relation
from summarizer.text.word_classes import PRONOUN_GENDERS

_WINDOW_SENTENCES = 2
"""A pronoun is replaced by a name only if these many preceding statements fit no one else."""
_MAX_SEARCH_SENTENCES = 8
_MAX_NAMESAKES = 3


@dataclass(frozen=True, slots=True)
class PersonReference:
    """A name or a pronoun at `tokens` that denotes one known person.

    Attributes:
        person: the first mention of that person's full name.
        is_replaceable: whether the full name may be printed in place of `tokens`.
        has_namesake: whether another person in the text has the same surname.
    """

    tokens: range
    person: Mention
    is_pronoun: bool = False
    is_replaceable: bool = False
    has_namesake: bool = False


@dataclass(frozen=True, slots=True)
class _Candidate:
    token: int
    gender: Gender
    person: Mention | None
    is_certain: bool = True
    is_noun: bool = False


@dataclass(slots=True)
class PersonResolver:
    """Resolves the references to people in `text`, in one pass from its start.

    Attributes:
        is_context: whether each sentence can hold an antecedent. A caption interrupts the text.
        references: the references that were resolved to a name, in order.
        links: pairs of tokens: the first is printed only with the second.
        unresolved: pronouns with no antecedent in reach.
    """

    text: TaggedText
    is_context: list[bool]
    references: list[PersonReference] = field(default_factory=list)
    links: list[tuple[int, int]] = field(default_factory=list)
    unresolved: list[int] = field(default_factory=list)
    index: PersonIndex = field(init=False)
    _history: list[tuple[range, list[_Candidate]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        text, self.index = self.text, PersonIndex(self.text)
        for sentence_index, tokens in enumerate(text.sentences):
            candidates = list(map(self._read_mention, self.index.by_sentence[sentence_index]))
            seen: set[Gender] = set()
            for token in tokens:
                # A second "he" in a sentence adds no need that the first has not.
                if (gender := PRONOUN_GENDERS.get(text.words[token])) and gender not in seen:
                    pronoun = self._resolve_pronoun(token, gender, tokens, candidates)
                    if pronoun:
                        candidates.append(pronoun)
                        seen.add(gender)
            if self.is_context[sentence_index]:
                self._history.append((tokens, candidates))
        self.references.sort(key=lambda reference: reference.tokens.start)

    def _read_mention(self, mention: Mention) -> _Candidate:
        token, gender = mention.tokens[-1], self.index.get_gender(mention)
        if not mention.name:
            return _Candidate(token, gender, None, mention.is_certain, is_noun=True)
        person = self.index.resolve_name(mention)
        is_surname = len(mention.name) == 1 and any(
            full.name[-1] == mention.name[0] for full in self.index.get_full_names(mention)
        )
        is_replaceable = is_surname and self._is_replaceable_surname(mention, person)
        if person and (is_replaceable or len(mention.name) == len(person.name) or not is_surname):
            self.references.append(PersonReference(mention.tokens, person, False, is_replaceable))
        elif self.text.tags.relation[token] != Relation.MODIFIER:
            full_names = self.index.get_full_names(mention)[:_MAX_NAMESAKES]
            self.links += (
                (token, full.tokens.start)
                for full in full_names
                if full.tokens.start < token and self.is_context[full.sentence_index]
            )
        return _Candidate(token, gender, person)

    def _is_replaceable_surname(self, mention: Mention, person: Mention | None) -> bool:
        """A quotation is never edited, and "the Tesh report" names no person."""
        tags, start = self.text.tags, mention.tokens.start
        is_determined = start and tags.part_of_speech[start - 1] == PartOfSpeech.DETERMINER
        return (
            person is not None
            and not self.text.is_quoted[start]
            and not is_determined
            and self.text.get_word(start - 1) not in person.name  # "dos Anjos", "Pope Francis"
            and tags.relation[mention.tokens[-1]] != Relation.MODIFIER
        )

    def _resolve_pronoun(
        self, token: int, gender: Gender, sentence: range, candidates: list[_Candidate]
    ) -> _Candidate | None:
        """Record what the pronoun at `token` needs. Returns None if its own sentence has that."""
        tags = self.text.tags
        fitting = [candidate for candidate in candidates if candidate.gender in (gender, 0)]
        local = [candidate for candidate in fitting if candidate.token < token]
        is_possessive = tags.relation[token] == Relation.POSSESSOR
        if self.text.words[token] in ("him", "her") and not is_possessive:
            # "Tesh saw him" is not reflexive.
            subject = tags.relation.rfind(Relation.SUBJECT, sentence.start, token)
            local = [candidate for candidate in local if candidate.token != subject]
        elif not local and self._is_in_fronted_phrase(token, sentence):
            subject = tags.relation.find(Relation.SUBJECT, token + 1, sentence.stop)
            local = [candidate for candidate in fitting if candidate.token == subject]
        self.links += ((token, candidate.token) for candidate in local)
        if any(c.is_certain and (is_possessive or not c.is_noun) for c in local):
            return None
        # Only a main subject continues the topic reliably. Other pronouns get their context.
        has_rival = bool(local) or any(c.is_certain and not c.is_noun for c in fitting)
        is_topic = self.text.words[token] in ("he", "she") and self._is_main_subject(token)
        person = self._find_only_person(gender) if is_topic and not has_rival else None
        if person and not self.text.is_quoted[token]:
            has_namesake = self.index.has_namesake(person)
            tokens = range(token, token + 1)
            self.references.append(PersonReference(tokens, person, True, True, has_namesake))
        elif antecedents := list(self._find_context(gender)):
            self.links += ((token, antecedent) for antecedent in antecedents)
        elif not local:
            self.unresolved.append(token)
        return _Candidate(token, gender, person)

    def _is_in_fronted_phrase(self, token: int, sentence: range) -> bool:
        """As in "In his speech, Tesh said", where the antecedent follows."""
        return (
            self.text.tags.relation[token] == Relation.POSSESSOR
            and self.text.tags.part_of_speech[sentence.start] == PartOfSpeech.PREPOSITION
            and self.text.find_subject(range(sentence.start, token)) is None
        )

    def _find_only_person(self, gender: Gender) -> Mention | None:
        """The one named person whom the preceding statements offer, if there is no other."""
        window = [c for _, candidates in self._history[-_WINDOW_SENTENCES:] for c in candidates]
        fitting = [candidate for candidate in window if candidate.gender in (gender, 0)]
        subjects = [c for c in fitting if c.person and self._is_main_subject(c.token)]
        if not subjects or not (person := subjects[-1].person) or len(person.name) < 2:
            return None
        # A noun that may be a thing is a rival only if it is nearer than the subject.
        has_rival = any(
            candidate.person != person
            and (
                candidate.is_certain
                or not candidate.is_noun
                or candidate.token > subjects[-1].token
            )
            for candidate in fitting
        )
        return None if has_rival else person

    def _is_main_subject(self, token: int) -> bool:
        tags = self.text.tags
        return tags.relation[token] == Relation.SUBJECT and tags.clause[token] == Clause.MAIN

    def _find_context(self, gender: Gender) -> Iterator[int]:
        """Tokens that a reader needs to resolve a pronoun: the candidates back to a likely one."""
        tokens: list[int] = []
        has_certain = False
        for distance, (_, candidates) in enumerate(
            reversed(self._history[-_MAX_SEARCH_SENTENCES:])
        ):
            if has_certain and distance >= _WINDOW_SENTENCES:
                break
            fitting = [candidate for candidate in candidates if candidate.gender in (gender, 0)]
            tokens += (candidate.token for candidate in fitting)
            has_certain = has_certain or any(candidate.is_certain for candidate in fitting)
            if any(c.is_certain and self._is_main_subject(c.token) for c in fitting):
                break
        if not has_certain and self._history:
            tokens.append(self._history[-1][0].start)
        yield from tokens
