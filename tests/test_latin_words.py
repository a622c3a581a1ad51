"""Words keep their offsets, and the tokenizer is the original's, id for id.

`pytest -m full` also holds the tokenizer against the whole Latin Library, if it is in data/raw.
"""

import unicodedata
from itertools import chain, groupby

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from _labkit.errors import InputError
from _labkit.files import read_jsonl
from _labkit.runs import repository
from salamanca_abbr.latin.corpus import LatinCorpus, find_quoted
from salamanca_abbr.latin.infilling import find_gaps
from salamanca_abbr.latin.pretraining_data import evaluation_passages
from salamanca_abbr.latin.subwords import original_tokenizer, read_vocabulary
from salamanca_abbr.latin.words import plain_form, sentences, words

SAMPLES, RAW = repository() / "data/samples/latin", repository() / "data/raw/latin"
ENCODER = "tokenizer/latin.subword.encoder"
PIECES = [
    "virumque",
    "estne",
    "que",
    "-que",
    "Cn.",
    "M.",
    "Æ",
    "ā",
    "\u0304",
    "\xad",
    "ſ",
    "q̃",
    "İ",
]
PIECES += ["___", "_", "\\", ".", '"', " ", "\n\n", "\r\n", "12", "ΛΟΓΟΣ", "ꝑ", "😀", "½", "ﬁ"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join)


def by_the_rules(path):
    """The original tokenizer as its rules read, for one word."""
    ids = {subword: number for number, subword in enumerate(read_vocabulary(path)) if number > 4}
    alphabet, reserved = set("".join(ids)), {"\\": "\\\\", "_": "\\u"}

    def encode(word):
        for _, run in groupby(word.lower(), lambda sign: unicodedata.category(sign)[0] in "LN"):
            escaped = (reserved.get(c, c) if c in alphabet else f"\\{ord(c)};" for c in run)
            rest = "".join(escaped) + "_"
            while rest:
                end = next(end for end in range(len(rest), 0, -1) if rest[:end] in ids)
                yield ids[rest[:end]]
                rest = rest[end:]

    return encode


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    original_tokenizer(SAMPLES / ENCODER).save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder), by_the_rules(SAMPLES / ENCODER)


SIGNS = st.characters(
    max_codepoint=0x1FFFF, exclude_categories=["Cs", "Cn", "Cc", "Zs", "Zl", "Zp"]
)
WORDS = st.lists(st.sampled_from([p for p in PIECES if p.strip()]) | SIGNS, min_size=1, max_size=6)


@given(st.lists(WORDS.map("".join), min_size=1, max_size=5))
def test_a_saved_tokenizer_follows_the_rules(tokenizers, given_words):
    tokenizer, encode = tokenizers
    pieces = [list(encode(word)) for word in given_words]
    found = tokenizer(given_words, is_split_into_words=True)
    assert found["input_ids"] == tokenizer(" ".join(given_words))["input_ids"]
    assert found["input_ids"] == [2, *chain(*pieces), 3]
    assert found.word_ids()[1:-1] == [n for n, ids in enumerate(pieces) for _ in ids]


@pytest.mark.full
@pytest.mark.skipif(not RAW.is_dir(), reason="needs the Latin Library")
def test_the_tokenizer_on_the_whole_corpus():
    rows = read_jsonl(RAW / "corpus/latin_library.jsonl.xz")
    forms = sorted({form for _, row in rows for form in row["text"].split()})
    tokenizer, encode = original_tokenizer(RAW / ENCODER), by_the_rules(RAW / ENCODER)
    assert len(tokenizer) == 32_900
    for start in range(0, len(forms), 100):
        some = forms[start : start + 100]
        found = tokenizer(" ".join(some), add_special_tokens=False, verbose=False)["input_ids"]
        assert found == list(chain(*map(encode, some))), some
    print(f"{len(forms):,} distinct strings")


def test_a_broken_vocabulary_names_its_row(tmp_path):
    (path := tmp_path / "encoder").write_text("'a_'\r\nb\r\n")
    with pytest.raises(InputError, match="row 2: expected one subword in quotation marks"):
        original_tokenizer(path)


@given(TEXTS)
@example("ﬁque \u0304\xad ǆque virumqve\xad")
def test_words_cover_the_text_in_order(text):
    found = words(text)
    assert list(chain(*sentences(text))) == found and all(sentences(text))
    end = 0
    for word in found:
        assert end <= word.start < word.end and word.text
        assert not text[end : word.start].translate(dict.fromkeys([0xFEFF, 0x200B, 0xAD])).strip()
        end = word.end
    assert not text[end:].translate(dict.fromkeys([0xFEFF, 0x200B, 0xAD])).strip()


@given(TEXTS)
def test_any_text_can_be_searched_for_gaps(text):
    assert all(gap.letters.count("*") for gap in find_gaps(f"{text} ___ {text}"))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_macrons_and_capitals_change_no_form(form):
    text = unicodedata.normalize(form, "Arma VIRVMQVE canō, Trōiaeque; λόγος")
    found = words(text)
    assert " ".join(w.text for w in found) == "arma virvm -qve cano , troiae -que ; λόγος"
    assert [plain_form(text[w.start : w.end]) for w in found] == [w.text.lstrip("-") for w in found]


def test_every_study_has_its_sentences_removed():
    passages = evaluation_passages(SAMPLES)
    assert all(passages.values())
    for quotes in passages.values():
        longest = max(quotes, key=len).replace(" -que", "que").upper().replace("U", "V")
        corpus = LatinCorpus.from_texts(["Nihil horum usquam legitur.", longest])
        found = find_quoted(corpus, quotes)
        assert not found[0] and np.all(found[1:])
