import importlib.util
import re
from types import SimpleNamespace

import pytest

from summarizer import InputError
from summarizer.text.segmentation.dependency_splitter import split_sentence
from summarizer.text.segmentation.parsers import (
    DependencySplitter,
    StanzaParser,
    convert_universal_words,
    load_parser,
)
from tests.samples import require_resource

# word/head/label, in Universal Dependencies v2. A star marks a verb.
APPOSITION = (
    "Vessel/3/nsubj openly/3/advmod *called/0/root Imre/3/obj Tallow/4/flat ,/4/punct the/9/det "
    "head/9/compound keeper/4/appos of/12/case the/12/det zoo/9/nmod ,/4/punct a/16/det "
    "council/16/compound puppet/3/xcomp and/18/cc *said/3/conj the/20/det town/21/nsubj "
    "*has/18/ccomp no/23/det rights/21/obj in/25/case Averby/21/obl and/27/cc Cawdle/25/conj"
)
TWO_CLAUSES = (
    "The/3/det old/3/amod mill/4/nsubj *closed/0/root in/6/case May/4/obl ,/11/punct but/11/cc "
    "the/10/det bakery/11/nsubj *stayed/4/conj open/11/xcomp all/14/det "
    "summer/11/obl:tmod ./4/punct"
)
COMPLEMENT = (
    "The/3/det harbour/3/compound master/4/nsubj *revealed/0/root on/6/case Monday/4/obl "
    "that/11/mark the/10/det night/10/compound ferry/11/nsubj *lost/4/ccomp money/11/obj "
    "in/15/case every/15/det month/11/obl of/18/case last/18/amod year/15/nmod ./4/punct"
)
SHORT_CLAUSE = (
    "The/3/det night/3/compound ferry/4/nsubj *stayed/0/root in/6/case port/4/obl because/10/mark "
    "the/9/det wind/10/nsubj *blew/4/advcl too/12/advmod hard/10/advmod ./4/punct"
)
INFINITIVE = (
    "The/3/det town/3/compound council/4/nsubj *voted/0/root on/6/case Monday/4/obl to/8/mark "
    "*sell/4/xcomp the/11/det old/11/amod mill/8/obj by/14/case the/14/det river/11/nmod ./4/punct"
)
HEADING = "New/2/amod hope/0/root for/5/case the/5/det mill/2/nmod"


def split_tree(tree):
    """The text and the sentence that the rule makes of a tree."""
    text, words = "", []
    for index, entry in enumerate(tree.split(), 1):
        form, head, label = entry.split("/")
        word, start = form.lstrip("*"), len(text)
        text += f"{word} "
        words.append(
            SimpleNamespace(
                id=index, text=word, head=int(head), deprel=label,
                upos="VERB" if form != word else "X", xpos=None,
                parent=SimpleNamespace(start_char=start, end_char=start + len(word), ner=None),
            )
        )  # fmt: skip
    return text, split_sentence(text, convert_universal_words(words, 0))


def get_fact_texts(text, sentence):
    return [text[fact.start : fact.end] for fact in sentence.facts]


def get_dependency_flags(sentence):
    return [(fact.needs_previous, fact.needs_next) for fact in sentence.facts]


def test_appositions_and_close_conjuncts_are_joined():
    text, sentence = split_tree(APPOSITION)
    assert get_fact_texts(text, sentence) == [
        "Vessel openly called Imre Tallow , the head keeper of the zoo , a council puppet",
        "said the town has no rights in Averby and Cawdle",
    ]
    assert get_dependency_flags(sentence) == [
        (False, False),
        (True, False),
    ]  # The second has no subject.


def test_two_main_clauses_each_stand_alone():
    text, sentence = split_tree(TWO_CLAUSES)
    assert get_fact_texts(text, sentence) == [
        "The old mill closed in May",
        "the bakery stayed open all summer .",
    ]
    assert get_dependency_flags(sentence) == [(False, False), (False, False)]


def test_a_verb_and_its_long_complement_need_each_other():
    assert get_dependency_flags(split_tree(COMPLEMENT)[1]) == [(False, True), (True, False)]


