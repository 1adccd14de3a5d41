"""A sentence that another retracts, corrects or reframes is printed with it, or not at all.

Reframing is found by syntax. Denial needs a lexicon, the one open word class that is a list:
no parser labels it, so the tagger cannot learn it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from summarizer.text import word_classes
from summarizer.text.constraints.tagged_text import TaggedText
from summarizer.text.tags import NOMINALS, VERBS, Clause, PartOfSpeech, Relation

# Each alternative is the start of a word.
_FALSIFYING = (
    r"false|untrue|hoax|fake|bogus|myth\b|ficti|unfounded|baseless|groundless|prank|spoof|parod"
    r"|satir|fabricat|[dm]isinform|hypothetic|retract(?!ab)|recant|debunk|disprov|made up(?! of)"
)
_DISPUTING = (
    r"den(?:y|ie|ial)|disput|refut|dismiss|reject|contradict|withdr|wrong|mistak|error|incorrect"
    r"|inaccura|lie[sd]?\b|nonsense|joke|rumou?r|scenario|drill\b|simulat|dream|unconfirmed"
    r"|unproven"
)
_FALSIFYING_CUE = re.compile(rf"\b(?:{_FALSIFYING})")
_DENIAL_CUE = re.compile(rf"\b(?:{_FALSIFYING}|{_DISPUTING})")
_NEGATED_TRUTH = re.compile(
    rf"\b(?:{'|'.join(sorted(word_classes.NEGATIONS))}) (?:\w+ ){{0,5}}"
    r"(?:tru[et]|real\b|happen|occur|the case|correct|confirm|evidence)"
)
_CLAIM_REFERENCE = re.compile(
    r"\b(?:the|this|that|these|those|such) (?:\w+ )?"
    r"(?:claim|allegation|accusation|report|stor[yi]|account|message|rumou?r|alert|warning|news)"
)
_CORRECTIVE_OPENING = re.compile(r"(?:in (?:fact|reality|truth)|actually|except)\b")
_ATTRIBUTING_OPENING = re.compile(r"(?:or|at least),? (?:so|that|this|at)\b|so \S+(?: \S+){0,4}$")
_REVELATION = re.compile(r"\bturn(?:ed|s) out\b|\bit (?:later|then) \w+ that\b")
_CORRECTION_LABEL = re.compile(
    r"\W*(?:(?:correction|clarification|update)\b[^:.]{0,30}:"
    r"|this \w+ (?:was|has been) (?:amend|correct|updat))"
)
_SUPPOSITIONS = word_classes.parse_word_set("suppose imagine picture assume")
_PROPOSITIONAL_PRONOUNS = word_classes.parse_word_set("it this that")
_MAX_BARE_DENIAL_TOKENS = 8
_WINDOW_SENTENCES = 4
_MAX_CORRECTED_SENTENCES = 8
_MAX_CORRECTION_DISTANCE = 200

type Link = tuple[int, int]
"""Two sentence indices: the first is printed only with the second."""


def has_retraction_cue(passage: str) -> bool:
    """Whether `passage` has a word that denies a claim, or that makes it someone's account."""
    lowercase = passage.lower()
    return bool(_DENIAL_CUE.search(lowercase)) or "according to" in lowercase


def link_retractions(text: TaggedText) -> Iterator[Link]:
    """Yield the links between the sentences of `text` and those that take them back."""
    passages = [
        " ".join(text.get_text(tokens).lower().split()) if tokens else ""
        for tokens in text.sentences
    ]
    subjects: dict[str, list[int]] = defaultdict(list)
    for index, tokens in enumerate(text.sentences):
        if not tokens:
            continue
        if text.words[tokens.start] in _SUPPOSITIONS and _is_imperative(text, tokens):
            stop = min(index + _WINDOW_SENTENCES, len(text.sentences))
            yield from ((later, index) for later in range(index + 1, stop))
        targets = [
            *range(max(index - _count_retracted(text, index, passages), 0), index),
            *_find_contradicted(text, index, subjects),
            *_find_corrected(text, index, passages),
        ]
        for target in targets:
            yield from ((target, index), (index, target))
        if (subject := text.find_subject(tokens)) is not None:
            subjects[text.words[subject]].append(index)


def _is_imperative(text: TaggedText, tokens: range) -> bool:
    return text.get_word(tokens.start + 1) not in (":", "of", "by")


