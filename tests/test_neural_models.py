"""The published checkpoints' layouts, and what no model may do to a line."""

import json
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import ByT5Tokenizer, CanineConfig, CanineModel, CanineTokenizer
from transformers.utils import logging

from _labkit.errors import InputError
from _labkit.folders import write_manifest
from salamanca_abbr.batch import LineBatch
from salamanca_abbr.default.folder import shipped_folder
from salamanca_abbr.letters import fold_spelling
from salamanca_abbr.neural.byt5 import ByT5Rewriter, encode_bytes, random_byt5
from salamanca_abbr.neural.canine import CanineForCharacterEdits, CanineRewriter
from salamanca_abbr.neural.expander import NeuralExpander, RewrittenWindow
from salamanca_abbr.neural.loading import load_boundary, load_expander
from salamanca_abbr.neural.windows import WindowLayout
from salamanca_abbr.pipeline import Pipeline
from salamanca_abbr.records import Line, undo_edits

CANINE = {"hidden_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
CANINE |= {"intermediate_size": 24, "num_hash_buckets": 512, "initializer_range": 0.1}
BYT5 = {"d_model": 16, "d_kv": 8, "num_heads": 2, "d_ff": 16, "num_layers": 1}
LONG = "Lex humana eſt ordinatio rationis ad bonũ commune ab eo qui curam habet pro"


@pytest.fixture(scope="module")
def default():
    return Pipeline.load()


def published_canine(folder, width=128):
    torch.manual_seed(0)
    peer = torch.nn.Module()
    peer.canine, peer.classifier = CanineModel(CanineConfig(**CANINE)), torch.nn.Linear(width, 1)
    torch.save(peer.state_dict(), folder / "best_model.pt")
    return peer.eval()


def published_byt5(folder):
    torch.manual_seed(0)
    model = random_byt5(tie_word_embeddings=False, **BYT5)
    model.lm_head.weight = torch.nn.Parameter(torch.randn(384, 16))
    model.save_pretrained(folder)
    return model.eval()


def test_published_classifier_gets_its_training_input(tmp_path):
    peer = published_canine(tmp_path)
    assert load_boundary(tmp_path).threshold == 0.6
    (tmp_path / "threshold.json").write_text('{"threshold": 0.0017}', "utf-8-sig")
    boundary = load_boundary(tmp_path)
    lines = [Line(unicodedata.normalize("NFD", LONG)), Line("⦃mulgãtur⦄ " + LONG)]
    text = LONG[-40:] + "↵" + ("mulgãtur " + LONG)[:40]
    ids = CanineTokenizer()(text, padding="max_length", max_length=128, return_tensors="pt")
    expected = peer.classifier(peer.canine(**ids).last_hidden_state[:, 0]).sigmoid().item()
    assert boundary.threshold == 0.0017
    assert boundary.probabilities(LineBatch([[lines]]))[0] == pytest.approx(expected, abs=1e-5)


def test_a_wider_classifier_needs_its_lexicon(tmp_path):
    published_canine(tmp_path, width=129)
    with pytest.raises(InputError, match="give --lexicon_data"):
        load_boundary(tmp_path)
    found = []
    for text in ("a conſenſus b", "a lex b"):
        row = {"id": "1", "doc_id": "w", "source_sic": text, "target_sic": text}
        (tmp_path / "data.jsonl").write_text(json.dumps(row))
        boundary = load_boundary(tmp_path, lexicon_data=tmp_path / "data.jsonl")
        found.append(boundary.probabilities(LineBatch([[[Line("con"), Line("ſenſus")]]]))[0])
    assert found[0] != found[1]


def test_a_state_dict_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesAFolder(), tmp_path / "best_model.pt")
    with pytest.raises(InputError, match="damaged"):
        load_boundary(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "place", ["", "final_model", "last-checkpoint", "checkpoints/checkpoint-7"]
)
def test_published_byt5_writes_what_generate_does(tmp_path, place):
    peer = published_byt5(tmp_path / place)
    byt5 = load_expander(tmp_path, None).rewrite
    assert byt5.limit == 384 and torch.equal(byt5.model.lm_head.weight, peer.lm_head.weight)
    ids = ByT5Tokenizer()("nõ eſt", return_tensors="pt")
    written = [i - 3 for i in peer.generate(**ids, max_new_tokens=12)[0].tolist() if 3 <= i < 259]
    [output] = ByT5Rewriter(byt5.model, 12)(["nõ eſt"], ["non eſt"])
    assert output.text and bytes(written).decode(errors="replace").startswith(output.text)


