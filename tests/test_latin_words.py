"""Sentences and words are an editor's and keep their offsets; the tokenizer is the original's.

`pytest -m full` also holds the tokenizer against the whole Latin Library, if it is in data/raw.
"""

import re
import subprocess
import sys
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
from salamanca_abbr.latin.languages import foreign_words
from salamanca_abbr.latin.neighbours import locate_word
from salamanca_abbr.latin.pretraining_data import evaluation_passages
from salamanca_abbr.latin.reading import text_sentences
from salamanca_abbr.latin.subwords import original_tokenizer, read_vocabulary
from salamanca_abbr.latin.words import fold_uv_ij, plain_form, sentences, words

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
LATIN = ["tecum", "opust", "ę", "q;", "&c.", "[", "]", "[---]", "[..]", " lib. 3. ", "§", "»"]
LATIN += ["?", " de ", " Sed ", " el rey manda ", "iij."]
TEXTS = st.lists(st.sampled_from(PIECES + LATIN) | st.text(max_size=2)).map("".join)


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


def forms(text):
    return [word.text for word in words(text)]


@pytest.mark.parametrize(
    "marked",
    [
        "Sic Couarr. lib. 2. Var. reſol. c. 3. & l. Si quis. C. de vſur. vbi gloſ. idem ait.",
        "Vt Matth. 5. v. 17. & 1. Cor. 13. | Sed contra Ariſt. 5. Ethicorum c. 7. | Nego.",
        "Vt habetur Actorum. 8. & de conſecratione. d. 5. c. omnes. | Hoc verum est.",
        "Ita S. Tho. 2. 2. q. 78. art. 1. ad 3. | Caietanus vero dissentit.",
        "Vide l. iij. §. fin. ff. de acquir. poſſeſſ. quae id probat. | Quid plura? | Nihil.",
        "Lex iubet. | 2. Item rex paret. | 3. Praeterea populus tacet.",
        "Gallia pacata est. | hostes fugerunt. | nemo mansit.",
        "ut dicitur in iv metaph. cap. 2 de ente. | probatur in ii physic. | materia autem manet.",
        "Venit a. d. III Kal. Mart. cum Cn. Pompeio. | Tum abiit.",
        "Dixit: « Quis es? ». | Ille tacuit. | Amen. | Paulus abiit.",
        "Dis [---] et [....] imp[. . .]or [MASK] et [..c. 5..] vix[it...]. | Vale [...]. | Ave.",
    ],
)
def test_sentences_end_where_an_editor_ends_them(marked):
    for form in "NFC", "NFD":
        wanted = unicodedata.normalize(form, marked).split(" | ")
        assert [sentence.text for sentence in text_sentences(" ".join(wanted))] == wanted


@pytest.mark.parametrize("gap", ["[---]", "[....]", "[- - -]", "[MASK]", "imp[...]or", "[…]que"])
def test_a_gap_is_one_word(gap):
    assert words(f"et {gap} est")[1][1:] == (3, 3 + len(gap))


@pytest.mark.parametrize(
    "marked",
    re.findall(
        r"\S+",
        """te|cum nobis|cum quibus|cum se|cum|que opus|t factum|st bona|st vides|ne non|ne ego|ne
        arma|que ideo|que alia|ve ratione Platone undique neque sive omne vtranque relique circum
        amicum post potest August Sallust circumst porque deue""",
    ),
)
def test_words_are_split_as_in_the_treebanks(marked):
    text = marked.replace("|", "")
    assert "|".join(text[word.start : word.end] for word in words(text)) == marked


def test_early_print_gives_the_same_words():
    modern = "quaestio et causa , populus -que atque vobis -cum opus -est possit etc. vale"
    early = "Quęſtio & CAVSA, populusq\u0301ue atq; uobiſcum opuſt poßit &c. uale"
    for form in "NFC", "NFD":
        assert fold_uv_ij(" ".join(forms(unicodedata.normalize(form, early)))) == fold_uv_ij(modern)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("es", "El rey mandó que ninguno ſalieſſe de la ciudad, porque auia peſte."),
        ("fr", "Le roy commanda que nul ne sortist de la ville."),
        ("it", "Il re comandò che nessuno uscisse dalla città."),
        ("de", "Der König befahl, dass niemand die Stadt verlassen sollte."),
        ("en", "The king ordered that nobody should leave the town."),
        (None, "Signum manus Gumprandi filio quondam Walperti de loco Wamo testis."),
        (None, "Ita Didacus de Couarruuias y Leyua et Ludouicus de la Cerda."),
        (None, "Da mi."),
    ],
)
def test_the_language_of_a_sentence(code, text):
    assert set(foreign_words(forms(text))) == set(foreign_words(text.split())) == {code}


def test_quotations_have_their_own_language():
    latin, spanish = (
        "quod omnes tangit ab omnibus debet approbari",
        "y assi lo dizen todas las leyes del reyno",
    )
    for parts in (latin, spanish, latin), (spanish, latin, spanish):
        found = forms(", ".join(parts))
        codes = [
            code for form, code in zip(found, foreign_words(found), strict=True) if form != ","
        ]
        assert codes == [None if part == latin else "es" for part in parts for _ in part.split()]
    assert foreign_words(["id", "est", "λόγος", "."]) == [None, None, "grc", None]


@given(TEXTS)
def test_any_words_have_a_language(text):
    for found in forms(text), text.split(" "):
        assert len(foreign_words(found)) == len(found)


@pytest.mark.parametrize(("word", "place"), [("August", 1), ("August.", 1), ("tecum", 3)])
def test_a_query_finds_an_abbreviation_with_or_without_its_point(word, place):
    assert locate_word(word, forms("Ita August. loquitur tecum.")) == place


def test_reading_text_imports_no_xml_reader():
    code = "import sys, salamanca_abbr.latin.reading; assert 'lxml' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_study_has_its_sentences_removed():
    passages = evaluation_passages(SAMPLES)
    assert all(passages.values())
    for quotes in passages.values():
        longest = max(quotes, key=len).replace(" -que", "que").upper().replace("U", "V")
        corpus = LatinCorpus.from_texts(["Nihil horum usquam legitur.", longest])
        found = find_quoted(corpus, quotes)
        assert not found[0] and np.all(found[1:])
