import re

import polib
import pysubs2
import pytest
from conftest import nmtx, write
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError, Translator
from nmtx.formats.documents import extract
from nmtx.formats.documents.source import Source
from nmtx.protect.spans import Span, as_string

WORDS = {"她喜欢猫。": "She likes cats.", "他喜欢狗。": "He likes dogs."}

SUBRIP = """7
00:00:01,000 --> 00:00:02,500 X1:10 X2:20
{\\an8}<font color="#f00">她喜欢猫。</font>

8
00:00:03,000 --> 00:00:04,000
- <blink>他喜欢狗。</blink>
- 她喜欢猫。
9
00:00:05,000 --> 00:00:06,000
♪ 1984 ♪

10
00:00:07,000 --> 00:00:08,000

"""
WEBVTT = """WEBVTT - 片名
Kind: captions

STYLE
::cue(.loud) { color: red }

NOTE 这是注释

开场
00:01.000 --> 00:02.500 line:0 position:20% align:start
<v 小明><c.loud>她喜欢猫。</c>

00:03.000 --> 00:04.000
<00:03.500>他喜欢狗。"""
SUBSTATION = """[Script Info]
; 注释
Title: 片名

[Aegisub Project Garbage]
Video File: 片.mkv

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: 正文,黑体,20

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,正文,,0,0,0,,不要翻译
Dialogue: 0,0:00:01.00,0:00:02.50,正文,小明,0,0,0,,{\\pos(1,2)\\fn黑体}她喜欢猫。\\N{\\i1}他喜欢狗。{\\i0}{译注}
Dialogue: 1,0:00:03.00,0:00:04.00,正文,,0,0,0,,{\\p1}m 0 0 l 100 0 100 100{\\p0}
"""
CATALOGUE = r"""# 标题
msgid ""
msgstr ""
"X-Zed: 1\n"
"Content-Type: text/plain; charset=CHARSET\n"

#. 注释
#: a.py:1
#| msgid "旧的"
msgctxt "菜单"
msgid "她喜欢猫。\n"
"\t他喜欢狗。\a"
msgstr ""

msgid "他喜欢狗。"
msgstr "He is fond of dogs."

#, python-format
msgid "她喜欢猫。"
msgid_plural "他喜欢狗。"
msgstr[0] ""
msgstr[1] ""

#, fuzzy
#~ msgid "没了"
#~ msgstr ""

msgid "她喜欢猫。(&F)"
msgstr ""
# 最后的注释
"""


def rewritten(path, text, translate=lambda text: text):
    path.write_bytes(text.encode())
    document = extract(Source(path, ("zh", "en")))
    return document.rebuild({each: with_spans_of(each, translate(as_string(each))) for each in document.texts()})


def with_spans_of(source, translation):
    spans = {item.source: item for item in source if isinstance(item, Span)}
    parts = re.split(f"({'|'.join(map(re.escape, spans))})", translation) if spans else [translation]
    return tuple(spans.get(part, part) for part in parts)


@pytest.mark.parametrize(("suffix", "text"), [("srt", SUBRIP), ("vtt", WEBVTT), ("ass", SUBSTATION)])
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_text_of_subtitles_changes(translator, tmp_path, suffix, text, mark, end):
    text = expected = mark + text.replace("\n", end)
    for source, target in WORDS.items():
        expected = expected.replace(source, target)
    (tmp_path / f"a.{suffix}").write_bytes(text.encode())
    assert translator.translate_document(tmp_path / f"a.{suffix}") == expected
    assert "She likes cats." in "".join(each.plaintext for each in pysubs2.SSAFile.from_string(expected, suffix))


