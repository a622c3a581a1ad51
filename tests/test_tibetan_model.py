"""The tagger learns, survives export, and is rebuilt the same from the same seed."""

import lzma
from itertools import islice
from pathlib import Path

import papermill
import pytest

from _labkit.errors import InputError
from tibetan_spans import Extractor
from tibetan_spans.bio import decode_tags, encode_tags
from tibetan_spans.default.augmentation import Augmenter
from tibetan_spans.records import read_records
from tibetan_spans.windows import split_windows

SAMPLES = Path(__file__).parents[1] / "data/samples/tibetan"
RECORDS = read_records(SAMPLES / "records.jsonl")
PASSAGES = (SAMPLES / "plain.txt").read_text("utf-8").splitlines()


def stream(seed, count):
    return list(islice(Augmenter(RECORDS, PASSAGES, seed), count))


def test_the_stream_is_seeded():
    assert stream(1, 30) == stream(1, 30) != stream(2, 30)


def test_augmented_spans_stay_whole_syllables():
    kept = total = 0
    for record in stream(0, 400):
        parts = split_windows(record.text)
        rebuilt = {
            span
            for part in parts
            for span in decode_tags(part, encode_tags(part, record.spans).tags)
        }
        kept, total = kept + len(rebuilt & set(record.spans)), total + len(record.spans)
    assert kept > 0.99 * total > 500


@pytest.mark.parametrize("content", [b"not packed", lzma.compress("ཀ་ཁ།".encode("utf-32"))])
def test_unreadable_plain_text_is_named(tmp_path, content):
    training = pytest.importorskip("tibetan_spans.default.training")
    (tmp_path / "plain.txt.xz").write_bytes(content)
    with pytest.raises(InputError, match="plain.txt.xz"):
        training.read_passages(tmp_path / "plain.txt.xz")


def test_a_training_leaves_the_callers_threads_and_arithmetic_alone():
    torch = pytest.importorskip("torch")
    from tibetan_spans.default.training import SyllableNetwork, train_network

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    train_network(SyllableNetwork(4), RECORDS, steps=1, seed=0, window_size=20)
    left = torch.get_num_threads(), bool(torch.tensor(1e-40) * 2 > 0)
    torch.set_num_threads(threads)
    assert left == (2, True)


def test_a_misspelt_parameter_stops_the_notebook(tmp_path):
    source = Path(__file__).parents[1] / "nbs/runs/tibetan_default.ipynb"
    given = {"leaveout": "lotsawa-house", "output_dir": str(tmp_path)}
    with pytest.raises(papermill.PapermillExecutionError, match="did you mean leave_out"):
        papermill.execute_notebook(source, tmp_path / "run.ipynb", given, progress_bar=False)


def test_a_tiny_network_learns_and_loads_after_export(tmp_path):
    pytest.importorskip("torch")
    from tibetan_spans.default.training import NetworkRecipe, train_default_model

    recipe = NetworkRecipe(
        16, teacher_steps=30, steps=170, min_precision=0.9, seed=0, ending_size=90
    )
    losses = train_default_model(RECORDS[10:], RECORDS[:10], PASSAGES, recipe, tmp_path)
    assert Extractor.load(tmp_path).window_size == (200, 90)
    assert losses[-1] < losses[0] / 2
    spans = Extractor.load(tmp_path).predict((SAMPLES / "text.txt").read_text("utf-8"))
    assert spans[0].predicted_text == "གངས་རིའི་བསྟོད་པ་ཟླ་འོད་ཕྲེང་བ"
