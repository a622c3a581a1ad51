"""Each kind of checkpoint opens, or is refused in one line."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.latin import LatinBert
from salamanca_abbr.latin.subwords import original_tokenizer

SAMPLES = Path(__file__).parents[1] / "data/samples/latin"
ENCODER, SMALL = SAMPLES / "tokenizer/latin.subword.encoder", SAMPLES / "small_bert"
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
WORDS = ["arma", "virum", "-que", "cano"]


@pytest.fixture(scope="module", params=[None, SMALL], ids=["word network", "BERT"])
def bert(request):
    return LatinBert.load(request.param)


@pytest.fixture
def original(tmp_path):
    """A folder as the original's download leaves it, and the model in it."""
    torch.manual_seed(0)
    settings = TINY | {"vocab_size": len(original_tokenizer(ENCODER))}
    model = transformers.BertForPreTraining(transformers.BertConfig(**settings)).eval()
    folder, beside = tmp_path / "latin_bert", tmp_path / "subword_tokenizer_latin"
    folder.mkdir()
    beside.mkdir()
    shutil.copy(ENCODER, beside)
    (folder / "config.json").write_text(json.dumps(settings))
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder, model


def test_the_original_layout_gives_the_mean_of_each_words_subwords(original):
    folder, model = original
    pieces = original_tokenizer(ENCODER)(WORDS, add_special_tokens=False).input_ids
    with torch.no_grad():
        states = model.bert(torch.tensor([[2, *sum(pieces, []), 3]]))[0][0, 1:-1]
    expected = [rows.mean(0) for rows in states.split([len(ids) for ids in pieces])]
    assert np.allclose(LatinBert.load(folder).word_vectors([WORDS])[0], expected, atol=1e-5)


def test_a_copy_that_brings_code_opens_without_running_it(original):
    folder, _ = original
    fingerprint = LatinBert.load(folder).fingerprint
    shutil.move(folder.parent / "subword_tokenizer_latin" / ENCODER.name, folder)
    (folder / "own.py").write_text("raise SystemExit('the code of the checkpoint ran')")
    code = {"auto_map": {"AutoTokenizer": ["own.Own", None], "AutoModelForMaskedLM": "own.Own"}}
    settings = json.loads((folder / "config.json").read_text()) | {"model_type": "bert"}
    (folder / "tokenizer_config.json").write_text(json.dumps(code))
    (folder / "config.json").write_text(json.dumps(settings | code))
    assert LatinBert.load(folder).fingerprint == fingerprint
    assert LatinBert.load(folder, layers=1).fingerprint != fingerprint


def test_a_model_that_skips_positions_covers_long_text(tmp_path):
    tokenizer = LatinBert.load(SMALL).tokenizer
    settings = {"vocab_size": len(tokenizer), "max_position_embeddings": 20}
    config = transformers.RobertaConfig(**TINY, **settings)
    transformers.RobertaForMaskedLM(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert LatinBert.load(tmp_path).word_vectors([WORDS * 50])[0].shape == (200, 16)


@pytest.mark.parametrize(
    ("spoiled", "content", "message"),
    [
        ("../subword_tokenizer_latin/latin.subword.encoder", None, "has no tokenizer"),
        ("pytorch_model.bin", None, "holds no weights"),
        ("pytorch_model.bin", "<html>quota exceeded", "damaged or incomplete"),
        ("config.json", None, "damaged or incomplete"),
    ],
)
def test_a_spoiled_folder_is_refused(original, spoiled, content, message):
    path = original[0] / spoiled
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        LatinBert.load(original[0])


@pytest.mark.parametrize(
    ("model", "name"),
    [(SMALL, name) for name in ("network.onnx", "model.safetensors", "tokenizer.json")]
    + [(None, name) for name in ("read.onnx", "table.npz", "dictionary.json.xz")],
)
def test_a_packed_folder_that_is_cut_short_is_refused(model, name, tmp_path):
    LatinBert.load(model).save(tmp_path / "copy")
    path = tmp_path / "copy" / name
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="copy: the model is damaged or incomplete"):
        LatinBert.load(tmp_path / "copy")


def test_a_change_to_a_packed_bert_shows_in_its_vectors():
    bert = LatinBert.load(SMALL)
    before = bert.encode([WORDS])
    bert.model.base_model.final_norm.weight.data *= 2
    assert np.allclose(bert.encode([WORDS]), 2 * before, atol=1e-3)


def test_missing_weights_are_not_made_up(original):
    folder, model = original
    weights = {name: value for name, value in model.state_dict().items() if "layer.1" not in name}
    torch.save(weights, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="weights, such as bert.encoder.layer.1"):
        LatinBert.load(folder)


@given(st.lists(st.lists(st.text(max_size=6), max_size=4), max_size=3))
def test_vectors_keep_step_with_any_words(bert, sentences):
    for sentence, rows in zip(sentences, bert.word_vectors(sentences), strict=True):
        assert rows.shape == (len(sentence), bert.width)
        moved = np.linalg.norm(rows - bert.word_vectors([sentence])[0], axis=1)
        assert (moved < 0.1 * np.linalg.norm(rows, axis=1)).all()  # eight bits round by the batch


def test_threads_can_share_a_model(bert):
    texts = [[[f"{word}{n}{m}" for word in WORDS for m in range(20)]] for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(bert.encode, texts))
    assert np.array_equal(found, list(map(LatinBert.load(bert.name).encode, texts)))


def test_a_tuned_copy_is_saved_exactly(bert, tmp_path):
    tuned = bert.trainable_copy()
    tuned.with_gradients([WORDS])[:, 0].sum().backward()
    torch.optim.SGD(tuned.model.parameters(), 0.1).step()
    tuned.save(tmp_path / "tuned")
    again = LatinBert.load(tmp_path / "tuned")
    assert again.fingerprint == tuned.fingerprint != bert.fingerprint
    assert np.allclose(again.encode([WORDS]), tuned.encode([WORDS]), atol=1e-5)
    assert not np.allclose(again.encode([WORDS]), bert.encode([WORDS]), atol=0.2)


def test_more_layers_than_a_model_has_are_refused(bert):
    with pytest.raises(InputError, match=f"layers must be from 1 to {bert.layers} for this model"):
        LatinBert.load(bert.name, bert.layers + 1)
