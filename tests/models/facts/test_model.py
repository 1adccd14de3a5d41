from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from summarizer import InputError
from summarizer.models.facts.inputs import build_cls_attention_mask, build_network_inputs
from summarizer.models.facts.model import FactModel
from summarizer.models.facts.scoring import score_documents
from summarizer.models.facts.sections import Level
from summarizer.models.facts.settings import read_settings
from summarizer.models.facts.words import Feature, Occurrences
from summarizer.runtime.engine import OnnxEngine
from summarizer.runtime.export import export_onnx, quantize_onnx
from summarizer.runtime.network import TorchEngineFactory, to_tensors
from summarizer.runtime.pretrained import PretrainedResolver
from summarizer.training.recipe import load_recipe
from tests.samples import parse_marked_document, write_base

CPU = torch.device("cpu")
DOCUMENTS = [
    parse_marked_document(
        "The old bakery stood empty{, and }a band played.\nBuses run.\nAda keeps bees."
    ),
    parse_marked_document(
        "A band played in the square{ while }children queued{ and }Bruno won a grant."
    ),
    parse_marked_document("\n".join(["Parking is free after six{, but }the market opened."] * 9)),
]


def build_model(directory, **changes):
    settings = read_settings(load_recipe("default")["facts"])[0]
    settings = replace(settings, **{"layers": 2, "frozen_layers": 1} | changes)
    torch.manual_seed(0)
    model = FactModel(PretrainedResolver().resolve(str(directory)), settings).eval()
    for parameter in model.parameters():  # Zero-initialized parameters would hide bugs.
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.3)
    return model


def build_dense_mask(levels, windows=None):
    """The paper's mask, computed per token: [i, j] is whether i attends to j."""
    window = np.searchsorted(windows if windows is not None else [0], range(len(levels)), "right")
    mask = np.zeros((len(levels), len(levels)), bool)
    for j, level in enumerate(levels):
        for i, other in enumerate(levels):
            mask[i, j] = other == level and (level != Level.WORD or window[i] == window[j])
        if level != Level.DOCUMENT:
            mask[max(i for i in range(j) if levels[i] == level + 1), j] = True
    return mask


def test_attention_mask_of_one_sentence_with_two_facts(tiny_base):
    [section] = build_model(tiny_base).section_tokenizer.tokenize(
        parse_marked_document("bees{, }band")
    )
    word = [0, 0, 0, 1, 1, 0, 1, 1]
    #            d  s  f  w  |  f  w  |
    expected = np.array(
        [
            [1, 1, 0, 0, 0, 0, 0, 0],
            [0, 1, 1, 0, 0, 1, 0, 0],
            [0, 0, 1, 1, 1, 1, 0, 0],
            word,
            word,
            [0, 0, 1, 0, 0, 1, 1, 1],
            word,
            word,
        ],
        bool,
    )
    assert section.levels.tolist() == [3, 2, 1, 0, 0, 1, 0, 0]
    assert section.input_ids[[0, 1, 2, 5, 4, 7]].tolist() == [2, 2, 2, 2, 3, 3]  # [CLS] and [SEP]
    assert (build_dense_mask(section.levels) == expected).all()
    assert (build_cls_attention_mask(section.levels) == expected[[0, 1, 2, 5]]).all()
    inputs = build_network_inputs([section])
    assert inputs["window_token_indices"].tolist() == [np.flatnonzero(word).tolist()]
    assert inputs["positions"].tolist() == list(range(8))


@pytest.mark.parametrize("kind", ["bert", "roberta", "electra"])
@pytest.mark.parametrize("window_tokens", [512, 24, 5])
@torch.no_grad()
def test_sparse_attention_matches_transformers_with_build_dense_mask(tmp_path, kind, window_tokens):
    model = build_model(write_base(tmp_path, kind), window_tokens=window_tokens)
    reference = transformers.AutoModel.from_pretrained(tmp_path, attn_implementation="eager")
    reference.embeddings.load_state_dict(model.encoder.embeddings.state_dict())
    reference.encoder.layer.load_state_dict(model.encoder.layers.state_dict())
    if kind == "electra":
        reference.embeddings_project.load_state_dict(model.encoder.widen.state_dict())

    sections = [s for document in DOCUMENTS for s in model.section_tokenizer.tokenize(document)]
    inputs = to_tensors(build_network_inputs(sections), CPU)
    sparse = model.encoder(inputs, torch.zeros(())).split([len(s.levels) for s in sections])
    for section, states in zip(sections, sparse, strict=True):
        segments = [
            {3: 0, 2: 1, 1: 0, 0: 1}[level] * (kind != "roberta") for level in section.levels
        ]
        positions = np.concatenate([np.arange(size) for size in np.diff(section.window_edges)])
        mask = torch.from_numpy(build_dense_mask(section.levels, section.window_edges))
        dense = reference(
            input_ids=torch.from_numpy(section.input_ids)[None],
            token_type_ids=torch.tensor([segments]),
            position_ids=torch.from_numpy(positions)[None] + 2 * (kind == "roberta"),
            attention_mask=torch.where(mask, 0.0, -1e9)[None, None],
        )
        output_indices = np.union1d(section.word_token_indices, np.flatnonzero(section.levels))
        torch.testing.assert_close(
            states[output_indices], dense.last_hidden_state[0, output_indices], atol=2e-5, rtol=1e-4
        )


