"""Every reader, on its sample as people save files: the same result, or an error with the cause."""

import unicodedata
from pathlib import Path

import pytest

from _labkit.files import read_jsonl
from salamanca_abbr import Pipeline
from salamanca_abbr.corpus import load_works
from salamanca_abbr.latin.reading import read_sentences
from salamanca_abbr.latin.senses import read_sense_examples
from tibetan_spans import Extractor
from tibetan_spans.records import read_records

SAMPLES = Path(__file__).parents[1] / "data/samples"
PIPELINE, EXTRACTOR = Pipeline.load(), Extractor.load()
WAYS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
    "UTF-16": lambda text: text.replace('encoding="UTF-8"', 'encoding="UTF-16"').encode("utf-16"),
    "blank rows": lambda text: text.replace("\n\n", "\n\n\n").encode() + b"\n \n",
    "no final newline": lambda text: text.rstrip().encode(),
    "name": str.encode,
}


def expanded(path):
    PIPELINE.process(path, path.with_name("result"), reading_text=True)
    return path.with_name("result").read_text("utf-8").split()


def gold(path):
    return [reading.expanded_text for s in load_works(path)[0].readings() for reading in s]


def overridden(path):
    return [Pipeline.load(overrides=path).expand("lex nõ obligat ꝓpter").text]


def spans(path):
    EXTRACTOR.process(path, path.with_name("result"))
    rows = (row for _, row in read_jsonl(path.with_name("result")))
    return [f"{span['label']} {span['predicted_text']}" for row in rows for span in row["spans"]]


def marked(path):
    return [record.text[s.start : s.end] for record in read_records(path) for s in record.spans]


def words(path):
    return [" ".join(sentence.words) for sentence in read_sentences(path)]


def senses(path):
    return list(map(repr, read_sense_examples(path)))


READERS = [
    (expanded, "lines.txt"),
    (expanded, "lines.jsonl"),
    (expanded, "editors_files/tei/del_salario.xml"),
    (expanded, "editors_files/tei-tite/de_promissis.xml"),
    (expanded, "editors_files/page/lex_0003.xml"),
    (expanded, "editors_files/alto/words.xml"),
    (gold, "salamanca/works/S01.xml"),
    (overridden, "overrides.txt"),
    (spans, "tibetan/text.txt"),
    (spans, "tibetan/records.jsonl"),
    (marked, "tibetan/records.jsonl"),
    (words, "lines.txt"),
    (words, "latin/corpus/latin_sample.jsonl"),
    (words, "latin/ud/la_sample-test.conllu"),
    (words, "salamanca/works/S01.xml"),
    (senses, "latin/wsd/latin.sense.data"),
]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("read, sample", READERS, ids=lambda x: getattr(x, "__name__", x))
def test_a_sample_saved_otherwise(read, sample, way, tmp_path):
    text, suffix = (SAMPLES / sample).read_text("utf-8"), Path(sample).suffix
    clean = tmp_path / f"clean{suffix}"
    other = tmp_path / (f"My Files/My Copy{suffix.upper()}" if way == "name" else f"other{suffix}")
    other.parent.mkdir(exist_ok=True)
    clean.write_bytes(text.encode())
    other.write_bytes(WAYS[way](text))
    found, expected = ([unicodedata.normalize("NFC", x) for x in read(p)] for p in (other, clean))
    assert found == expected != []
