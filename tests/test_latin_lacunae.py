"""Lacunae, as editors write them and as the two searches fill them."""

import json
import shutil
import unicodedata

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from _labkit.errors import InputError
from _labkit.runs import repository
from salamanca_abbr.latin import Infiller, LatinBert
from salamanca_abbr.latin.cli import app
from salamanca_abbr.latin.corpus import LatinCorpus
from salamanca_abbr.latin.gaps import Gap, find_gaps, read_gaps
from salamanca_abbr.latin.ngrams import Ngrams
from salamanca_abbr.latin.word_list import WordList
from salamanca_abbr.latin.word_model import shipped_folder

SMALL_BERT = repository() / "data/samples/latin/small_bert"
MARKS = {
    "___": "*",
    "[___]": "*",
    "[MASK]": "*",
    "[---]": "*",
    "[- - -]": "*",
    "[– – –]": "*",
    "[…]": "*",
    "<...>": "*",
    "[.]": "?",
    "[...]": "???",
    "[….]": "????",
    "[. . . .]": "????",
    "[..5..]": "?????",
    "[ca. 5]": "*{4-6}",
    "[- 3-4 -]": "*{3-4}",
    "impe[....]": "impe????",
    "Impe[..]tor": "impe??tor",
    "[....]ator": "????ator",
    "[impe---]": "impe*",
    "imp\u0323e\u0323[---]": "impe*",
    "i[.]pe[---]": "i?pe*",
    "imp[MASK]or": "imp*or",
}


def latin(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def infiller():
    return Infiller()


@pytest.fixture(scope="module", params=["network", "bert"])
def either(request, infiller):
    return infiller if request.param == "network" else Infiller(LatinBert.load(SMALL_BERT))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_is_one_gap_in_a_passage_and_in_a_file(mark, form, tmp_path):
    text = unicodedata.normalize(form, f"Nihil deest. Hoc {mark} Rōmae fecit. Finis.")
    (path := tmp_path / "a.txt").write_text(text + "\n", "utf-8-sig", newline="\r\n")
    [gap] = find_gaps(text)
    assert (gap.pattern, gap.left[-1], gap.right[0]) == (MARKS[mark], "hoc", "romae")
    assert read_gaps(path) == [("a.txt:1", gap)]


@pytest.mark.parametrize(
    "text", ["[5.] Lex", "[M. Tulli]", "et ... et", "[12-15]", "[sic]", "a--b"]
)
def test_other_brackets_and_dots_are_no_gap(text):
    assert not find_gaps(text)


def test_a_gap_is_cited_by_its_own_line(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "Imp(eratori) Caesari\ndivi [---] filio\npontifici [......]\n"
    )
    assert [cited for cited, _ in read_gaps(path)] == ["a.txt:2", "a.txt:3"]


@given(st.lists(st.sampled_from([*"[]<>().-_ 5aq\0\u0323…", "___", "ca.", "MASK", "[..]"])))
def test_any_run_of_marks_can_be_read(parts):
    for gap in find_gaps("".join(parts)):
        assert gap.letters and isinstance(gap.fitting(["aq", "qua"]), list)


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "."]), min_size=1), min_size=1))
def test_the_counts_come_back_from_their_file(tmp_path_factory, sentences):
    counted, folder = (
        Ngrams.count(LatinCorpus.from_words(sentences), 1),
        tmp_path_factory.getbasetemp(),
    )
    counted.save(folder)
    read = Ngrams.load(folder)
    assert read.keys == counted.keys
    for one, other in (read.pairs, counted.pairs), (read.triples, counted.triples):
        assert np.array_equal(one.words, other.words) and np.array_equal(one.levels, other.levels)


def test_every_guess_has_the_length_that_the_editor_gave(either):
    for mark, lengths in ("[.....]", {5}), ("[- 7-8 -]", {7, 8}), ("con[......]", {9}):
        guesses = either.fill(f"Rex {mark} dedit.", 30)
        assert len(guesses) == 30 and {len(guess.word) for guess in guesses} <= lengths
    assert {len(guess.word) for guess in either.fill("Rex [....] dedit.", letters="a*")} == {4}


def test_the_guesses_do_not_depend_on_earlier_gaps(infiller):
    text = "Caesar cum [---] in Galliam profectus est, et op[...] dedit ut [MASK] faceret."
    infiller.fill("Sancti [---] ecclesiae.")
    assert infiller.fill_all(text) == Infiller().fill_all(text)
    assert len(infiller.fill_all(text)) == 3 and infiller.fill_all("Nihil deest.") == []
    assert sum(guess.probability for guess in infiller.fill("lex ___", 9000)) == pytest.approx(
        1, 1e-3
    )


def test_a_word_of_the_passage_is_likelier(infiller):
    def share(before):
        guesses = infiller.fill(f"{before} navem conscendit. Tum rex [---] vocavit.", 9000)
        return next(guess.probability for guess in guesses if guess.word == "medicum")

    assert share("Post medicum") > 3 * share("Post cenam")