@pytest.mark.parametrize(
    ("classifier", "levels"), [("d+f", [3, 1]), ("s+f", [2, 1]), ("d+s+f", [3, 2, 1])]
)
@torch.no_grad()
def test_classifier_concatenates_the_configured_levels(tiny_base, classifier, levels):
    model = build_model(tiny_base, classifier=classifier, word_head_width=0)
    [section] = model.section_tokenizer.tokenize(DOCUMENTS[0])
    inputs = to_tensors(build_network_inputs([section]), CPU)
    states = model.encoder(inputs, model.compute_offsets(inputs))
    last = [np.flatnonzero(section.levels == level)[-1] for level in levels]
    [logits] = model(inputs)
    torch.testing.assert_close(logits[-1:], model.classifier(states[last].flatten()))


def compute_scores(model, engine, max_batch_tokens=0):
    scores = score_documents(DOCUMENTS, model.section_tokenizer, engine, max_batch_tokens)
    assert [len(result.fact_probabilities) for result in scores] == [
        len(document.facts) for document in DOCUMENTS
    ]
    return np.concatenate(
        [
            array.ravel()
            for result in scores
            for array in (result.fact_probabilities, result.word_probabilities)
        ]
    )


@pytest.fixture(scope="module")
def windowed_model_and_scores(tiny_base):
    model = build_model(tiny_base, window_tokens=24, section_tokens=64)
    return model, compute_scores(model, TorchEngineFactory(model, False, "fp32").create(None))


def test_batching_by_length_preserves_scores(windowed_model_and_scores):
    model, unbatched = windowed_model_and_scores
    assert compute_scores(
        model, TorchEngineFactory(model, False, "fp32").create(None), 1000
    ) == pytest.approx(unbatched, abs=1e-5)


@torch.no_grad()
def test_padding_to_multiples_preserves_outputs(windowed_model_and_scores):
    model, _ = windowed_model_and_scores
    sections = model.section_tokenizer.tokenize(DOCUMENTS[2])
    exact, padded_outputs = (
        model(to_tensors(build_network_inputs(sections, pad_to_multiple=flag), CPU))
        for flag in (False, True)
    )
    for unpadded, padded in zip(exact, padded_outputs, strict=True):
        torch.testing.assert_close(padded[: len(unpadded)], unpadded)


@pytest.mark.slow
def test_onnx_export_matches_torch(windowed_model_and_scores):
    model, expected = windowed_model_and_scores
    exported = export_onnx(model, "fp32")
    for serialized, tolerance in ((exported, 1e-5), (quantize_onnx(exported), 0.05)):
        actual = compute_scores(model, OnnxEngine(serialized, 1))
        assert actual == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("gpu", [False, True])
def test_bf16_matches_fp32(tiny_base, windowed_model_and_scores, gpu):
    if gpu and not torch.cuda.is_available():
        pytest.skip("no GPU")
    model = build_model(tiny_base, window_tokens=24, section_tokens=64)
    engine = TorchEngineFactory(model, gpu, "bf16").create(None)
    assert compute_scores(model, engine, 1000) == pytest.approx(
        windowed_model_and_scores[1], abs=0.05
    )


def test_first_section_mode_truncates_at_a_sentence_boundary(tiny_base):
    tokenizer = build_model(tiny_base, section_tokens=64, whole_document=False).section_tokenizer
    [section] = tokenizer.tokenize(DOCUMENTS[2])
    assert len(section.levels) <= 64
    assert section.fact_range.stop % 2 == 0
    assert 0 < section.fact_range.stop < len(DOCUMENTS[2].facts)


@pytest.mark.slow
def test_model_without_layers_has_no_pretrained_parameters(tiny_base):
    model = build_model(tiny_base, layers=0)
    assert not model.get_pretrained_parameters()
    exported = compute_scores(model, OnnxEngine(export_onnx(model, "fp32"), 1))
    assert exported == pytest.approx(
        compute_scores(model, TorchEngineFactory(model, False, "fp32").create(None)), abs=1e-5
    )
    assert exported.std() > 0


def test_literal_special_tokens_are_plain_text(tiny_base):
    [section] = build_model(tiny_base).section_tokenizer.tokenize(
        parse_marked_document("a [SEP] b [CLS]")
    )
    assert np.isin(section.input_ids, [2, 3]).sum() == 4


def test_long_punctuation_sequence_is_truncated(tiny_base):
    [section] = build_model(tiny_base).section_tokenizer.tokenize(
        parse_marked_document(f"a {'=-' * 9999} b")
    )
    assert len(section.levels) < 40


def test_non_bert_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not BERT-like"):
        build_model(write_base(tmp_path, "distilbert"))


def test_reference_labels_clip_to_the_reference_count():
    labels = Occurrences.from_ids(np.array([7, 8, 7, 9, 7])).compute_reference_labels(
        np.array([7, 9, 7, 9])
    )
    assert labels.tolist() == [True, False, True, True, False]


@pytest.mark.parametrize(
    ("feature", "expected_words"),
    [
        (Feature.IS_SECOND_UNIGRAM_OCCURRENCE, "Bees Ada"),
        (Feature.UNIGRAM_REPEATS, "Ada bees Bees Ada"),
        (Feature.IS_CAPITALIZED, "Ada Bees Ada"),
        (Feature.HAS_LEADING_DIGIT, "12"),
        (Feature.IS_QUOTED, "Bees sting"),
        (Feature.IS_DEPTH_1, "Bees sting Ada said"),
        (Feature.FACT_POSITION_IN_SENTENCE, "sells honey"),
    ],
)
def test_named_feature_is_set_for_the_expected_words(tiny_base, feature, expected_words):
    document = parse_marked_document(
        'Ada keeps 12 bees{, and }sells honey.\n"Bees sting," Ada said.'
    )
    [section] = build_model(tiny_base).section_tokenizer.tokenize(document)
    words = np.array("Ada keeps 12 bees sells honey Bees sting Ada said".split())
    assert " ".join(words[section.words.features[:, feature] > 0]) == expected_words
