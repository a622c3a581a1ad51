"""`make data`, against a server on loopback."""

import csv
import hashlib
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from _labkit.errors import UserError
from _labkit.files import json_digest, read_jsonl, write_jsonl
from _labkit.sources import fetch_data

DATA = Path(__file__).parents[1] / "data"
WORK = b"<TEI/>"


@pytest.fixture
def host(tmp_path):
    site = tmp_path / "site/owner/name"
    (site / "raw/abc").mkdir(parents=True)
    (site / "raw/abc/a, b.xml").write_bytes(WORK)
    (tmp_path / "pages/name-abc/cato").mkdir(parents=True)
    (tmp_path / "pages/name-abc/cato/lex.txt").write_text("LEX\n\nLex est.\nThe Latin Library")
    (tmp_path / "pages/name-abc/README.md").write_text("No Latin")
    shutil.make_archive(site / "archive/abc", "gztar", tmp_path / "pages", "name-abc")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def listed(folder, *sources):
    rows = [f"{name}\towner/name\tabc\t{path}\t{digest}" for name, path, digest in sources]
    (folder / "sources.tsv").write_text(
        "\n".join(["name\trepository\tcommit\tpath\tsha256", *rows])
    )


def test_files_and_a_corpus_arrive_and_nothing_is_replaced(host, tmp_path):
    digest = hashlib.sha256(WORK).hexdigest()
    listed(tmp_path, ("tei/a.xml", "a, b.xml", digest), ("latin/all.jsonl.xz", "*.txt", ""))
    fetch_data("tei", tmp_path, host)
    assert (tmp_path / "raw/tei/a.xml").read_bytes() == WORK
    assert not (tmp_path / "raw/latin").exists()

    (tmp_path / "raw/tei/a.xml").write_text("edited")
    fetch_data("", tmp_path, host)
    assert (tmp_path / "raw/tei/a.xml").read_text() == "edited"
    rows = [row for _, row in read_jsonl(tmp_path / "raw/latin/all.jsonl.xz")]
    assert rows == [{"id": "cato/lex.txt", "title": "LEX", "text": "LEX\n\nLex est."}]


@pytest.mark.parametrize("path, cause", [("a, b.xml", "does not match"), ("gone.xml", "404")])
def test_a_changed_or_missing_file_is_named_and_not_kept(host, tmp_path, path, cause):
    listed(tmp_path, ("tei/a.xml", path, "0" * 64))
    with pytest.raises(UserError, match=f"tei/a.xml was not fetched.*{cause}"):
        fetch_data("", tmp_path, host)
    assert not list((tmp_path / "raw/tei").iterdir())


def labelled(folder, **recipes):
    offsets = folder / "offsets/set"
    rows = [{"id": name, "repo": "owner/name", "text": text} for name, text in recipes.items()]
    write_jsonl(offsets / "records.jsonl.xz", [{"offsets_version": 1}, *rows])
    (offsets / "sources.tsv").write_text("repository\tcommit\nowner/name\tabc\n")
    (folder / "site/owner/name/raw/abc/v.txt").write_text(" ཀ་ཁ་\nག་ང་ཅ་ཆ\n", "utf-8")
    listed(folder)
    return folder / "raw/set"


ENDS = {"pieces": [["v.txt", 1, 4], ["v.txt", 10, 13]], "digest": json_digest("ཀ་ཁ\nཅ་ཆ")}


def test_labelled_texts_are_rebuilt_from_their_offsets(host, tmp_path):
    abridged = {"pieces": [["v.txt", 0, 14]], "strip": True, "ends": [4, 2]}
    raw = labelled(tmp_path, a=ENDS, b=ENDS | abridged)
    fetch_data("set", tmp_path, host)
    assert [row["text"] for _, row in read_jsonl(raw / "records.jsonl.xz")] == ["ཀ་ཁ\nཅ་ཆ"] * 2
    assert sorted(path.name for path in raw.iterdir()) == ["records.jsonl.xz", "sources.tsv"]


@pytest.mark.parametrize("piece", [["gone.txt", 0, 3], ["v.txt", 2, 5]])
def test_a_data_set_that_lacks_a_row_does_not_get_its_name(host, tmp_path, piece):
    raw = labelled(tmp_path, a=ENDS, b=ENDS | {"pieces": [piece]})
    with pytest.raises(UserError, match="not complete"):
        fetch_data("set", tmp_path, host)
    assert [row["id"] for _, row in read_jsonl(raw / "partial-records.jsonl.xz")] == ["a"]
    assert not (raw / "records.jsonl.xz").exists()


@pytest.mark.parametrize("name, count", [("records", 3948), ("unlabelled", 2983), ("volumes", 24)])
def test_the_committed_offsets_quote_no_text_and_name_known_repositories(name, count):
    folder = DATA / "offsets/tibetan_collections"
    _, *rows = (row for _, row in read_jsonl(folder / f"{name}.jsonl.xz"))
    sources = (folder / "sources.tsv").read_text("utf-8")
    assert len(rows) == count and not re.search("[\u0f00-\u0fff]", str(rows))
    assert all(f"\n{row['repo']}\t" in sources for row in rows)


def test_each_listed_repository_has_its_credit():
    with (DATA / "sources.tsv").open(encoding="utf-8") as file:
        repositories = {row["repository"] for row in csv.DictReader(file, delimiter="\t")}
    credits = (DATA / "README.md").read_text("utf-8")
    assert repositories and not [name for name in repositories if name not in credits]