def _count_retracted(text: TaggedText, index: int, passages: list[str]) -> int:
    """How many of the preceding sentences the sentence at `index` takes back."""
    tokens, passage = text.sentences[index], passages[index]
    # A quotation is its speaker's view, so it reaches no further than the previous sentence.
    window_size = 1 if text.is_quoted[tokens[len(tokens) // 2]] else _WINDOW_SENTENCES
    if _REVELATION.search(passage):
        return window_size
    is_negated = not word_classes.NEGATIONS.isdisjoint(text.get_words(tokens))
    has_cue = bool(_DENIAL_CUE.search(passage))
    if has_cue or is_negated:
        refers_back = _has_propositional_pronoun(text, tokens) or _CLAIM_REFERENCE.search(passage)
        is_bare = len(tokens) <= _MAX_BARE_DENIAL_TOKENS
        # A cue that the text has just used is its topic, and takes nothing back.
        window = passages[max(index - _WINDOW_SENTENCES, 0) : index]
        falsifies = _FALSIFYING_CUE.search(passage) and not any(map(_FALSIFYING_CUE.search, window))
        if (falsifies or _NEGATED_TRUTH.search(passage)) and (refers_back or is_bare):
            return window_size
        if has_cue and is_negated and refers_back:
            return window_size
        is_denial = (refers_back or is_bare) if has_cue else (refers_back and is_bare)
        if falsifies or is_denial or _CORRECTIVE_OPENING.match(passage):
            return 1
    return int(_reframes_previous(text, tokens) or bool(_ATTRIBUTING_OPENING.match(passage)))


def _has_propositional_pronoun(text: TaggedText, tokens: range) -> bool:
    """Whether "it", "this" or "that" precedes every noun, or follows a denial: "denied it"."""
    tags = text.tags
    has_noun = False
    for token in tokens:
        if text.words[token] in _PROPOSITIONAL_PRONOUNS:
            is_pronoun = tags.part_of_speech[token] == PartOfSpeech.PRONOUN
            is_opening = not has_noun and token - tokens.start < _MAX_BARE_DENIAL_TOKENS
            is_denied = _DENIAL_CUE.match(text.get_word(token - 1))
            if (
                is_pronoun
                and tags.relation[token] != Relation.EXPLETIVE
                and (is_opening or is_denied)
            ):
                return True
        is_quantifier = text.get_word(token + 1) == "of"  # "Not a word of it"
        has_noun = has_noun or (tags.part_of_speech[token] in NOMINALS and not is_quantifier)
    return False


def _reframes_previous(text: TaggedText, tokens: range) -> bool:
    """Whether the sentence says what the previous one is: "That was the plan", "So runs a tale"."""
    first, parts_of_speech = tokens.start, text.tags.part_of_speech
    if text.is_quoted[first] or len(tokens) < 3:
        return False
    if text.words[first] == "so":
        return parts_of_speech[first + 1] in VERBS
    if text.words[first] not in ("this", "that", "such"):
        return False
    if (verb := text.find_finite_verb(tokens)) is None:
        return False
    verb += text.words[verb] in "'’"
    return (
        text.tags.relation[first] != Relation.DETERMINER
        and text.get_word(verb) in word_classes.COPULAS
        and text.get_word(verb + 1) not in ("because", "why", "where")
    )


def _find_contradicted(text: TaggedText, index: int, subjects: dict[str, list[int]]) -> list[int]:
    """Recent affirmative sentences whose subject returns in a negated or a revealed statement.

    That is "the dam had not burst", and "it became clear that the dam was intact".
    """
    tokens, tags = text.sentences[index], text.tags
    is_negated = not word_classes.NEGATIONS.isdisjoint(text.get_words(tokens))
    complement = tags.clause.find(Clause.COMPLEMENT, tokens.start, tokens.stop)
    frame = text.words[tokens.start : max(complement, 0)]
    is_revelation = not {"it", "later"}.isdisjoint(frame)
    if not (is_negated or is_revelation) or text.is_quoted[tokens.start]:
        return []
    contradicted: list[int] = []
    for token in tokens:
        if tags.relation[token] != Relation.SUBJECT or tags.part_of_speech[token] not in NOMINALS:
            continue
        is_revealed = (
            is_revelation
            and tags.clause[token] == Clause.COMPLEMENT
            and text.get_word(token + 1) in word_classes.COPULAS
        )
        contradicted += (
            earlier
            for earlier in subjects.get(text.words[token], [])[-2:]
            if index - earlier <= 2 * _WINDOW_SENTENCES
            and word_classes.NEGATIONS.isdisjoint(text.get_words(text.sentences[earlier]))
            and (is_revealed or _negates_verb(text, range(token, tokens.stop), earlier))
        )
    return contradicted


def _negates_verb(text: TaggedText, tokens: range, earlier_index: int) -> bool:
    """Whether the main verb of an earlier sentence follows a negation in `tokens`."""
    earlier = text.sentences[earlier_index]
    root = text.tags.relation.find(Relation.ROOT, earlier.start, earlier.stop)
    if root < 0 or text.words[root] in word_classes.COPULAS:
        return False
    prefix = text.words[root][:4]
    return any(
        text.words[token].startswith(prefix)
        and text.tags.part_of_speech[token] in VERBS
        and not word_classes.NEGATIONS.isdisjoint(text.words[max(token - 3, 0) : token])
        for token in tokens
    )


def _find_corrected(text: TaggedText, index: int, passages: list[str]) -> list[int]:
    """For a labelled correction or the sentence after it, the earlier ones with its nouns."""
    if not any(map(_CORRECTION_LABEL.match, passages[max(index - 1, 0) : index + 1])):
        return []
    nouns = {
        text.words[token]
        for token in text.sentences[index]
        if text.tags.part_of_speech[token] in NOMINALS | {PartOfSpeech.NUMBER}
    }
    first = max(index - _MAX_CORRECTION_DISTANCE, 0)
    overlaps = {
        earlier: len(nouns.intersection(text.get_words(text.sentences[earlier])))
        for earlier in range(first, index)
    }
    ranked = sorted(filter(overlaps.__getitem__, overlaps), key=overlaps.__getitem__, reverse=True)
    best = [earlier for earlier in ranked if 2 * overlaps[earlier] >= overlaps[ranked[0]]]
    return best[:_MAX_CORRECTED_SENTENCES]
