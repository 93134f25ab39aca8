import json
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from document_checks import (
    NASTY,
    html_shape,
    json_shape,
    markdown_shape,
    members_of,
    nasty,
    rebuilt,
    rows_of,
    texts_of,
    unchanged,
    xml_shape,
)
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError, Translator, limits
from nmtx.protect.spans import respelt

MARKDOWN = """---
title: 标题
---
# 安装 {#own}

见[安装](#安装 "题")、[参考]和![一只*猫*](a.png)，用`代码 *`与**粗体**，
还有 \\* &copy; $a_1 * b$ <kbd>键</kbd> https://a.org/x_y_z 。[^1]

> - [ ] 她喜欢
>   猫。\\
>   他喜欢狗。

| 名 | 值 |
|:--|--:|
| 甲\\|乙 | `a` |

```
不译
```

<p align=center title=提示>段落</p>

[参考]: https://a.org
[^1]: 注释
"""
HTML = """<!DOCTYPE html><html lang="zh-CN"><meta charset=gbk><title>标题 &amp; 副题</title>
<style>p { content: "样式" }</style><script>let a = "脚本" < 1</script>
<nav><a href=/>首页</a> | <a href="/a?b=1&c=2">关于</a></nav>
<p>她<b>喜欢</b>
   <code>代码</code>和<img alt='一只&#29483;' src=a.png>，a < b&nbsp;R&D<br>第二行
<p translate="no">品牌<span translate=yes>译</span>
<p>之后<!-- 注释 --><input placeholder=姓名 value="值"><textarea placeholder="留言">文字</textarea><pre>预排</pre>
"""
JSON = r"""{ "键": "值\n第二行", "n": 1.50, "list": ["她说\"好\" \/ \u732b", null],
  "icu": "有{n, plural, one {# 本书} other {# 本书}}。", "@icu": {"description": "说明"}, "vue": "没有 | 很多" }"""
ANDROID = r"""<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- 注释 -->
    <string name="a">她\'s <b>喜欢</b> %1$s &amp; 100%%\n第二行</string>
    <string name="b" translatable="false">品牌</string>
    <string name="c">"  引号's "</string>
    <string name="d"><![CDATA[<a href=\"x\">链接</a>]]></string>
    <string name="h">1 "2'3" 4</string>
    <string name="e">@string/a</string>
    <plurals name="f"><item quantity="other">有<xliff:g id="n">%d</xliff:g>本书</item></plurals>
    <color name="g">red</color>
</resources>
"""
CSV = '\ufeffid;name;note\r\n1;猫;"她说""好""\r\n第二行"\r\n2; 狗 ;=SUM(甲)\r\n\r\n3;cat\r\n'
TSV = 'id\tname\n1\t"好\n2\t他说"猫"。\n'
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="zh-CN" target-language="en-US"><body>
  <trans-unit id="1">
    <source>她<g id="1">喜欢</g><x id="2"/>猫 &amp; 狗</source>
  </trans-unit>
  <trans-unit id="2"><source>空</source><target state="new"/><note>注释</note></trans-unit>
  <trans-unit id="3"><source>已译</source><target>Done</target></trans-unit>
  <group translate="no"><trans-unit id="4"><source>品牌</source></trans-unit></group>
  <trans-unit id="5"><source>{N, plural, other {<x id="I" equiv-text="{{ n }}"/>本书}}</source></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="zh"><file id="f"><unit id="1">