def test_a_catalogue_gets_fuzzy_translations_and_keeps_the_rest(model, tmp_path):
    (tmp_path / "a.pot").write_bytes(CATALOGUE.encode("gb18030"))
    assert (
        nmtx("translate", tmp_path / "a.pot", "-m", model, "-o", tmp_path / "a.po", "--encoding", "gbk").returncode == 0
    )
    expected = CATALOGUE
    for old, new in [
        ("CHARSET", "UTF-8"),
        ("#| msgid", "#, fuzzy\n#| msgid"),
        ('\\a"\nmsgstr ""', '\\a"\nmsgstr "She likes cats.\\n\\tHe likes dogs.\\a"'),
        ("#, python", "#, fuzzy, python"),
        ('[0] ""', '[0] "She likes cats."'),
        ('[1] ""', '[1] "He likes dogs."'),
        ('msgid "她喜欢猫。(&F)"\nmsgstr ""', '#, fuzzy\nmsgid "她喜欢猫。(&F)"\nmsgstr "She likes cats.(&F)"'),
    ]:
        expected = expected.replace(old, new)
    assert (tmp_path / "a.po").read_text(encoding="utf-8") == expected
    assert [entry.fuzzy for entry in polib.pofile(expected)][:3] == [True, False, True]


DIRECTIVES = ["%s", "%d%%", "%-5.2lf", "%H:%M", "%p", "{}", "%1", "%2$s", "%(n)d", "{0}", "{a.b!r}", "$dir", "<b>"]


@given(st.lists(st.sampled_from(DIRECTIVES), min_size=1, max_size=9, unique=True))
def test_directives_arrive_and_the_nameless_keep_their_order(translator, tmp_path_factory, directives):
    text = f'msgid "她喜欢{"和".join(directives)}的猫。"\nmsgstr ""\n'
    (entry,) = polib.pofile(translator.translate_document(write(tmp_path_factory.getbasetemp() / "a.po", [text])))
    assert [entry.msgstr.count(each) for each in directives] == [1] * len(directives)
    nameless = [each for each in directives if each in DIRECTIVES[:6]]
    assert sorted(nameless, key=entry.msgstr.index) == nameless


@pytest.mark.parametrize(
    ("message", "translation", "expected"),
    [
        ("E&xit", "退出", "退出(&X)"),
        ("_Open file", "Datei offen", "Datei _offen"),
        ("R&D budget", "研发预算", "研发预算"),
        ("Missing _id field", "缺少 _id", "缺少 _id"),
        ("say", 'a "b" \\ 5%', 'a "b" \\ 5%'),
    ],
)
def test_menu_keys_and_special_characters(tmp_path, message, translation, expected):
    (entry,) = polib.pofile(rewritten(tmp_path / "a.po", f'msgid "{message}"\nmsgstr ""\n', lambda _: translation))
    assert entry.msgstr == expected


def test_a_language_with_one_form_gets_the_plural(tmp_path):
    text = 'msgid "one cat"\nmsgid_plural "%d cats"\nmsgstr[0] ""\n'
    assert 'msgstr[0] "%d cats"' in rewritten(tmp_path / "a.po", text)


@pytest.mark.parametrize(
    ("cue", "translations", "expected"),
    [
        ("I would like\nto go home.", {"I would like to go home.": "我想回家去。"}, "我想回家\n去。"),
        (
            "<i>我今天\n想回家。</i>",
            {"我今天 想回家。</i>": "I want to go home.</i>"},
            "<i>I want\nto go home.</i>",
        ),
        ("我饿了\n回家吧", {"我饿了": "I'm hungry", "回家吧": "Let's go"}, "I'm hungry\nLet's go"),
        ("汤姆：你好\n玛丽：再见。", {"汤姆：你好": "Tom: Hi", "玛丽：再见。": "Mary: Bye."}, "Tom: Hi\nMary: Bye."),
        (" \n-你好 -我饿了 走吧", {"你好": "Hi", "我饿了，走吧": "Hungry, go"}, " \n-Hi -Hungry, go"),
        ("well\nthen", {"well then": "Also"}, "Also"),
        ("a b", {"a b": "R&D --> a < b &amp;"}, "R&amp;D --&gt; a &lt; b &amp;"),
    ],
)
def test_a_wrapped_sentence_is_translated_whole(tmp_path, cue, translations, expected):
    head = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
    assert rewritten(tmp_path / "a.vtt", f"{head}{cue}\n", translations.__getitem__) == f"{head}{expected}\n"