@pytest.mark.parametrize("name", ["gap_weights.json", "ngrams.npz", "words.txt.xz"])
def test_a_damaged_file_is_named(name, tmp_path):
    folder = shutil.copytree(shipped_folder(), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(InputError, match="model"):
        Infiller(LatinBert.load(folder))


def test_a_network_without_counts_borrows_the_shipped_ones(infiller, tmp_path):
    infiller.bert.save(tmp_path / "copy")
    assert Infiller(LatinBert.load(tmp_path / "copy")).fill("lex ___") == infiller.fill("lex ___")


def chain_rule(bert, left, word, right):
    """The probability of `word`, a subword at a time, with the model's whole output."""
    before, inside, after = (sum(bert.subwords(part), []) for part in (left, [word], right))
    tokenizer, probability = bert.tokenizer, 1.0
    for done, subword in enumerate(inside):
        masks = [tokenizer.mask_token_id] * (len(inside) - done)
        ids = [tokenizer.cls_token_id, *before, *inside[:done], *masks, *after]
        logits = bert.model(torch.tensor([[*ids, tokenizer.sep_token_id]])).logits
        probability *= logits[0, 1 + len(before) + done].softmax(0)[subword].item()
    return probability


def test_the_search_gives_the_probabilities_of_the_chain_rule():
    bert = LatinBert.load(SMALL_BERT)
    listed = ["et", "portu", "portibus", "portentosa", "navigationibus", "navigabant"]
    assert len({len(ids) for ids in bert.subwords(listed)}) >= 3
    infiller, gap = Infiller(bert), Gap(["et"], ["portu", "."])
    infiller.search.word_list = WordList(listed)
    expected = np.array([chain_rule(bert, gap.left, word, gap.right) for word in listed])
    found = {guess.word: guess.probability for guess in infiller.rank(gap)}
    assert [found[word] for word in listed] == pytest.approx(expected / expected.sum(), rel=1e-3)


@pytest.mark.parametrize(
    ("text", "letters", "word"),
    [
        ("Haec ab Imp___re constituta sunt.", None, "imperatore"),
        ("Haec ab impe[.....]e constituta sunt.", None, "imperatore"),
        ("Senatus populu[....] Romanus", None, "populusque"),
        ("Senatus ___ -que Romanus", "P?p[uo]l*", "populus"),
        ("Senatus p___pulusque Romanus", None, "populusque"),
        ("Hoc ___ est, ut audivimus.", "uer?m", "verum"),
        ("Hoc ___ est, ut audiuimus.", "ver?m", "uerum"),
        ("Xantopulus venit; sed Xantop___ tacuit.", None, "xantopulus"),
    ],
)
def test_known_letters(either, text, letters, word):
    assert word in [guess.word for guess in either.fill(text, 5, letters)]


def test_a_gap_in_a_long_text_is_read_in_its_window(either):
    filler, text = "Multa praeterea dicta sunt. " * 400, "Non solum cives, sed ___ peregrini."
    for before, after in ((filler, ""), ("", filler), (filler, filler)):
        assert "etiam" in [guess.word for guess in either.fill(f"{before}{text} {after}")]
    assert len(either.fill("___")) == 10


def test_infill_reads_a_file_with_several_gaps(tmp_path):
    text = "\ufeffNihil deest.\r\nNon solum ___, sed [___] peregrini.\r\nHic qq___ est.\r\n"
    (source := tmp_path / "work.txt").write_bytes(text.encode())
    latin("infill", "-i", source, "-o", tmp_path / "out.jsonl", "--top", 3)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["citation"] for row in rows] == ["work.txt:2", "work.txt:2", "work.txt:3"]
    assert [len(row["guesses"]) for row in rows] == [3, 3, 0]
    (more := tmp_path / "more.txt").write_text("Qqarus venit.")
    assert "1.0000  qqarus" in latin("infill", "Hic qq___ est.", "--words", more)
    with pytest.raises(InputError, match="the output is the input"):
        latin("infill", "Hic qq___ est.", "--words", more, "-o", more)


def test_infill_reads_the_gaps_of_tei(tmp_path):
    text = 'Non solum cives, sed <gap reason="lost"/> peregrini ab impe<gap/> vocati sunt.'
    (source := tmp_path / "work.xml").write_text(
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>{text}</p></body></text></TEI>'
    )
    latin("infill", "-i", source, "-o", output := tmp_path / "out.jsonl")
    rows = map(json.loads, output.read_text("utf-8").splitlines())
    first, second = ([guess["word"] for guess in row["guesses"]] for row in rows)
    assert "etiam" in first and "imperatore" in second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a passage"),
        ([""], "the passage has no gap"),
        (["nihil __ deest"], "the passage has no gap"),
        (["___ et ___", "--letters", "a*"], "letters are for a text with one gap"),
        (["hic qqq___ est"], r"no listed word fits qqq\*"),
    ],
)
def test_infill_refuses(arguments, message):
    with pytest.raises(InputError, match=message):
        latin("infill", *arguments)