<segment state="initial"><source>她<pc id="1">喜欢</pc><ph id="2"/></source></segment>
<ignorable><source> </source></ignorable><segment><source>已译</source><target>Done</target></segment>
</unit></file></xliff>"""

DOCUMENTS = {
    "a.md": (MARKDOWN, lambda text: markdown_shape(text.split("---", 2)[2])),
    "a.html": (HTML.replace("zh-CN", "zh").replace("gbk", "utf-8"), html_shape),
    "a.json": (JSON, json_shape),
    "strings.xml": (ANDROID, xml_shape),
    "a.csv": (CSV, lambda text: list(map(len, rows_of(text, ";")))),
    "a.tsv": (TSV.replace('"好', "好"), lambda text: list(map(len, rows_of(text, "\t")))),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def says(**words):
    return lambda text: respelt(text, lambda part: words.get(part.strip(), part))


def always(translation):
    return lambda text: (translation,)


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_no_change_keeps_every_byte_and_any_change_keeps_the_structure(saved, name, end):
    text, shape = DOCUMENTS[name]
    path = saved(name, text := text.replace("\r", "").replace("\n", end))
    assert rebuilt(path, unchanged) == text
    changed = rebuilt(path, nasty)
    assert shape(changed) == shape(text) and "Wört" in changed


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.md",
            MARKDOWN,
            "安装|见_安装_、_参考_和_，用_与_粗体_， 还有 * © _ _ _ 。_|"
            "一只_猫_|她喜欢 猫。|他喜欢狗。|名|值|甲|乙|提示|段落|注释",
        ),
        ("a.html", HTML, "标题 & 副题|首页|关于|她_喜欢_ _和_，a < b R&D|一只猫|第二行|译|之后|姓名|留言"),
        ("a.json", JSON, '值|第二行|她说"好" / 猫|有_。|_ 本书|_ 本书|没有|很多'),
        ("strings.xml", ANDROID, "她's _喜欢_ _ & 100%|第二行| 引号's |<a href=\"x\">链接</a>|有_本书"),
        ("a.csv", CSV, '猫|她说"好"|第二行| 狗 '),
        ("a.tsv", TSV, '"好|他说"猫"。'),
        ("a.xlf", XLIFF_1, "她_喜欢__猫 & 狗|空|_本书"),
    ],
    ids=lambda value: value[:11],
)
def test_what_reaches_the_model(saved, name, text, expected):
    assert "|".join(texts_of(saved(name, text))) == expected


@given(st.lists(st.sampled_from([*"猫a *_`[]<>&\\|#-!\n\t$~", "](u)", "<b>", "&lt;", "\n> ", "1. "]), max_size=25))
def test_any_markdown_or_html_comes_back_as_it_was(saved, parts):
    for name in ("a.md", "a.html"):
        text = "".join(parts).replace("<![", "")
        assert rebuilt(saved(name, text), unchanged) == text


@given(st.text("a 1.*_`[]()<>&;\\|#-!=\"'$~\x01", min_size=1, max_size=12).filter(lambda text: text == text.strip()))
def test_any_translation_stays_text(saved, translation):
    assert json.loads(rebuilt(saved("a.json", '["猫"]'), always(translation))) == [translation]
    for name, text, shape in [
        ("a.md", "猫 * 狗\n\n# 猫\n\n|猫|\n|-|\n", markdown_shape),
        ("a.html", "<p title='猫'>猫 < 狗", html_shape),
        ("a.xml", "<resources><string>猫</string><string><![CDATA[猫]]></string></resources>", xml_shape),
    ]:
        assert shape(rebuilt(saved(name, text), always(translation))) == shape(text)


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("[x](#猫-1)\n# 猫\n# 猫", {"猫": "Cat"}, '[x](#猫-1)\n# Cat\n# <a id="猫-1"></a>Cat'),
        ("[猫]\n\n[猫]: u", {"猫": "Cat"}, "[Cat][猫]\n\n[猫]: u"),
        ("她**猫**吗", {"猫": '"cat"'}, '她<strong>"cat"</strong>吗'),
        (
            '!!! note "猫"\n    狗\n\n    狗\n::: tip 猫\n狗\n:::',
            {"猫": "A", "狗": "B"},
            '!!! note "A"\n    B\n\n    B\n::: tip A\nB\n:::',
        ),
        ("猫", {"猫": "1. Cat"}, "1\\. Cat"),
        ("> 她喜欢\n> 一只猫", {"她喜欢 一只猫": "She likes one cat"}, "> She likes\n> one cat"),
    ],
)
def test_markdown_still_means_the_same(saved, text, words, expected):
    assert rebuilt(saved("a.md", text), says(**words)) == expected


def test_a_page_gets_its_new_language_and_encoding(saved):
    page = rebuilt(saved("a.html", HTML.encode("gbk")), says(姓名="Your name"), ("zh", "en"))
    assert page.startswith('<!DOCTYPE html><html lang="en"><meta charset=UTF-8>') and 'placeholder="Your name"' in page


@pytest.mark.parametrize(
    ("value", "translation", "expected"),
    [("猫", """@it's "a" <b""", r"""\@it\'s \"a\" &lt;b"""), ("%d猫", "% off", "%d%% off"), ("猫", "5%", "5%")],
)
def test_android_escapes(saved, value, translation, expected):
    path = saved("a.xml", f"<resources><string>{value}</string></resources>")
    assert f"<string>{expected}</string>" in rebuilt(path, says(猫=translation))


@pytest.mark.parametrize("sign", "=+-@")
def test_no_cell_becomes_a_formula(saved, sign):
    assert rows_of(rebuilt(saved("a.csv", "1,猫\n"), always(f"{sign}a,b"))) == [["1", f"'{sign}a,b"]]


