"""The tagger learns, survives export, and is rebuilt the same from the same seed."""

from itertools import islice
from pathlib import Path

import pytest

from tibetan_spans import Extractor
from tibetan_spans.bio import decode, encode
from tibetan_spans.models.augment import Augmenter
from tibetan_spans.records import read_records
from tibetan_spans.windows import windows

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
        parts = windows(record.text)
        rebuilt = {span for part in parts for span in decode(part, encode(part, record.spans).tags)}
        kept, total = kept + len(rebuilt & set(record.spans)), total + len(record.spans)
    assert kept > 0.99 * total > 500


def test_a_tiny_network_learns_and_loads_after_export(tmp_path):
    pytest.importorskip("torch")
    from tibetan_spans.models.training import Recipe, build_model, starting_network

    recipe = Recipe(width=16, pretrain_steps=3, steps=150, min_precision=0.9, seed=0)
    start = starting_network(PASSAGES, recipe)
    losses = build_model(start, RECORDS[10:], RECORDS[:10], PASSAGES, recipe, tmp_path)
    assert losses[-1] < losses[0] / 2
    spans = Extractor.load(tmp_path).predict((SAMPLES / "text.txt").read_text("utf-8"))
    assert spans[0].predicted_text == "གངས་རིའི་བསྟོད་པ་ཟླ་འོད་ཕྲེང་བ"
