"""Text that is not words, and the frame of a line."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from test_numbers import written

from nmtx.translate.sentences import cut_sentence

AS_TYPED = [
    "+86 138 1234 5678",
    "6222 0212 3456 7890",
    "2024-03-15T10:30:00Z",
    "00:1A:2B:3C:4D:5E",
    "75312345678901SF",
    "97,039/1,617,204",
    "x>=5",
    "x < 3",
    "3×4",
    "20±2℃",
    "1.5e10",
    r"$\frac{1}{2}$",
    r"$\theta \times 2$",
    "https://example.com/?q=你好&page=2",
    "example.ru/page?id=3",
    "张三@example.com",
    "/var/log/2024/app.log",
    "/home/张三/文档/a.txt",
    r"C:\Program Files (x86)\App\new.exe",
    r"D:\文档\年度报告.docx",
    "(*.txt)|*.txt",
    "report.pdf",
    "--no-color",
    "f(x,y)",
    ":ref:`guide`",
    "%date",
    "%H:%M",
    "%1$.*2$s",
    "%<name>s",
    "नमस्ते",
]


@pytest.mark.parametrize("text", AS_TYPED)
@pytest.mark.parametrize(
    ("frame", "languages"),
    [("它是{}，对吗？", "zh-en"), ("它是 {}。", "zh-en"), ("It is {}, right?", "en-zh"), ('See "{}".', "en-zh")],
)
def test_a_run_is_one_span(text, frame, languages):
    assert written(frame.format(text), languages) == [text]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("访问https://example.com/a查看", ["https://example.com/a"]),
        ("请看https://zh.wikipedia.org/wiki/臺北。", ["https://zh.wikipedia.org/wiki/臺北"]),
        (
            "在https://a.org/x#标题，还有https://a.org/v2版说明.pdf里",
            ["https://a.org/x#标题", "https://a.org/v2版说明.pdf"],
        ),
        ("请写信给王小明@example.com。", ["王小明@example.com"]),
        ("他叫Tom,13岁,她叫(Mary)：Hello, world", ["Tom", "13", "Mary", "Hello, world"]),
        ("有100，200和Tom，Mary", ["100，200", "Tom", "Mary"]),
        ("找不到'%s'和“a.txt”", ["'%s'", "“a.txt”"]),
        ("在/etc/nginx/目录下找到它，看a.com/news的报道.It", ["/etc/nginx/", "a.com/news", "It"]),
        ("电话：（010）65529988，已知（a＋b）×2＝10", ["(010)65529988", "(a+b)×2=10"]),
        ('看[它](https://a.org/x_(y) "标题")', ["[", '](https://a.org/x_(y) "标题")']),
        ("如果x &lt; 3，AT&amp;T就好 ^_^ 吗 :)", ["x &lt; 3", "AT&amp;T", "^_^", ":)"]),
        ("谢谢@小明 的京A·12345", ["@小明", "A·12345"]),
        ("男/女，好-不好...", []),
    ],
)
def test_where_a_run_ends_in_chinese(line, expected):
    assert written(line) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('Well--it\'s "and/or" in the U.S., e.g. R&D... (really?) *no*', []),
        ("The 22nd 15-year-old of the mid-1990s pays $20/month.", ["22", "15", "1990", "$20"]),
        ("Give {name} {count} of %s's cats", ["{name}", "{count}", "%s"]),
    ],
)
def test_words_stay_words_in_english(line, expected):
    assert written(line, "en-zh") == expected


@given(st.text("กข้ำี่é\u0301", min_size=30, max_size=80))
def test_nothing_is_cut_inside_a_grapheme(text):
    parts = cut_sentence(text, lambda texts: list(map(len, texts)), 5, 5)
    assert [each for part in parts for each in regex.findall(r"\X", part)] == regex.findall(r"\X", text)


@pytest.mark.parametrize(
    ("marker", "expected"),
    [
        ("2、", "2. "),
        ("（1）", "(1) "),
        ("十二、", "12. "),
        ("  - [ ] ", "  - [ ] "),
        ("[00:03.10]", "[00:03.10]"),
        ("\u3000\u3000", "\u3000\u3000"),
        ("> 1. ", "> 1. "),
        ("## ", "## "),
        ("①", "①"),
    ],
)
def test_a_marker_stays_first(translator, marker, expected):
    assert translator.translate([f"{marker}她喜欢猫。"]) == [f"{expected}She likes cats."]


@given(
    st.lists(
        st.tuples(st.text(" ", max_size=3), st.sampled_from(["她喜欢猫。", "42", ""]), st.text(" ", max_size=2)),
        min_size=1,
    )
)
def test_a_line_keeps_its_white_space(translator, cells):
    line = "\t".join(map("".join, cells))
    assert translator.translate([line]) == [line.replace("她喜欢猫。", "She likes cats.") if line.strip() else ""]