def test_columns_are_chosen_by_name_number_or_language(saved):
    path = saved("a.csv", "名称,说明\n猫,狗\n")
    assert texts_of(path, columns=("说明",)) == ["狗"] and texts_of(path, columns=("1",)) == ["名称", "猫"]
    assert texts_of(saved("b.csv", "key,de,en\na,Katze,cat\n"), ("en", "fr")) == ["cat"]
    with pytest.raises(NmtxError, match="1 '名称', 2 '说明'"):
        texts_of(path, columns=("x",))


def test_a_table_with_a_target_column_gets_that_filled(saved):
    path = saved("a.csv", "Key,Chinese (Simplified),English (United States)\na,猫,\nb,猫,Kitty\nc,猫\n")
    assert rows_of(rebuilt(path, says(猫="Cat"), ("zh", "en")))[1:] == [
        ["a", "猫", "Cat"],
        ["b", "猫", "Kitty"],
        ["c", "猫", "Cat"],
    ]


def test_keys_and_paths_are_not_text_and_doubled_apostrophes_stay(saved):
    path = saved("a.json", text := """["in_stock", "img/a.png", "#ffaabb", "and/or", "{n, plural, other {it''s #}}"]""")
    assert texts_of(path, ("en", "de")) == ["and/or", "it's _"] and rebuilt(path, unchanged) == text


def test_xliff_targets_are_filled_and_marked(saved):
    expected = XLIFF_1
    for old, new in [
        ("狗</source>", '狗</source>\n    <target$>她<g id="1">喜欢</g><x id="2"/>猫 &amp; 狗</target>'),
        ('<target state="new"/>', "<target$>空</target>"),
        ("}}</source>", '}}</source><target$>{N, plural, other {<x id="I" equiv-text="{{ n }}"/>本书}}</target>'),
    ]:
        expected = expected.replace(old, new.replace("$", ' state="needs-review-translation"'))
    assert rebuilt(saved("a.xlf", XLIFF_1), unchanged, ("zh", "en")) == expected
    root = ElementTree.fromstring(rebuilt(saved("a.xlf", XLIFF_2), nasty, ("zh", "en")))
    filled, done = root.findall(".//{*}segment")
    assert root.get("trgLang") == "en" and filled.attrib == {"state": "translated", "subState": "nmtx:needs-review"}
    assert NASTY in filled[1].text and len(filled[1]) == 2 and done[1].text == "Done"
    with pytest.raises(NmtxError, match="XLIFF file for zh to en"):
        texts_of(saved("a.xlf", XLIFF_1), ("zh", "de"))


def word_file():
    document = docx.Document()
    paragraph = document.add_paragraph("她喜")
    paragraph.add_run("欢")
    paragraph.add_run("猫").bold = True
    paragraph.add_run("。\t他喜欢狗。")
    document.add_table(1, 1).cell(0, 0).text = "表格"
    document.sections[0].header.paragraphs[0].text = "页眉"
    document.save(file := BytesIO())
    return file.getvalue()


def test_a_sentence_over_runs_is_one_sentence(saved):
    path = saved("a.docx", word_file())
    assert sorted(texts_of(path)) == sorted(["她喜欢_猫_。", "他喜欢狗。", "表格", "页眉"])
    assert members_of(rebuilt(path, unchanged)) == members_of(path.read_bytes())
    body = "word/document.xml"
    assert xml_shape(members_of(rebuilt(path, nasty))[body]) == xml_shape(members_of(path.read_bytes())[body])
    translated = docx.Document(BytesIO(rebuilt(path, says(她喜欢="She likes ", 猫="cats", 页眉="Head"))))
    runs = [(run.text, run.bold) for run in translated.paragraphs[0].runs]
    assert runs[:3] == [("She ", None), ("likes ", None), ("cats", True)]
    assert translated.sections[0].header.paragraphs[0].text == "Head"


def archive(members):
    with ZipFile(file := BytesIO(), "w") as written:
        for name, content in members.items():
            written.writestr(name, content, None if name == "mimetype" else ZIP_DEFLATED)
    return file.getvalue()


def test_a_book_keeps_its_members_and_gets_its_title_and_language(saved):
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="o/a.opf"/></container>',
        "o/a.opf": '<package><title>猫</title><language>zh</language><item href="%E7%AB%A0.xhtml" '
        'media-type="application/xhtml+xml"/><item href="t.ncx" media-type="application/x-dtbncx+xml"/></package>',
        "o/章.xhtml": '<html xml:lang="zh"><script src="a"/><p>猫</p></html>',
        "o/t.ncx": "<ncx><text>猫</text></ncx>",
        "o/a.css": "/* 狗 */",
    }
    book = rebuilt(saved("a.epub", archive(members)), says(猫="A & B"), ("zh", "en"))
    expected = [(name, text.replace("猫", "A &amp; B").replace("zh", "en").encode()) for name, text in members.items()]
    assert list(members_of(book).items()) == expected and book[30:58] == b"mimetypeapplication/epub+zip"


