"""Scores and error classes, against counts that are worked out another way."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from _labkit.files import write_jsonl
from tibetan_spans.evaluation.errors import classify
from tibetan_spans.evaluation.scores import group_counts, score
from tibetan_spans.evaluation.summary import evaluate, read_predictions
from tibetan_spans.records import LABELS, Prediction, Record, Span

TEXT = "ཀ" * 12
spans = st.builds(
    lambda label, start, length: Span(label, start, start + length),
    st.sampled_from(LABELS),
    st.integers(0, 6),
    st.integers(1, 3),
)
flags = st.fixed_dictionaries(dict.fromkeys(LABELS, st.booleans()))
cases = st.tuples(st.lists(spans, max_size=8), st.lists(spans, max_size=8), flags)


def suggest(found):
    return [Prediction(s.label, s.start, s.end, 1.0, TEXT[s.start : s.end], True) for s in found]


@given(cases)
def test_exact_counts_are_those_of_sets_and_agree_with_the_error_classes(case):
    gold, said, complete = case
    records, predictions = [Record("a", TEXT, tuple(gold), complete=complete)], [suggest(said)]
    gold, said = ({span for span in side if complete[span.label]} for side in (gold, said))
    exact = group_counts(records, predictions).sum(axis=(0, 1)).tolist()
    assert exact == [len(gold & said), len(said), len(gold)]
    assert exact[0] <= group_counts(records, predictions, 0.3)[..., 0].sum() <= min(exact[1:])
    outcomes = classify(records, predictions)
    assert sum(outcome.kind == "correct" for outcome in outcomes) == len(gold & said)
    assert sum(outcome.gold in gold for outcome in outcomes) == len(gold)
    assert sum(outcome.predicted in said for outcome in outcomes) == len(said)


def test_an_unknown_label_is_not_scored_but_explains_an_error():
    complete = {"TITLE": False, "AUTHOR": True, "TRANSLATOR": False}
    record = Record("a", TEXT, (Span("TRANSLATOR", 0, 3), Span("TITLE", 4, 6)), complete=complete)
    result = evaluate([record], [suggest([Span("AUTHOR", 0, 3), Span("TITLE", 8, 9)])])
    assert (result.exact["micro"].said, result.exact["micro"].gold) == (1, 0)
    assert result.errors["TRANSLATOR"]["wrong type"] == 1
    assert sum(sum(row.values()) for row in result.errors.values()) == 1


def test_intervals_are_binomial_for_lone_texts_and_wider_for_near_duplicates():
    title = Span("TITLE", 0, 3)
    records = [Record(str(n), TEXT, (title,)) for n in range(400)]
    predictions = [suggest([title] * (n % 2)) for n in range(400)]
    alone = score(records, predictions)["micro"].recall
    assert (alone.low, alone.high) == pytest.approx((0.451, 0.549), abs=0.008)
    grouped = [replace(record, group=str(n % 16)) for n, record in enumerate(records)]
    together = score(grouped, predictions)["micro"].recall
    assert together.value == 0.5 and together.high - together.low > 0.4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"end": 13}, "row 1: TITLE at 0-13 is empty or out of range"),
        ({"label": "PLACE"}, "row 1: unknown label"),
        ({"predicted_text": "ཁ"}, "row 1: TITLE at 0-1 reads 'ཀ', not 'ཁ'"),
        ({"passed": "no"}, 'row 1: .*"passed" true or false'),
    ],
)
def test_predictions_that_do_not_fit_their_records_are_refused(tmp_path, change, cause):
    span = {"label": "TITLE", "start": 0, "end": 1} | change
    write_jsonl(tmp_path / "p.jsonl", [{"id": "a", "spans": [span]}])
    with pytest.raises(InputError, match=cause):
        read_predictions(tmp_path / "p.jsonl", [Record("a", TEXT)])
