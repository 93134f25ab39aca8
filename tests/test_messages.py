"""Messages of programs: format flags, ICU choices and menu keys."""

import json
import shutil
import subprocess

import polib
import pytest
from conftest import nmtx, write
from test_documents import rewritten

from nmtx import Translator
from nmtx.formats.documents import extract
from nmtx.formats.documents.source import Source

HEADER = ['msgid ""', r'msgstr "Content-Type: text/plain; charset=UTF-8\n"']
FLAGGED = [
    ("c", ["% d", "%Id", "%-5.2lf", "%<PRIu64>", "%%"]),
    ("c", ["%1$.*2$s", "%3$d"]),
    ("python", ["%(name)s", "%(n)5d"]),
    ("python-brace", ["{name!r}", "{a.b:>{w}}", "{{", "}}"]),
    ("ruby", ["%<name>s", "%{n}"]),
    ("boost", ["%1%", "%|2$5d|"]),
    ("qt", ["%1", "%L2"]),
    ("java", ["{0}", "{1,number,#.##}", "'{'"]),
    ("csharp", ["{0,5:N2}", "{1}"]),
    ("sh", ["$dir", "${name}"]),
    ("gcc-internal", ["%qs", "%<", "%>"]),
]


def entry(message, flag=None):
    return [
        *([f"#, {flag}-format"] if flag else []),
        f"msgid {json.dumps(message, ensure_ascii=False)}",
        'msgstr ""',
        "",
    ]


def translated(tmp_path, message, translate, flag=None):
    return polib.pofile(rewritten(tmp_path / "a.po", "\n".join(entry(message, flag)), translate))[0].msgstr


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    rows = [row for flag, each in FLAGGED for row in entry(f"我不知道{'和'.join(each)}在哪里，涨了三成。", flag)]
    return Translator("starter").translate_document(write(tmp_path_factory.mktemp("po") / "a.po", [*HEADER, *rows]))


def test_the_directives_of_each_format_arrive(filled):
    for (flag, directives), found in zip(FLAGGED, polib.pofile(filled), strict=True):
        assert all(each in found.msgstr for each in directives) and "30%" in found.msgstr, flag
        assert ("''" in found.msgstr) == (flag == "java")


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_gettext_accepts_them(filled, tmp_path):
    path = write(tmp_path / "a.po", [filled.replace("fuzzy, ", "")])
    done = subprocess.run(["msgfmt", "--check-format", "-o", tmp_path / "a.mo", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("message", "flag"),
    [("有~A个", "lisp"), ("有{0,choice,0#无|1#一个}", "java"), ("涨了100%", "c"), ("{n, plural, one {# 本书}", None)],
)
def test_what_cannot_be_kept_is_left_empty_and_counted(translator, tmp_path, caplog, message, flag):
    path = write(tmp_path / "a.po", entry(message, flag))
    assert translator.translate_document(path) == path.read_text(encoding="utf-8")
    assert "left untranslated, messages whose format directives nmtx cannot keep: 1" in caplog.text


def test_an_icu_message_keeps_its_structure(tmp_path):
    message = "有{n, plural, offset:1 =0 {没书}  other {# 本{g, select, f {她的} other {{who}的}}书}}。"
    model = {"没书": "no book", "她的": "her", "{who}的": "'{who}' {s}"}

    def translate(text):
        return model.get(text) or text.replace("有", "It's ", 1).replace("# 本", "# ", text[0] == "#").removesuffix(
            "书"
        )

    assert translated(tmp_path, message, translate) == (
        "It's {n, plural, offset:1 =0 {no book}  other {# {g, select, f {her} other {''{who}' '{'s'}'}}}}。"
    )


def test_the_branches_of_a_plural_are_translated(translator, tmp_path):
    path = write(tmp_path / "a.po", entry("{n, plural, one {我有#本书。} other {她喜欢猫。}}"))
    (found,) = polib.pofile(translator.translate_document(path))
    assert found.msgstr == "{n, plural, one {I have # books.} other {She likes cats.}}"


@pytest.mark.parametrize(
    ("message", "model", "expected"),
    [
        ("&URL:", {"URL:": "网址："}, "网址(&U)："),
        ("Pa_ge 1", {"Page 1": "Seite 1"}, "Seite 1(_G)"),
        ("打开(&O)文件", {"打开文件": "Open file"}, "Open file(&O)"),
        ("&Save %s", {"Save %s": "%s sichern"}, "%s &sichern"),
        ("&Öffnen", {"Öffnen": "Open"}, "Open(&Ö)"),
        ("Set user_id", {"Set user_id": "设置user_id"}, "设置user_id"),
    ],
)
def test_a_menu_key_arrives_once_and_its_word_is_translated(tmp_path, message, model, expected):
    assert translated(tmp_path, message, model.__getitem__, "c") == expected


def test_the_header_names_the_encoding(model, tmp_path):
    rows = [HEADER[0], HEADER[1].replace("UTF-8", "GBK"), *entry("她喜欢猫。")]
    for encoding in ("gbk", "utf-8"):  # An editor may have saved it again.
        (tmp_path / "a.po").write_bytes("\n".join(rows).encode(encoding))
        assert (
            'msgid "她喜欢猫。"\nmsgstr "She likes cats."' in nmtx("translate", tmp_path / "a.po", "-m", model).stdout
        )


def test_a_catalogue_for_taiwan_gets_traditional_characters(tmp_path):
    document = extract(
        Source(write(tmp_path / "a.po", [HEADER[0], r'msgstr "Language: zh_TW\n"', *entry("cat")]), ("en", "zh"))
    )
    assert 'msgstr "這隻貓"' in document.rebuild({("cat",): ("这只猫",)})


def test_neither_a_menu_key_nor_traditional_characters_touch_an_address(translator, tmp_path):
    rows = [HEADER[0], r'msgstr "Language: zh_TW\n"', *entry("_Zoo 她喜欢https://w.org/汉语")]
    document = extract(Source(write(tmp_path / "a.po", rows), ("en", "zh")))
    (text,) = document.texts()
    ((found,),) = translator._translate([("她喜欢https://w.org/汉语",)], 1, 4)
    assert " https://w.org/汉语(_Z)" in document.rebuild({text: found.text})