def test_declared_entities_stay_as_they_are(saved):
    secret = saved("secret.txt", "秘密")
    entities = f'<!ENTITY a "甲"><!ENTITY b SYSTEM "{secret.as_uri()}">'
    path = saved("a.xml", text := f"<!DOCTYPE resources [{entities}]><resources><string>猫&a;&b;</string></resources>")
    assert texts_of(path) == ["猫__"] and rebuilt(path, unchanged) == text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{\n"a": "b",\n}', "line [23]: this is not JSON"),
        ("a.json", "[" * 999, "nesting is over the limit"),
        ("a.xml", "<resources>\n<string>a & b", "line 2: this is not well-formed"),
        ("a.xml", "<a>" * 999, "nesting is over the limit"),
        ("a.xml", "<svg/>", "not Android's"),
        ("a.html", "<div>" * 999, "nesting is over the limit"),
        ("a.md", "\n" + "> " * 999 + "a", "line 2: the nesting"),
        ("a.csv", 'a,b\n1,"猫\n', "line 2: a cell opens with a quote"),
        ("a.docx", "猫", "not a DOCX file"),
        ("a.epub", archive({"a": "b"}), "not an EPUB file"),
        ("a.yaml", "", "is YAML"),
        ("a.tmx", "", "is TMX"),
        ("a.pdf", "", "PDF"),
        ("a.ts", 'import a from "a";\n', "source code"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_file_that_cannot_be_taken_gets_a_message(saved, name, content, message):
    with pytest.raises(NmtxError, match=message):
        texts_of(saved(name, content))


def test_an_archive_is_refused_by_its_stated_size(saved, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2_000_000)
    with pytest.raises(NmtxError, match="when unpacked"):
        texts_of(saved("a.docx", archive({"a": "0" * 2_000_001})))


def cues(*texts, gap=0):
    times = "{0}\n00:00:{0:02},000 --> 00:00:{1:02},000\n{2}\n\n"
    return "".join(times.format(n * (2 + gap), n * (2 + gap) + 2, text) for n, text in enumerate(texts))


def test_a_sentence_over_cues_is_translated_whole_and_shared_out(saved):
    path = saved("a.srt", text := cues("<i>如果明天下雨，</i>", "<i>我就不去了。</i>", "好。"))
    assert texts_of(path) == ["如果明天下雨， 我就不去了。", "好。"] and rebuilt(path, unchanged) == text
    model = says(**{"如果明天下雨， 我就不去了。": "If it rains, I will not go."})
    assert rebuilt(path, model) == cues("<i>If it rains,</i>", "<i>I will not go.</i>", "好。")
    assert rebuilt(path, always("No.")) == cues("<i>No.</i>", "<i>No.</i>", "No.")
    for apart in (cues("如果下雨，", "不去了。", gap=5), cues("我饿了", "回家吧"), cues("I said", "- go")):
        assert len(texts_of(saved("a.srt", apart))) == 2


@given(st.lists(st.text("ab猫", min_size=1, max_size=9), min_size=1, max_size=20))
def test_rows_are_wrapped_at_42_columns(saved, words):
    rows = rebuilt(saved("a.srt", cues("猫")), always(" ".join(words))).split("\n")[2:-2]
    widths = [len(row) + row.count("猫") for row in rows]
    assert max(widths) <= 42 and "".join(rows).replace(" ", "") == "".join(words)
    assert len(rows) <= 2 or sum(widths) > 2 * 42 - 20


def test_bilingual_subtitles_keep_the_source_above(saved):
    assert rebuilt(saved("a.srt", cues("猫", "♪")), always("Cat"), bilingual=True) == cues("猫\nCat", "♪")


def test_tags_follow_their_words_when_those_change_places(saved):
    translator = Translator("starter")
    page = translator.translate_document(saved("a.html", "她在<a>学校</a>学习<b>数学</b>。"))
    assert "<a>school</a>" in page and "<b>math</b>" in page
    document = docx.Document()
    paragraph = document.add_paragraph("她在")
    paragraph.add_run("学校").italic = True
    paragraph.add_run("学习")
    paragraph.add_run("数学").bold = True
    paragraph.add_run("。")
    document.save(path := saved("b.docx", ""))
    runs = docx.Document(BytesIO(translator.translate_document(path))).paragraphs[0].runs
    assert "school" in runs[1].text and runs[1].italic and "math" in runs[3].text
