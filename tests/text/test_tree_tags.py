"""spaCy's and Universal Dependencies' trees give the same token tags."""

import importlib.util
from types import SimpleNamespace

import pytest

from summarizer.text.segmentation.parsers import convert_universal_words, load_parser
from summarizer.text.segmentation.tree_tags import derive_tags
from summarizer.text.tags import Animacy, Clause, Entity, PartOfSpeech, Relation, TokenTags
from summarizer.text.tokens import Tokens
from tests.samples import require_resource

TEXT = "John Miller , who owns the mill , thanked his workers , and the mayor opened it ."
# word/head/relation/universal tag/Penn tag/entity
UNIVERSAL_TREE = """
John/9/nsubj/PROPN/NNP/B-PERSON Miller/1/flat/PROPN/NNP/E-PERSON ,/5/punct/PUNCT/,/O
who/5/nsubj/PRON/WP/O owns/1/acl:relcl/VERB/VBZ/O the/7/det/DET/DT/O mill/5/obj/NOUN/NN/O
,/5/punct/PUNCT/,/O thanked/0/root/VERB/VBD/O his/11/nmod:poss/PRON/PRP$/O
workers/9/obj/NOUN/NNS/O ,/16/punct/PUNCT/,/O and/16/cc/CCONJ/CC/O the/15/det/DET/DT/O
mayor/16/nsubj/NOUN/NN/O opened/9/conj/VERB/VBD/O it/16/obj/PRON/PRP/O ./9/punct/PUNCT/./O
"""


def tag_universal_tree():
    tokens, words = Tokens.from_text(TEXT), []
    for index, entry in enumerate(UNIVERSAL_TREE.split()):
        form, head, deprel, upos, xpos, ner = entry.split("/")
        token = SimpleNamespace(
            start_char=tokens.starts[index], end_char=tokens.ends[index], ner=ner
        )
        fields = {"deprel": deprel, "upos": upos, "xpos": xpos, "parent": token}
        words.append(SimpleNamespace(id=index + 1, text=form, head=int(head), **fields))
    return derive_tags(TEXT, tokens, [convert_universal_words(words, 0)])


def tag_with_spacy(text=TEXT):
    require_resource(importlib.util.find_spec("en_core_web_sm"), "spaCy's model is not installed")
    return load_parser("spacy").split(text).tags


@pytest.mark.parametrize("tag_text", [tag_universal_tree, tag_with_spacy])
def test_parsers_give_the_same_fields(tag_text):
    tags, find_index = tag_text(), TEXT.split().index
    assert tags.entity[find_index("Miller")] == Entity.PERSON
    assert tags.relation[find_index("Miller")] == Relation.SUBJECT
    assert tags.relation[find_index("his")] == Relation.POSSESSOR
    assert tags.part_of_speech[find_index("workers")] == PartOfSpeech.PLURAL_NOUN
    assert tags.part_of_speech[find_index("thanked")] == PartOfSpeech.FINITE_VERB
    assert [tags.clause[find_index(word)] for word in ("owns", "thanked", "mayor")] == [
        Clause.ASIDE,
        Clause.MAIN,
        Clause.COORDINATE,
    ]


def test_relative_pronouns_label_animacy():
    text = "The baker who left sold the oven , which broke ."
    tags = tag_with_spacy(text)
    assert tags.animacy[text.split().index("baker")] == Animacy.ANIMATE
    assert tags.animacy[text.split().index("oven")] == Animacy.INANIMATE


def test_tags_survive_serialization():
    tags = tag_universal_tree()
    assert TokenTags.from_bytes(tags.to_bytes()) == tags
