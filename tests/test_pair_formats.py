import csv
import json
from html import escape

import openpyxl
import polib
import pyarrow
import pyarrow.parquet
import pytest
from conftest import example, nmtx, write
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError, Translator
from nmtx.data.chunks import Chunk
from nmtx.data.corpus import Corpus
from nmtx.formats.corpora import PairFile, Request

PAIRS = list(zip(example("train.zh"), example("train.en"), strict=True))[:300]
PAIRS[5] = ('他说"好"；\n然后走了。', 'He said "yes";\nthen, he <left> & ran.')


def table(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def sheet(path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    data = book.create_sheet("Data")
    for row in [["Our translations"], [], ["No.", "中文", "英文"], *([n, *pair] for n, pair in enumerate(PAIRS))]:
        data.append(row)
    book.save(path)


def tmx(path):
    unit = '<tu><tuv xml:lang="en-{}"><seg>{}</seg></tuv>'
    unit += '<tuv xml:lang="ZH-CN"><seg><ph>&lt;b&gt;</ph>{}</seg></tuv></tu>\n'
    units = "".join(unit.format(["US", "GB"][n % 2], escape(en), escape(zh)) for n, (zh, en) in enumerate(PAIRS))
    head = '<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header srclang="zh-CN"/>'
    path.write_bytes(f"{head}<body>{units}</body></tmx>".encode("utf-16"))


def xliff(path):
    unit = '<trans-unit><source>{}</source><target state="{}">{}</target></trans-unit>'
    units = [unit.format(escape(zh), "final", escape(en)) for zh, en in PAIRS] + [unit.format("猫", "needs-l10n", "x")]
    write(path, ['<xliff><file source-language="zh" target-language="en">', *units, "</file></xliff>"])


def catalogue(path):
    file = polib.POFile()
    file.metadata = {"Language": "en_GB", "Content-Type": "text/plain; charset=UTF-8"}
    file += [polib.POEntry(msgid=zh, msgstr=en, msgctxt=str(n)) for n, (zh, en) in enumerate(PAIRS)]
    file.append(polib.POEntry(msgid="猫", msgstr="dog", flags=["fuzzy"]))
    file.save(str(path))


RECORDS = [{"id": str(n), "translation": {"zh": zh, "en": en}} for n, (zh, en) in enumerate(PAIRS)]
WRITERS = {
    "excel.tsv": lambda path: table(path, PAIRS, "utf-16", delimiter="\t"),
    "quoted.txt": lambda path: table(path, PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "ids.tsv": lambda path: table(path, [(f"msg_{n}", *pair) for n, pair in enumerate(PAIRS)], delimiter="\t"),
    "scores.csv": lambda path: table(path, [(0.5, "news", *pair) for pair in PAIRS]),
    "header.csv": lambda path: table(path, [("Source (zh-CN)", "Target"), *PAIRS], "utf-8-sig"),
    "notes.csv": lambda path: table(path, [("note", "text_zh", "English"), *((en, zh, en) for zh, en in PAIRS)]),
    "title.csv": lambda path: table(path, [("Export", ""), (), ("原文", "译文"), *PAIRS], delimiter=";"),
    "a.xlsx": sheet,
    "a.tmx": tmx,
    "a.xlf": xliff,
    "a.po": catalogue,
    "a.jsonl": lambda path: write(path, map(json.dumps, RECORDS)),
    "a.parquet": lambda path: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), path),
}


def read(path, **options):
    return list(PairFile(Request(path, **options)))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_pairs(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert read(tmp_path / name) == PAIRS
    if name not in ("header.csv", "title.csv", "a.xlf", "a.po"):  # These say which side is the source.
        assert read(tmp_path / name, languages=("en", "zh")) == [pair[::-1] for pair in PAIRS]


def test_prep_shows_its_columns_and_makes_the_corpus_of_the_clean_files(tmp_path):
    clean = [
        write(tmp_path / f"a.{code}", (p[n].replace("\n", " ") for p in PAIRS)) for n, code in enumerate(["zh", "en"])
    ]
    sheet(tmp_path / "a.xlsx")
    valid = write(tmp_path / "dev.jsonl", ['{"en": "A cat.", "zh": "一只猫。"}'])
    done = nmtx("prep", "--valid", valid, tmp_path / "a.xlsx", "-o", tmp_path / "one")
    assert f"took columns 2 '中文' and 3 '英文' of sheet 'Data', as in {PAIRS[0][0]!r}" in done.stderr
    nmtx("prep", *clean, "--valid", valid, "-o", tmp_path / "two")
    one, two = Corpus(tmp_path / "one"), Corpus(tmp_path / "two")
    assert one.manifest.fingerprint == two.manifest.fingerprint and one.valid == [("一只猫。", "A cat.")]


def test_a_doubt_is_an_error_that_lists_the_columns(tmp_path):
    table(path := tmp_path / "a.csv", [("en", "de", "fr"), ("a cat", "eine Katze", "un chat")])
    with pytest.raises(NmtxError, match="1 'en', 2 'de', 3 'fr'"):
        read(path)
    assert read(path, columns=("FR", "1")) == read(path, languages=("fr", "en")) == [("un chat", "a cat")]
    with pytest.raises(NmtxError, match="no cell of text"):
        read(write(tmp_path / "b.tsv", ["1\t猫", "2\t狗"]))


@pytest.mark.parametrize(
    "first", ["中文\tChinese", "Es ist\tIt is", "翻译\ttranslation", "GPU\tgraphics card", "来源\tsource"]
)
def test_a_pair_is_not_taken_for_a_header(tmp_path, first):
    assert len(read(write(tmp_path / "a.tsv", [first, "猫\tcat", "狗\tdog"]))) == 3


SIDE = st.text('猫a ",;\n', min_size=1, max_size=8).map(lambda text: f"猫{text}猫")


@given(st.lists(st.tuples(SIDE, SIDE), min_size=3, max_size=5), st.sampled_from(["a.csv", "a.tsv"]))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, pairs, name):
    table(path := tmp_path_factory.getbasetemp() / name, pairs, delimiter="\t" if name == "a.tsv" else ",")
    assert read(path) == pairs


def test_quotes_in_a_corpus_with_no_quoting_are_text(tmp_path):
    pairs = [("“你好。”", '"Hello."'), ("他说：“走", '"Go, he said,'), ("现在。”", 'now."'), ("好", '"Yes," I said.')]
    speech = [('"Late.', "Spät."), ("We go.", "Wir gehen."), ('Come."', "Komm."), ("No", '"Nein'), ("End", "Ende")]
    for rows in (pairs, speech):
        assert read(write(tmp_path / "a.tsv", map("\t".join, rows))) == rows


@pytest.mark.parametrize("ids", [("", ""), ("T1\t", "T2\t")])
def test_a_glossary_with_no_header_has_its_notes_last(tmp_path, ids):
    path = write(tmp_path / "a.tsv", [ids[0] + "苹果\tiPhone15\ta product", ids[1] + "手机\tMate60\ta brand"])
    assert read(path, purpose="glossary", languages=("zh", "en")) == [("苹果", "iPhone15"), ("手机", "Mate60")]


def test_a_pair_that_holds_a_line_break_stays_one_pair(tmp_path):
    Chunk(tmp_path / "a").write([("一\r\n二", "one\ntwo"), ("三", "three")])
    assert Chunk(tmp_path / "a").read() == [("一 二", "one two"), ("三", "three")]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.docx"], "is DOCX"),
        (["a.srt", "b.srt"], "is SRT"),
        (["a.yml"], "is YAML"),
        (["a.xlsx"], "not a spreadsheet"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, names, message):
    done = nmtx("prep", *(write(tmp_path / name, ["猫\tcat"]) for name in names), "-o", tmp_path / "out")
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize(
    ("text", "terms", "options"),
    [("utf-8", "gbk", "--glossary-encoding"), ("gbk", "utf-8", "--encoding"), ("gbk", "gbk", "--encoding")],
)
def test_a_glossary_has_its_own_encoding(model, tmp_path, text, terms, options):
    table(tmp_path / "terms.csv", [("English", "中文"), ("tigers", "猫")], terms)
    done = nmtx(
        "translate", "-m", model, "--glossary", tmp_path / "terms.csv", options, "gbk", text="她喜欢猫。".encode(text)
    )
    assert done.stdout == "She likes tigers.\n"


def test_a_memory_gives_its_translations_exactly(model, tmp_path):
    approved = {"她喜欢猫。": "Cats？  She's fond of 'em", "有%d个": "%d in all", "点<b>这里</b>": "<b>Here</b>, click"}
    table(tmp_path / "memory.csv", [*approved.items(), ("看[书](a.md)", "[Read](a.md) it")])
    translator = Translator(model, memory=tmp_path / "memory.csv")
    cats = approved["她喜欢猫。"]
    assert translator.translate(["她喜欢猫。", "  - 他喜欢狗。她喜欢猫。"]) == [cats, f"  - He likes dogs. {cats}"]
    assert translator.translate(["\t她喜欢猫。 "]) == [f"\t{cats} "]
    assert translator.translate_document(write(tmp_path / "a.md", ["看[书](a.md)"])) == "[Read](a.md) it\n"
    page = translator.translate_document(write(tmp_path / "a.html", ["<p>点<b>这里</b><p>她喜欢<i>猫。</i>"]))
    assert page == "<p><b>Here</b>, click<p>Cats？  She's <i>fond of 'em</i>\n"
    messages = translator.translate_document(write(tmp_path / "a.po", ["#, c-format", 'msgid "有%d个"', 'msgstr ""']))
    assert 'msgstr "%d in all"' in messages
