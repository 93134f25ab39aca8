import gzip
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError, limits
from nmtx.formats import text_files
from nmtx.formats.lines import read_lines

TEXT = "你好。\n第二行\n"


def read(tmp_path, content, encoding="utf-8", name="text"):
    (tmp_path / name).write_bytes(content)
    return list(read_lines(tmp_path / name, encoding))


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.encode("utf-8-sig"), "utf-8"),
        (TEXT.encode("utf-8-sig"), "gbk"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), "utf-8"),
        (b"\xfe\xff" + TEXT.encode("utf-16be"), "utf-8"),
        (TEXT.rstrip().encode(), "utf-8"),
        (TEXT.encode("gbk"), "GBK"),
        (TEXT.encode("big5"), "big5"),
    ],
)
@pytest.mark.parametrize("chunk", [1, 5, 1000])
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, monkeypatch, content, encoding, chunk):
    monkeypatch.setattr(text_files, "_CHUNK_BYTES", chunk)
    assert read(tmp_path, content, encoding) == ["你好。", "第二行"]


@pytest.mark.parametrize("inside", ["\r", "\f", "\x85", "\u2028", "\0", "\v"])
def test_only_lf_ends_a_line(tmp_path, inside):
    assert read(tmp_path, f"a{inside}b\nc\n".encode()) == [f"a{inside}b", "c"]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff")), max_size=5))
def test_any_lines_come_back(tmp_path_factory, rows):
    assert read(tmp_path_factory.getbasetemp(), "".join(row + "\n" for row in rows).encode()) == rows


def test_gzip_reads_as_plain(tmp_path):
    assert read(tmp_path, gzip.compress(TEXT.encode()), name="a.gz") == ["你好。", "第二行"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_reads_as_plain(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[TEXT.encode()]).start()
    assert list(read_lines(tmp_path / "pipe")) == ["你好。", "第二行"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"ok\nok\n" + TEXT.encode("gbk"), "a", r"(?s)a, line 3: .*UTF-8.*--encoding"),
        (b"ok\n" * 200_000 + b"\xff\n", "a", "line 200001"),
        (TEXT.encode()[:-2], "a", "line 2"),
        (b"one\rtwo\rthree\r", "a", "CR alone"),
        (b"one\rtwo\rthree\r" * 100_000, "a", "CR alone"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a", "binary"),
        ("some text in UTF-16\n".encode("utf-16le"), "a", "UTF-16"),
        (gzip.compress(TEXT.encode())[:-9], "a.gz", "damaged"),
        (b"plain", "a.gz", "not a .gz"),
        (b"plain text", "a.bz2", "not a .bz2"),
        (b"plain text that is long", "a.xz", "not a .xz"),
        (b"ok\n" + b"x" * (limits.LINE_CHARACTERS + 1) + b"\n", "a", "line 2 is over the limit"),
    ],
    ids=range(12),
)
def test_bad_files_are_refused_with_place_and_cause(tmp_path, content, name, message):
    with pytest.raises(NmtxError, match=message):
        read(tmp_path, content, name=name)


def test_a_folder_a_missing_file_and_an_unknown_encoding_are_named(tmp_path):
    for path, encoding, message in [
        (tmp_path, "utf-8", "is a folder"),
        (tmp_path / "none", "utf-8", "does not exist"),
        (tmp_path / "none", "klingon", "not a known encoding"),
    ]:
        with pytest.raises(NmtxError, match=message):
            list(read_lines(path, encoding))
