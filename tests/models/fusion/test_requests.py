"""Every summary that the lattice allows, whichever tokens the rewriter would choose."""

from copy import copy

import pytest

from summarizer.models.fusion.grouping import Group
from summarizer.models.fusion.lattice import TokenLattice
from summarizer.models.fusion.lines import render_summary
from summarizer.models.fusion.requests import build_rewrite_requests
from summarizer.text.constraints.dependencies import SegmentGraph

ASIDE_SENTENCE = "Ada Vellacott, who is a baker, opened the new library in Averby on Monday."


def enumerate_variants(lattice):
    if lattice.is_decided:
        yield lattice.variant
        return
    for token in lattice.get_allowed_tokens():
        (branch := copy(lattice)).advance(token)
        yield from enumerate_variants(branch)


def build_lattice(fusion, sentences, group, **graph_options):
    graph = SegmentGraph(fusion.splitter.split(sentences), **graph_options)
    [request] = build_rewrite_requests(graph, [Group(group, 1.0)], set(), add_partners=True)
    return graph, TokenLattice(request, fusion.extractor.rewrite.tokenizer)


def enumerate_summaries(fusion, sentences, group=(0,), **graph_options):
    graph, lattice = build_lattice(fusion, sentences, group, **graph_options)
    return {
        "\n".join(line.text for line in render_summary(graph, variant))
        for variant in enumerate_variants(lattice)
    }


def render_whole_sentences(fusion, sentences):
    graph = SegmentGraph(fusion.splitter.split(sentences))
    return [line.text for line in render_summary(graph, range(len(graph.segments)))]


def test_lattice_drops_an_aside_but_no_phrase_or_modifier(fusion):
    assert enumerate_summaries(fusion, [ASIDE_SENTENCE]) == {
        ASIDE_SENTENCE,
        "Ada Vellacott opened the new library in Averby on Monday.",
    }


def test_whole_sentences_permits_no_cut(fusion):
    assert enumerate_summaries(fusion, [ASIDE_SENTENCE], whole_sentences=True) == {ASIDE_SENTENCE}


def test_keeping_a_description_is_a_name_move(fusion):
    _, lattice = build_lattice(fusion, [ASIDE_SENTENCE], [0])
    while len(moves := lattice.get_allowed_tokens()) == 1:
        lattice.advance(*moves)
    assert list(moves.values()) == ["name", "skip"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Bruno Tesh has not sailed a boat in the harbour since 2001.",
        "Bruno Tesh is liable for all repairs, up to a maximum of $500.",
        "Bruno Tesh might seem to be rash, but he is right.",
        "Bruno Tesh took the harbour boat to Cawdle on Monday, the police said.",
    ],
)
def test_qualified_sentence_has_no_cut(fusion, sentence):
    assert enumerate_summaries(fusion, [sentence]) == {sentence}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("Tesh was given a cup.", "Bruno Tesh won the boat race and was given a cup."),
        ("He was given a cup.", "Bruno Tesh won the boat race and was given a cup."),
        ("The prize was a cup.", "Bruno Tesh won the boat race, and the prize was a cup."),
    ],
)
def test_group_is_joined(fusion, second, expected):
    sentences = ["Bruno Tesh won the boat race.", second]
    assert enumerate_summaries(fusion, sentences, [0, 1]) == {expected}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Ada said that Tesh won the boat race.", "The prize was a silver cup."],
        ["Bruno Tesh did not win the boat race.", "Tesh was given a silver cup."],
        ["Bruno Tesh may have won the boat race.", "Tesh was given a silver cup."],
        ["On Monday Bruno Tesh won the boat race.", "Tesh was given a silver cup."],
        ["Bruno Tesh won the boat race.", "The prize was stolen, the police said."],
        ["Bruno Tesh won the boat race.", "The prize will be doubled if it rains."],
        ["Bruno Tesh won the boat race.", "But the race was soon forgotten."],
        ["A man won the boat race.", "A man was given a silver cup."],
        ["Bruno Tesh won the boat race.", "Parking was free all week long."],
    ],
)
def test_unsafe_pair_is_not_joined(fusion, sentences):
    assert render_whole_sentences(fusion, sentences) == sentences


def test_join_keeps_the_subject_of_a_namesake(fusion):
    sentences = ["Bruno Tesh won the boat race.", "Mrs Tesh was given a silver cup."]
    assert "Mrs Tesh was given a silver cup." in " ".join(render_whole_sentences(fusion, sentences))


def test_surname_is_expanded_and_cites_the_full_name(fusion):
    sentences = ["The judges praised Bruno Tesh.", "Rain fell.", "Tesh was given a cup."]
    graph = SegmentGraph(fusion.splitter.split(sentences))
    [line] = render_summary(graph, graph.get_segment_indices(2))
    assert (line.text, line.sentences) == ("Bruno Tesh was given a cup.", [0, 2])
