"""The split into train, validation and test."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tibetan_spans.data.split import SPLIT_SHARES, split_records, stratum, write_split
from tibetan_spans.records import LABELS, Record, Span, read_records

SAMPLES = read_records(Path(__file__).parents[1] / "data/samples/tibetan/records.jsonl")


def corpus(size, groups):
    rng = random.Random(0)
    records = []
    for number in range(size):
        spans = tuple(Span(label, 0, 1) for label in LABELS if rng.random() < 0.7)
        text, source = "ཀ" * rng.choice([10, 1500, 5000]), rng.choice("aaabbc")
        records.append(Record(str(number), text, spans, source, f"g{number % groups}"))
    return records


@given(st.lists(st.integers(0, 30), max_size=60), st.integers(), st.randoms())
def test_each_group_falls_in_one_part_whatever_the_order(groups, seed, rng):
    records = [Record(str(n), "ཀ", (), "ab"[n % 2], f"g{g}") for n, g in enumerate(groups)]
    parts = split_records(records, seed)
    assert Counter(r.id for part in parts.values() for r in part) == Counter(r.id for r in records)
    assert sum(len({r.group for r in part}) for part in parts.values()) == len(set(groups))
    assert split_records(rng.sample(records, len(records)), seed) == parts


def test_every_stratum_is_split_80_10_10():
    records = corpus(3000, 3000)
    totals = Counter(map(stratum, records))
    for name, part in split_records(records).items():
        counts = Counter(map(stratum, part))
        assert len(part) == SPLIT_SHARES[name] * 3000
        assert all(
            abs(counts[key] - SPLIT_SHARES[name] * total) < 2 for key, total in totals.items()
        )


def test_near_duplicates_reach_every_part_in_proportion():
    for part in split_records(corpus(3000, 2500)).values():
        assert 0.75 < len({record.group for record in part}) / len(part) < 0.9


def test_a_huge_group_goes_to_training():
    records = [replace(r, group="big") if int(r.id) < 300 else r for r in corpus(1000, 1000)]
    for seed in range(20):
        assert sum(r.group == "big" for r in split_records(records, seed)["train"]) == 300


def test_records_without_a_group_are_kept_with_their_copies():
    records = [replace(r, id=f"{r.id}.{copy}", group="") for r in SAMPLES for copy in range(2)]
    parts = split_records(records).values()
    assert sum(len({r.text for r in part}) for part in parts) == len(SAMPLES) and all(parts)


def test_the_three_files_read_back(tmp_path):
    parts = split_records(SAMPLES)
    write_split(tmp_path, parts)
    assert {name: read_records(tmp_path / f"{name}.jsonl") for name in SPLIT_SHARES} == parts
