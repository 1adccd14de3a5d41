"""Stanza and spaCy behind one interface, feeding the split rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol, Self

from summarizer.batching import pack_by_length
from summarizer.errors import InputError
from summarizer.text.document import HAS_WORD, Document, Text
from summarizer.text.markup import Span
from summarizer.text.segmentation.dependency_splitter import Word, split_sentence
from summarizer.text.segmentation.layout import Layout, read_layout
from summarizer.text.segmentation.tree_tags import derive_tags
from summarizer.text.tags import Entity, PartOfSpeech
from summarizer.text.tokens import Tokens


class Parser(Protocol):
    def parse_layout(self, layout: Layout) -> Iterator[list[Word]]:
        """The tree of each sentence, in order. None reaches across two of the segments."""


class DependencySplitter:
    """Splits by applying the paper's rule to a parser's trees."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser

    def split(self, text: Text) -> Document:
        layout = read_layout(text)
        certain_starts = {start for start, _ in layout.segments}
        trees: list[list[Word]] = []
        for tree in self._parser.parse_layout(layout):
            start = tree[0].start
            allowed = start in layout.ambiguous_boundaries and HAS_WORD.search(
                layout.text, start, tree[-1].end
            )
            if not trees or start in certain_starts or allowed:
                trees.append(tree)
            else:
                trees[-1] += _attach_as_continuation(tree, len(trees[-1]))
        sentences = [split_sentence(layout.text, tree) for tree in trees]
        tokens = Tokens.from_text(layout.text)
        tags = derive_tags(layout.text, tokens, trees)
        return Document.from_tokens(layout.text, tokens, sentences, tags, layout.structure)


def _attach_as_continuation(tree: list[Word], shift: int) -> list[Word]:
    """Tie a tree to the word before it, where the parser ended a sentence that goes on."""
    return [
        replace(word, head=shift - 1, label="dep")
        if word.label == "root"
        else replace(word, head=word.head + shift)
        for word in tree
    ]


_SPACY_CHARS = 50_000  # A parse takes 3 kB of memory a character.
_SPACY_LABELS = {
    "ROOT": "root",
    "csubjpass": "csubj",
    "dobj": "obj",
    "dative": "iobj",
    "npadvmod": "obl",
    "nsubjpass": "nsubj",
    "prep": "obl",
    "relcl": "acl:relcl",
}
_UNIVERSAL_LABELS = {"nmod:poss": "poss", "aux:pass": "auxpass"}
_UNIVERSAL_TAGS = {
    "NOUN": PartOfSpeech.NOUN,
    "PROPN": PartOfSpeech.PROPER_NOUN,
    "PRON": PartOfSpeech.PRONOUN,
    "VERB": PartOfSpeech.NONFINITE_VERB,
    "AUX": PartOfSpeech.NONFINITE_VERB,
    "ADJ": PartOfSpeech.ADJECTIVE,
    "ADV": PartOfSpeech.ADVERB,
    "ADP": PartOfSpeech.PREPOSITION,
    "DET": PartOfSpeech.DETERMINER,
    "NUM": PartOfSpeech.NUMBER,
    "CCONJ": PartOfSpeech.CONJUNCTION,
    "SCONJ": PartOfSpeech.SUBORDINATOR,
    "PUNCT": PartOfSpeech.PUNCTUATION,
}
_PENN_TAGS = {
    "NNS": PartOfSpeech.PLURAL_NOUN,
    "MD": PartOfSpeech.MODAL,
    **dict.fromkeys(("VBD", "VBP", "VBZ"), PartOfSpeech.FINITE_VERB),
}
_ONTONOTES_ENTITIES = {
    "": Entity.NONE,
    "PERSON": Entity.PERSON,
    "ORG": Entity.ORGANIZATION,
    **dict.fromkeys(("GPE", "LOC", "FAC"), Entity.LOCATION),
    **dict.fromkeys(("DATE", "TIME"), Entity.TIME),
    **dict.fromkeys(("CARDINAL", "MONEY", "ORDINAL", "PERCENT", "QUANTITY"), Entity.QUANTITY),
}


def _convert_part_of_speech(universal_tag: str, penn_tag: str | None) -> PartOfSpeech:
    universal = _UNIVERSAL_TAGS.get(universal_tag, PartOfSpeech.UNKNOWN)
    return _PENN_TAGS.get(penn_tag or "", universal)


def _convert_entity(entity_type: str) -> Entity:
    return _ONTONOTES_ENTITIES.get(entity_type, Entity.OTHER)