def test_published_byt5_gets_its_training_input(tmp_path, default):
    published_byt5(tmp_path)
    expander, shown = load_expander(tmp_path, default.expander), []
    expander.rewrite = lambda sources, drafts: (
        shown.extend(sources) or [RewrittenWindow(d, []) for d in drafts]
    )
    texts = ["primus", "ſecundus", "⦃no\u0303⦄ eſt cõ¬", "ſen-", "ſus", "ſextus", "ſeptimus"]
    batch = LineBatch([[[Line(text, "la") for text in texts]]])
    words = ["".join(e.expansion for _, e in word) for word in expander.edits(batch, batch.joined)]
    assert "ſecundus↵nõ eſt cõ¬ſen¬ſus↵ſextus" in shown and len(shown) == 5
    assert words == ["non", "conſenſus"]


def read(default, rewrite, lines):
    expander = NeuralExpander(rewrite, WindowLayout(40), default.expander)
    [readings] = Pipeline(default.boundary, expander).read([[Line(text) for text in lines]])
    assert [undo_edits(r.expanded_text, r.edits) for r in readings] == lines
    return [reading.expanded_text for reading in readings]


AWKWARD = [LONG * 3, "cũ ↵ illo¬cũ ↬", "", "x" * 200 + " nõ </s>", "  cõ-", "ſenſus 1.500, &c."]


def test_random_weights_change_nothing(default):
    torch.manual_seed(0)
    canine = CanineRewriter(
        CanineForCharacterEdits(CanineConfig(**CANINE)).eval(), WindowLayout(40)
    )
    assert read(default, ByT5Rewriter(random_byt5(**BYT5).eval(), 30), AWKWARD) == AWKWARD
    assert read(default, canine, AWKWARD) == AWKWARD


def test_long_lines_and_printed_separators_are_expanded_in_place(default):
    def spell_out(text):
        return text.replace("ũ", "um").replace("õ", "on")

    found = read(
        default, lambda texts, _: [RewrittenWindow(spell_out(t), []) for t in texts], AWKWARD
    )
    assert found == list(map(spell_out, AWKWARD))


TEXT = st.text("aõũ q̃ꝑ.,1-¬↵↬⦃⦄\t", max_size=50)


