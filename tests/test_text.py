import pytest
from hypothesis import given
from hypothesis import strategies as st

from _labkit.errors import InputError
from salamanca_abbr.formats.files import process_files

from .stand_in import read_many


def run(folder, text, **options):
    (folder / "in.txt").write_bytes(text.encode(errors="surrogateescape"))
    process_files(read_many, folder / "in.txt", folder / "out.txt", **options)
    return (folder / "out.txt").read_bytes().decode()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_line_ends_and_blank_lines_stay(tmp_path, bom, end):
    text = end.join(["  Lex eſt cōsen", "sus ciui⸗", "tatis."])
    assert run(tmp_path, bom + text) == end.join(["  Lex eſt consen¬", "sus ciui⸗", "tatis."])


def test_a_reading_text_has_whole_words_and_paragraphs(tmp_path):
    text = "Lex eſt cōsen\nsus ciui-\n\ntatis.\n\nNō anno 1550-\n1560.\n"
    expected = "Lex eſt consensus ciuitatis.\n\nNon anno 1550-1560.\n"
    assert run(tmp_path, text, reading_text=True) == expected


def test_bytes_that_are_not_text(tmp_path):
    with pytest.raises(InputError, match="in.txt, row 2: .*not UTF-8"):
        run(tmp_path, "Lex\nqu\udce6")
    assert not (tmp_path / "out.txt").exists()


@given(st.text("ab -¬\r\n\t\x0c\u2028λא"))
def test_text_without_abbreviations_comes_back(tmp_path_factory, text):
    assert run(tmp_path_factory.mktemp("text"), text) == text
