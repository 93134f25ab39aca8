"""Documents beside their own sentences as plain lines, where tags land, and a large translation memory.

python benchmarks/documents.py DATA [PART ...]
"""

import csv
import json
import random
import re
import tempfile
import zipfile
from html import escape
from pathlib import Path

import docx
from common import NMTX, chosen_parts, read, show, timed, write

from nmtx import Translator
from nmtx.formats.documents import extract
from nmtx.formats.documents.source import Source


def marked_up(sentences: list[str], opening: str, closing: str, quote=str) -> list[str]:
    """Every fifth has two characters in bold."""
    return [
        quote(each) if n % 5 else f"{quote(each[:2])}{opening}{quote(each[2:4])}{closing}{quote(each[4:])}"
        for n, each in enumerate(sentences)
    ]


def page(sentences: list[str]) -> str:
    return "<html><body>" + "".join(f"<p>{each}</p>\n" for each in marked_up(sentences, "<b>", "</b>", escape))


def book(path: Path, sentences: list[str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="a.opf"/></container>')
        archive.writestr("a.opf", '<package><item href="a.xhtml" media-type="application/xhtml+xml"/></package>')
        archive.writestr("a.xhtml", page(sentences))


def word_file(path: Path, sentences: list[str]) -> None:
    document = docx.Document()
    last = document.add_paragraph()
    for each in marked_up(sentences, "\0", "\0"):
        paragraph = last.insert_paragraph_before()
        for number, text in enumerate(each.split("\0")):
            paragraph.add_run(text).bold = number == 1 or None
    document.save(str(path))


def table(path: Path, sentences: list[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(enumerate(sentences))


def in_xml(outer: str, inner: str, tag: str):
    def save(path: Path, sentences: list[str]) -> None:
        texts = marked_up(sentences, f"<{tag}>", f"</{tag}>", escape)
        write(path, [f"<{outer}>", *(inner.format(n, each) for n, each in enumerate(texts)), f"</{outer}>"])

    return save


WRITERS = {
    "md": lambda path, sentences: write(path, (each + "\n" for each in marked_up(sentences, "**", "**"))),
    "html": lambda path, sentences: write(path, [page(sentences)]),
    "epub": book,
    "docx": word_file,
    "xlf": in_xml("xliff", '<trans-unit id="{}"><source>{}</source></trans-unit>', "g"),
    "json": lambda path, sentences: write(path, [json.dumps(dict(enumerate(sentences)), ensure_ascii=False)]),
    "xml": in_xml("resources", '<string name="s{}">{}</string>', "b"),
    "csv": table,
    "srt": lambda path, sentences: write(
        path, (f"{n}\n00:00:01,000 --> 00:00:02,000\n{each}\n" for n, each in enumerate(sentences))
    ),
}


def speed(data: Path, work: Path) -> None:
    """Sizes are those of the sentences alone. The plain lines have no markup at all."""
    distinct = [each for each in dict.fromkeys(read(data / "tatoeba/train.zh")) if len(each) > 5]
    distinct += read(data / "ntrex/test.zh") + read(data / "ntrex/test.zh-Hant")
    random.Random(1).shuffle(distinct)

    def seconds(path: Path) -> float:
        return timed(*NMTX, "translate", path, "-m", "starter").seconds

    seconds(write(work / "warm.txt", distinct[:9]))
    for size in (100_000, 1_000_000):
        sentences, total = [], 0
        while total < size:
            sentences.append(distinct[len(sentences)])
            total += len(sentences[-1].encode())
        plain, turns = write(work / "a.txt", sentences), 3 if size < 500_000 else 1
        lines = min(seconds(plain) for _ in range(turns))
        for suffix, save in WRITERS.items():
            save(path := work / f"a.{suffix}", sentences)
            assert any(extract(Source(path, ("zh", "en"))).texts())
            taken = min(seconds(path) for _ in range(turns))
            show(format=suffix, bytes=size, sentences=len(sentences), lines=lines, seconds=taken, ratio=taken / lines)


def tags(data: Path, work: Path) -> None:
    """Tags go around words whose translation, alone, is one word of both the reference and the plain translation."""
    translator, sources = Translator("starter"), read(data / "tatoeba/dev.zh")
    words = sorted({each[n : n + 2] for each in sources for n in range(len(each) - 1) if each[n : n + 2].isalpha()})
    glosses = dict(zip(words, (each.lower().strip(".") for each in translator.translate(words)), strict=True))
    cases: dict[int, list[tuple[str, list[str]]]] = {1: [], 2: []}
    for source, *english in zip(sources, read(data / "tatoeba/dev.en"), translator.translate(sources), strict=True):
        shared = set.intersection(*(set(re.findall(r"\w{4,}", each.lower())) for each in english))
        found = [word for word in words if glosses[word] in shared and source.count(word) == 1]
        found = [word for word in found if sum(glosses[other] == glosses[word] for other in found) == 1]
        for count in cases:
            text = escape(source)
            for word, tag in zip(found[:count], "bi", strict=False):
                text = text.replace(word, f"<{tag}>{word}</{tag}>")
            if text.count("</") == count:
                cases[count].append((text, [glosses[word] for word in found[:count]]))
    for count, texts in cases.items():
        translated = translator.translate_document(write(work / "a.html", (f"<p>{text}" for text, _ in texts)))
        landed = [
            expected in re.search(f"<{tag}>(.*?)</{tag}>", line.lower())[1]
            for line, (_, wanted) in zip(translated.splitlines(), texts, strict=True)
            for tag, expected in zip("bi", wanted, strict=False)
        ]
        show(pairs_in_a_sentence=count, pairs=len(landed), around_their_word=sum(landed))


def large_memory(data: Path, work: Path) -> None:
    pairs, dice = (
        list(zip(*(read(data / f"tatoeba/train.{code}") for code in ("zh", "en")), strict=True)),
        random.Random(1),
    )
    unit = '<tu creationdate="20270101T000000Z">\n<tuv xml:lang="zh-CN"><seg>{}</seg></tuv>\n'
    unit += '<tuv xml:lang="en-US"><seg>{}</seg></tuv>\n</tu>\n'
    with (work / "a.tmx").open("wb") as file:
        file.write(b'<tmx version="1.4"><header srclang="zh-CN"/><body>')
        while file.tell() < 1e9:
            sources, targets = zip(*dice.sample(pairs, 4), strict=True)
            file.write(unit.format(escape("".join(sources)), escape(" ".join(targets))).encode())
        file.write(b"</body></tmx>")
    show(command="prep, 1 GB of TMX", **timed(*NMTX, "prep", work / "a.tmx", "-o", work / "corpus")._asdict())


def main() -> None:
    data, parts = chosen_parts(__doc__, speed, tags, large_memory)
    for part in parts:
        with tempfile.TemporaryDirectory() as work:
            part(data, Path(work))


if __name__ == "__main__":
    main()