@pytest.mark.parametrize("tree", [SHORT_CLAUSE, INFINITIVE])
def test_no_cut(tree):
    text, sentence = split_tree(tree)
    assert get_fact_texts(text, sentence) == [text.strip()]
    assert not sentence.fragment


def test_a_heading_is_a_fragment():
    assert split_tree(HEADING)[1].fragment


@pytest.fixture
def figure_1(shared):
    paper = (shared / "papers" / "yuan-2020-fact-level.txt").read_text()
    return re.search(r"two fact descriptions: (.*)", paper)[1].split(" ||| ")


def test_figure_1_from_its_tree(figure_1):
    # The figure's sentence has the same tree as ours.
    forms = " and ".join(figure_1).replace(",", " ,").split()
    entries = zip(forms, APPOSITION.split(), strict=True)
    tree = " ".join(re.sub(r"[^*/]+", form, entry, count=1) for form, entry in entries)
    assert [fact.replace(" ,", ",") for fact in get_fact_texts(*split_tree(tree))] == figure_1


def test_figure_1_from_spacy(figure_1):
    require_resource(
        importlib.util.find_spec("en_core_web_sm"), "spaCy's English model is not installed"
    )
    document = load_parser("spacy").split(" and ".join(figure_1))
    assert list(map(document.get_text, document.facts)) == figure_1


def test_a_real_stanza_pipeline(tmp_path):
    """Stanza's English model is a large download, so a tiny one memorizes these trees."""
    import stanza
    from stanza.models import parser, tagger

    trees = [APPOSITION, TWO_CLAUSES, COMPLEMENT, SHORT_CLAUSE]
    lines = []
    for tree in trees:
        for index, entry in enumerate(tree.split(), 1):
            form, head, label = entry.split("/")
            word, tag = form.lstrip("*"), "VERB" if form[0] == "*" else "X"
            lines.append(f"{index}\t{word}\t{word}\t{tag}\t{tag}\t_\t{head}\t{label}\t_\t_")
        lines.append("")
    data = tmp_path / "trees.conllu"
    data.write_text("\n".join(lines) + "\n")
    for trainer, name, steps in ((tagger, "pos", 60), (parser, "depparse", 120)):
        trainer.main(
            f"--train_file {data} --eval_file {data} --output_file {tmp_path}/out.conllu --lang en "
            f"--shorthand en_test --save_dir {tmp_path} --save_name {name}.pt --no_pretrain "
            f"--no_char --hidden_dim 64 --deep_biaff_hidden_dim 64 --num_layers 1 --dropout 0 "
            f"--word_dropout 0 --optim adam --lr 0.01 --word_cutoff 1 "
            f"--max_steps {steps} --eval_interval {steps} "
            "--augment_nopunct 0 --seed 1 --device cpu".split()
        )
    (tmp_path / "resources.json").write_text('{"en": {"lang_name": "English"}}')
    pipeline = stanza.Pipeline(
        "en", dir=str(tmp_path), processors="tokenize,pos,lemma,depparse", download_method=None,
        allow_unknown_language=True, tokenize_pretokenized=True, lemma_use_identity=True,
        pos_model_path=f"{tmp_path}/pos.pt", depparse_model_path=f"{tmp_path}/depparse.pt",
        use_gpu=False,
    )  # fmt: skip

    expected = [split_tree(tree) for tree in trees]
    document = DependencySplitter(StanzaParser(pipeline)).split([text for text, _ in expected])
    assert [get_fact_texts(document.text, sentence) for sentence in document.sentences] == [
        get_fact_texts(text, sentence) for text, sentence in expected
    ]
    assert list(map(get_dependency_flags, document.sentences)) == [
        get_dependency_flags(sentence) for _, sentence in expected
    ]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("spacy:en_absent", "spacy download en_absent"), ("corenlp", "builtin, stanza, spacy")],
)
def test_missing_parser_is_refused(name, remedy):
    with pytest.raises(InputError, match=remedy):
        load_parser(name)