@settings(max_examples=150)
@given(st.lists(TEXT, min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_a_garbling_model_loses_no_letter_or_figure(default, lines, chance):
    def garble(text):
        choices = ("", "n", "um", " ", "↵", "¬", "7", "\ufffd")
        return "".join(chance.choice(choices) if chance.random() < 0.15 else c for c in text)

    found = read(default, lambda _, drafts: [RewrittenWindow(garble(d), []) for d in drafts], lines)
    for line, expanded in zip(lines, found, strict=True):
        assert all(fold_spelling(expanded).count(c) >= fold_spelling(line).count(c) for c in "a")
        assert [c for c in expanded if c in "17,¬↵↬\ufffd"] == [c for c in line if c in "1,¬↵↬"]


def test_wrong_folders(tmp_path):
    canine, byt5 = tmp_path / "canine", tmp_path / "byt5"
    canine.mkdir()
    published_canine(canine), published_byt5(byt5)
    with pytest.raises(InputError, match="not a boundary classifier"):
        load_boundary(byt5)
    with pytest.raises(InputError, match="holds no weights"):
        load_expander(canine, None)
    (byt5 / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="damaged"):
        load_expander(byt5, None)
    (byt5 / "model.json").write_text('{"kind": "salamanca-byt5", "format_version": 99}')
    with pytest.raises(InputError, match="upgrade"):
        load_expander(byt5, None)


LAYOUT = {"window_bytes": 40, "context_lines": 0, "markers": True, "lang_prefix": False}


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("canine-boundary", {"context_chars": 40}, 'needs "use_lexicon"'),
        ("canine-boundary", {"context_chars": 0, "use_lexicon": False}, 'needs "context_chars"'),
        ("byt5", {}, 'needs "layout"'),
        ("byt5", {"layout": LAYOUT | {"window_bytes": "40"}}, 'needs "window_bytes"'),
        ("byt5", {"layout": LAYOUT | {"window_bytes": 0}}, 'needs "window_bytes"'),
        ("byt5", {"layout": LAYOUT | {"markers": "false"}}, 'needs "markers"'),
    ],
)
def test_a_wrong_setting_in_a_manifest_is_named(tmp_path, kind, settings, message):
    published_byt5(tmp_path)
    write_manifest(tmp_path, f"salamanca-{kind}", 1, **settings)
    with pytest.raises(InputError, match=f"model.json: {message}"):
        Pipeline.load(
            **{"expander_model_dir" if kind == "byt5" else "boundary_model_dir": tmp_path}
        )


@pytest.mark.parametrize("saved", ['"Threshold": 0.9', '"threshold": 90', '"threshold": "0.9"'])
def test_a_wrong_threshold_is_not_passed_over(tmp_path, saved):
    shutil.copytree(shipped_folder(), default := tmp_path / "default")
    manifest = f'{{"kind": "salamanca-default", "format_version": 1, {saved}}}'
    (default / "model.json").write_text(manifest, "utf-8-sig")
    (tmp_path / "best_model.pt").touch()
    (tmp_path / "threshold.json").write_text(f"{{{saved}}}")
    for folder in (tmp_path, default):
        with pytest.raises(InputError, match='json: needs "threshold"'):
            Pipeline.load(folder)


def test_loading_leaves_the_progress_of_later_downloads_visible(tmp_path):
    published_byt5(tmp_path)
    logging.enable_progress_bar()
    load_expander(tmp_path, None)
    assert logging.is_progress_bar_enabled()


def test_generate_is_held_to_the_same_least_confidence_as_drafts(default):
    torch.manual_seed(0)
    model = random_byt5(**BYT5).eval()
    following = dict(zip([0, *(byte + 3 for byte in b"cum")], [*encode_bytes("cum")], strict=True))

    def hesitate(_, args, inputs, output):
        said = inputs["decoder_input_ids"].clone().apply_(lambda token: following.get(token, 1))
        output.logits = 5.0 * torch.nn.functional.one_hot(said, 384)  # 28% for each byte

    model.register_forward_hook(hesitate, with_kwargs=True)
    expander = NeuralExpander(ByT5Rewriter(model, 8), WindowLayout())
    assert expander.rewrite(["cũ"], [""])[0].text == "cum"
    plain = NeuralExpander(ByT5Rewriter(model, 8, use_drafts=False), WindowLayout())
    for way in (expander, plain):
        [[reading]] = Pipeline(default.boundary, way).read([[Line("cũ", "la")]])
        assert reading.expanded_text == "cũ" and way.counts["dropped"] == 1


@pytest.mark.parametrize(
    ("name", "message"), [(".", '".[neural]"'), ("./my/model", "not a folder")]
)
def test_one_line_without_the_extra(tmp_path, name, message):
    (tmp_path / "best_model.pt").touch()
    script = """
import sys
sys.modules.update(torch=None, transformers=None, huggingface_hub=None)
from _labkit.commands import run_command
from salamanca_abbr.neural.loading import load_boundary
run_command(lambda: load_boundary(sys.argv[1]))
"""
    command = [sys.executable, "-c", script, name]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