class SpacyParser:
    """Parses with the spaCy pipeline named `model`."""

    def __init__(self, model: str = "en_core_web_sm") -> None:
        try:
            import spacy

            self._nlp = spacy.load(model, exclude=["lemmatizer"])
        except (ImportError, OSError) as error:
            raise InputError(
                "--parser spacy needs spaCy and its English model: install factsum's `spacy` "
                f"extra, then run `python -m spacy download {model}`."
            ) from error

    def parse_layout(self, layout: Layout) -> Iterator[list[Word]]:
        for group in pack_by_length((end - start for start, end in layout.segments), _SPACY_CHARS):
            yield from self._parse_segments(layout, layout.segments[group.start : group.stop])

    def _parse_segments(self, layout: Layout, segments: list[Span]) -> Iterator[list[Word]]:
        from spacy.tokens import Doc

        # The parser takes line breaks for words, so it gets the visible tokens alone.
        starts, words, is_start = [], [], []
        for start, end in segments:
            tokens = self._nlp.tokenizer(layout.text[start:end])
            for token in (token for token in tokens if not token.is_space):
                starts.append(start + token.idx)
                words.append(token.text)
                is_start.append(
                    None if starts[-1] in layout.ambiguous_boundaries else token.idx == 0
                )
        for sentence in self._nlp(Doc(self._nlp.vocab, words, sent_starts=is_start)).sents:
            yield [
                Word(
                    start=starts[token.i],
                    end=starts[token.i] + len(token),
                    head=token.head.i - sentence.start,
                    label=_SPACY_LABELS.get(token.dep_, token.dep_),
                    is_predicate=token.pos_ in ("VERB", "AUX"),
                    part_of_speech=_convert_part_of_speech(token.pos_, token.tag_),
                    entity=_convert_entity(token.ent_type_),
                )
                for token in sentence
            ]


class StanzaParser:
    """Parses with a Stanza `pipeline`."""

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline

    @classmethod
    def load_english(cls) -> Self:
        try:
            import stanza

            pipeline = stanza.Pipeline(
                "en",
                processors="tokenize,mwt,pos,lemma,depparse,ner",
                use_gpu=False,  # Otherwise it takes a GPU that Ray has not assigned to it.
                download_method=None,  # Otherwise it goes online at every start.
                logging_level="ERROR",
            )
        except (ImportError, OSError) as error:
            raise InputError(
                "--parser stanza needs Stanza and its English model: install factsum's `stanza` "
                "extra, then run `python -c \"import stanza; stanza.download('en')\"`."
            ) from error
        return cls(pipeline)

    def parse_layout(self, layout: Layout) -> Iterator[list[Word]]:
        texts = [layout.text[start:end].replace("\n", " ") for start, end in layout.segments]
        parsed = self._pipeline.bulk_process(texts)
        for (start, _), document in zip(layout.segments, parsed, strict=True):
            for sentence in document.sentences:
                yield convert_universal_words(sentence.words, start)


def convert_universal_words(words: list[Any], offset: int) -> list[Word]:
    """Map Stanza's words, in Universal Dependencies v2, to the rule's labels."""
    copulas = {word.head for word in words if word.deprel == "cop"}
    has_subject = {word.head for word in words if "subj" in word.deprel or word.deprel == "expl"}
    last_conjunct: dict[int, int] = {}
    tree = []
    for index, word in enumerate(words):
        head = word.head - 1 if word.head else index
        label = word.deprel if word.deprel == "acl:relcl" else word.deprel.partition(":")[0]
        if not word.head or label == "root":
            label = "dep" if word.head else "root"
        elif word.deprel in _UNIVERSAL_LABELS:
            label = _UNIVERSAL_LABELS[word.deprel]
        elif label == "conj":
            head, last_conjunct[word.head] = last_conjunct.get(word.head, head), index
        elif label == "mark" and (word.text.lower() == "to" or word.head not in has_subject):
            label = "aux"
        # The words of a contraction share their token's offsets.
        start, end = offset + word.parent.start_char, offset + word.parent.end_char
        is_predicate = word.upos in ("VERB", "AUX") or word.id in copulas
        part_of_speech = _convert_part_of_speech(word.upos, word.xpos)
        entity = _convert_entity((word.parent.ner or "").partition("-")[2])  # "B-PERSON", or "O"
        tree.append(Word(start, end, head, label, is_predicate, part_of_speech, entity))
    return tree


def load_parser(name: str) -> DependencySplitter:
    """The rule over `stanza`, `spacy` or `spacy:MODEL`."""
    match name.split(":", 1):
        case ["stanza"]:
            return DependencySplitter(StanzaParser.load_english())
        case ["spacy", *model]:
            return DependencySplitter(SpacyParser(*model))
    raise InputError(f"There is no parser {name!r}. Use builtin, stanza, spacy or spacy:MODEL.")
