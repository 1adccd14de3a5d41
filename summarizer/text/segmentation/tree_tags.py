"""Token tags derived from dependency trees. They are the tagger's training labels too."""

from collections.abc import Iterable

import numpy as np

from summarizer.text.segmentation.dependency_splitter import Word
from summarizer.text.tags import (
    FIELD_COUNT,
    NOMINALS,
    Animacy,
    Clause,
    Entity,
    Gender,
    PartOfSpeech,
    Relation,
    TokenTags,
)
from summarizer.text.tokens import Tokens
from summarizer.text.word_classes import PRONOUN_GENDERS, RELATIVE_PRONOUNS

_RELATIONS = {
    "root": Relation.ROOT,
    "nsubj": Relation.SUBJECT,
    "expl": Relation.EXPLETIVE,
    "obj": Relation.OBJECT,
    "iobj": Relation.OBJECT,
    "pobj": Relation.OBLIQUE,
    "obl": Relation.OBLIQUE,
    "nmod": Relation.OBLIQUE,
    "poss": Relation.POSSESSOR,
    "appos": Relation.APPOSITIVE,
    "compound": Relation.MODIFIER,
    "amod": Relation.MODIFIER,
    "nummod": Relation.MODIFIER,
    "det": Relation.DETERMINER,
    "attr": Relation.PREDICATE,
    "acomp": Relation.PREDICATE,
    "conj": Relation.CONJUNCT,
}
_ASIDE_DELIMITERS = frozenset({",", "-", "--", "–", "—"})
_LOCATIVE_PREPOSITIONS = frozenset({"in", "into", "on", "at", "during"})


def derive_tags(text: str, tokens: Tokens, trees: Iterable[list[Word]]) -> TokenTags:
    """Tag the `tokens` of `text`. Each takes the tags of the parser's word that it starts in."""
    starts, rows = [0], [(0,) * FIELD_COUNT]
    for words in trees:
        starts += (word.start for word in words)
        rows += _Tree(text, words).derive_rows()
    word_indices = np.searchsorted(starts, tokens.starts, side="right") - 1
    return TokenTags.from_array(np.array(rows)[word_indices])