@given(st.text("她a 1<>/{}\\Np-&\r\t\u2028", max_size=17), st.sampled_from([SUBRIP, SUBSTATION]))
def test_a_translation_that_changes_nothing_keeps_every_byte(tmp_path_factory, line, text):
    text = text.replace("他喜欢狗。", f"。{line}。")
    assert rewritten(tmp_path_factory.getbasetemp() / ("a.srt" if "-->" in text else "a.ass"), text) == text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", "她喜欢猫。\n", "no line of times"),
        ("a.vtt", "她喜欢猫。\n", "neither a WEBVTT line"),
        ("a.ass", SUBRIP, r"no \[Events\]"),
        ("a.ass", "[Events]\nDialogue: 0,猫\n", "line 2: found 2 fields"),
        ("a.po", 'msgid "a"\nmsgstr ""\nmsgid "a "b"\n', "line 3: expected"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr ""\n', "line 2: msgid is out of place"),
        ("a.po", 'msgid "a"\n', "line 1: the last message has no msgstr"),
        ("a.srt", SUBRIP.replace("\n", "\r"), "CR alone"),
        ("a.txt", "", "not named as a document"),
    ],
)
def test_a_damaged_document_gets_a_message(tmp_path, name, text, message):
    with pytest.raises(NmtxError, match=message):
        rewritten(tmp_path / name, text)


def test_arguments_that_the_model_swaps_keep_their_roles(tmp_path):
    path = write(tmp_path / "a.po", ["#, c-format", 'msgid "我在%s买了%d。"', 'msgstr ""'])
    (entry,) = polib.pofile(Translator("starter").translate_document(path))
    assert entry.msgstr.index("%s") < entry.msgstr.index("bought") < entry.msgstr.index("%d")


def test_help_text_keeps_its_options_and_columns(translator, tmp_path):
    (tmp_path / "a.po").write_bytes('\ufeffmsgid "  -t, --tabs=LIST    她喜欢猫。"\nmsgstr ""'.encode())
    assert translator.translate_document(tmp_path / "a.po") == (
        '#, fuzzy\nmsgid "  -t, --tabs=LIST    她喜欢猫。"\nmsgstr "  -t, --tabs=LIST    She likes cats."'
    )


def test_checked_translations_and_other_languages_are_not_written_over(model, tmp_path):
    template, output = write(tmp_path / "a.pot", ['msgid "她喜欢猫。"', 'msgstr ""']), tmp_path / "en.po"
    assert [nmtx("translate", template, "-m", model, "-o", output).returncode for _ in range(2)] == [0, 0]
    checked = write(output, ['msgid "她喜欢猫。"', 'msgstr "She is a cat person."']).read_bytes()
    assert "not marked fuzzy" in nmtx("translate", template, "-m", model, "-o", output).stderr
    assert output.read_bytes() == checked
    write(template, ['msgid ""', 'msgstr "Language: fr_FR\\n"'])
    assert "a catalogue for fr" in nmtx("translate", template, "-m", model).stderr
    assert "is a document" in nmtx("score", output, "--ref", output).stderr


@pytest.mark.parametrize(
    ("name", "cue", "texts"),
    [
        ("a.srt", r"她{b}喜欢{/b}\h猫", [["她", "喜欢", "猫"]]),
        ("a.vtt", "她<ruby>猫<rt>māo</ruby>好", [["她", "猫", "好"]]),
        ("a.ass", r"她{\p1}{\pos(1,1)}m 0 0 l 9 9{\p0}猫", [["她", "猫"]]),
        ("a.srt", "我买了\niPhone 15", [["我买了"], ["iPhone 15"]]),
        ("a.srt", "-好吗？\n-Yes.", [["好吗？"], ["Yes."]]),
        ("a.srt", "她喜欢猫。\nShe likes cats.", []),
        ("a.ass", r"她喜欢猫。\N{\fs9}She likes cats.", []),
    ],
)
def test_only_speech_that_needs_it_reaches_the_model(tmp_path, name, cue, texts):
    head = "[Events]\nDialogue: " + "," * 9 if name == "a.ass" else "00:00:01.000 --> 00:00:02.000\n"
    document = extract(Source(write(tmp_path / name, [head + cue]), ("zh", "en")))
    assert [[item for item in text if isinstance(item, str)] for text in document.texts()] == texts
    assert document.rebuild({}) == f"{head}{cue}\n" and len(list(document.reasons_left())) == (not texts)