class _Tree:
    def __init__(self, text: str, words: list[Word]) -> None:
        self._words = words
        self._forms = [text[word.start : word.end].lower() for word in words]
        self._children: list[list[int]] = [[] for _ in words]
        for index, word in enumerate(words):
            if word.head != index:
                self._children[word.head].append(index)

    def derive_rows(self) -> list[tuple[int, ...]]:
        clauses, genders = self._derive_clauses(), self._derive_genders()
        return [
            (
                word.part_of_speech,
                word.entity,
                self._derive_relation(index),
                clauses[index],
                self._derive_animacy(index),
                genders.get(index, Gender.UNKNOWN),
                100,
            )
            for index, word in enumerate(self._words)
        ]

    def _find_children(self, index: int, *labels: str) -> list[int]:
        return [child for child in self._children[index] if self._words[child].label in labels]

    def _find_span(self, index: int) -> range:
        """The words of a subtree, without the punctuation and the conjunction at its edges."""
        subtree = [index]
        for member in subtree:
            subtree += self._children[member]
        content = [member for member in subtree if self._words[member].label not in ("punct", "cc")]
        return range(min(content, default=index), max(content, default=index) + 1)

    def _derive_relation(self, index: int) -> Relation:
        word = self._words[index]
        # Universal Dependencies heads a name by its first word. The rules read its last.
        if word.label == "flat" and index == self._find_children(word.head, "flat")[-1]:
            return _RELATIONS.get(self._words[word.head].label, Relation.OTHER)
        if word.label == "flat" or self._find_children(index, "flat"):
            return Relation.MODIFIER
        if word.label == "nsubj" and self._forms[index] == "it":
            is_copular = self._find_children(word.head, "acomp", "attr")
            is_passive = self._find_children(word.head, "auxpass")
            if (is_copular and self._find_children(word.head, "ccomp", "xcomp")) or (
                is_passive and self._find_children(word.head, "ccomp")
            ):
                return Relation.EXPLETIVE
        return _RELATIONS.get(word.label, Relation.OTHER)

    def _derive_clauses(self) -> list[Clause]:
        words = self._words
        clauses = [Clause.MAIN] * len(words)
        heads = [(index, Clause.MAIN) for index, word in enumerate(words) if word.label == "root"]
        for head, head_role in heads:
            for child in self._children[head]:
                if role := self._derive_clause_role(child, head_role):
                    span = self._find_span(child)
                    clauses[span.start : span.stop] = [role] * len(span)
                    if role == Clause.COMPLEMENT:
                        heads.append((child, role))
        for index, word in enumerate(words):
            if word.label in ("acl:relcl", "appos") and self._is_aside(index):
                span = self._find_span(index)
                clauses[span.start : span.stop] = [Clause.ASIDE] * len(span)
        return clauses

    def _derive_clause_role(self, index: int, head_role: Clause) -> Clause | None:
        word = self._words[index]
        if word.label == "conj" and word.is_predicate and self._words[word.head].is_predicate:
            has_subject = self._find_children(index, "nsubj", "csubj", "expl")
            is_independent = has_subject and head_role == Clause.MAIN
            return Clause.COORDINATE if is_independent else Clause.CONJUNCT
        return {"ccomp": Clause.COMPLEMENT, "advcl": Clause.ADVERBIAL}.get(word.label)

    def _is_aside(self, index: int) -> bool:
        span, word, forms = self._find_span(index), self._words[index], self._forms
        if span.start <= word.head or forms[span.start - 1] not in _ASIDE_DELIMITERS:
            return False
        ends_sentence = all(later.label == "punct" for later in self._words[span.stop :])
        if not ends_sentence and forms[span.stop] not in _ASIDE_DELIMITERS:
            return False
        if word.label == "appos":  # Parsers label the items of a list as appositions too.
            return not self._find_children(word.head, "conj", "cc")
        return not RELATIVE_PRONOUNS.isdisjoint(forms[span.start : span.start + 3])

    def _derive_animacy(self, index: int) -> Animacy:
        """Whether the tree shows that a common noun denotes a person, or that it does not."""
        word = self._words[index]
        if word.part_of_speech not in NOMINALS or word.entity:
            return Animacy.UNKNOWN
        head = self._words[word.head]
        related = [self._words[child] for child in self._find_children(index, "appos")]
        if word.label == "appos" or (word.label == "compound" and self._starts_name(index + 1)):
            related.append(head)
        if any(other.entity == Entity.PERSON for other in related):
            return Animacy.ANIMATE
        for clause in self._find_children(index, "acl:relcl"):
            pronoun = self._forms[self._find_span(clause).start]
            if pronoun in RELATIVE_PRONOUNS:
                return Animacy.ANIMATE if pronoun.startswith("who") else Animacy.INANIMATE
        if word.label == "attr":
            subjects = {self._forms[child] for child in self._find_children(word.head, "nsubj")}
            if subjects & PRONOUN_GENDERS.keys():
                return Animacy.ANIMATE
            if subjects & {"it", "this"}:
                return Animacy.INANIMATE
        prepositions = [word.head] if word.label == "pobj" else self._find_children(index, "case")
        is_location = any(self._forms[other] in _LOCATIVE_PREPOSITIONS for other in prepositions)
        return Animacy.INANIMATE if is_location else Animacy.UNKNOWN

    def _starts_name(self, index: int) -> bool:
        return index < len(self._words) and self._words[index].entity == Entity.PERSON

    def _derive_genders(self) -> dict[int, Gender]:
        """A subject has the gender of the pronouns after it, if no other person is named."""
        words = self._words
        pronouns = [index for index, form in enumerate(self._forms) if form in PRONOUN_GENDERS]
        genders = {PRONOUN_GENDERS[self._forms[index]] for index in pronouns}
        if len(genders) != 1:
            return {}
        preceding = range(pronouns[0])
        subjects = [index for index in preceding if words[index].label == "nsubj"]
        persons = [index for index in preceding if words[index].entity == Entity.PERSON]
        if persons:
            is_one_name = persons[-1] - persons[0] == len(persons) - 1
            is_subject = subjects and subjects[0] in persons
            # The first word of a full name is the one that shows the gender.
            is_full_name = is_one_name and len(persons) > 1
            return {persons[0]: genders.pop()} if is_subject and is_full_name else {}
        is_noun = subjects and words[subjects[0]].part_of_speech == PartOfSpeech.NOUN
        return {subjects[0]: genders.pop()} if is_noun else {}
