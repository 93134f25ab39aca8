from pathlib import Path

import pytest
from conftest import example
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError
from nmtx.formats.approved import read_glossary
from nmtx.protect import placeholders
from nmtx.protect.finder import SpanFinder
from nmtx.protect.glossary import Entry, Glossary
from nmtx.protect.spans import GAP, as_string
from nmtx.store.lookup import open_model
from nmtx.text import chinese, language_codes, languages
from nmtx.text.brackets import without_unpaired
from nmtx.text.normalize import Language, Languages, Normalizer
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import UNKNOWN
from nmtx.text.vocabularies import Vocabularies
from nmtx.translate.joining import Joiner
from nmtx.translate.segments import Segmenter
from nmtx.translate.sentences import split_sentences
from nmtx.translate.spacing import spaced

CHINESE = Language(language="zh", fold_width=True, simplify=True)
ENGLISH = Language(language="en", fold_width=True)
ZH_EN = Languages(source=CHINESE, target=Language(language="en"))
EN_ZH = Languages(source=ENGLISH, target=Language(language="zh"))
VOCABULARIES = {spaced: Subwords.learn(example("train.en") + example("train.zh"), 600, spaced) for spaced in (0, 1)}


def mask(line, source=CHINESE, target="en", glossary=None):
    return SpanFinder(Normalizer(source), source.language, target, glossary).mask((line,))


def protected(*arguments, **options):
    return [span.target for span in mask(*arguments, **options).for_model().spans]


def glossary_of(terms, languages):
    entries = (
        [Entry(*pair, "") for pair in terms.items()]
        if isinstance(terms, dict)
        else read_glossary(terms, "utf-8", languages.codes)
    )
    return Glossary(entries, languages, Normalizer(languages.source))


def english_to_chinese():
    description = open_model("starter").description.model_copy(update={"languages": EN_ZH, "long_source": 1})
    segmenter = Segmenter(description, Vocabularies(VOCABULARIES[1], VOCABULARIES[1]), None)
    return segmenter, Joiner(description, VOCABULARIES[0], segmenter.protection)


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("我們 明天 去 圖書館 。", "我们明天去图书馆。"),
        ("他看著我，妳說什么？", "他看着我,你说什么?"),
        ("著名的作者", "著名的作者"),
        ("他睡著了", "他睡着了"),
        ("這個效果很显著", "这个效果很显著"),
        ("他是一个好\u2f08，很\u2ed3", "他是一个好人,很长"),
        ("　ＡＢＣ　１２３\u200b本\t書 ", "ABC 123本书"),
        ("有100，200和1，000", "有100, 200和1,000"),
    ],
)
def test_chinese_source_has_one_spelling(typed, normal):
    assert Normalizer(CHINESE)(typed) == normal


def test_the_target_keeps_its_script_and_punctuation():
    assert Normalizer(Language(language="zh"))("你們 好，好嗎？ ") == "你們好，好嗎？"


def test_only_a_simplified_corpus_is_simplified():
    assert Language.for_source("zh", ["我们", "图书馆", "他們"]).simplify
    assert not Language.for_source("zh", ["我們", "圖書館", "你好"]).simplify
    assert not Language.for_source("ja", ["日本"]).simplify


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("a.zh", "zh"),
        ("a.zh-en.en.gz", "en"),
        ("a.zh-Hant", "zh"),
        ("de.txt", "de"),
        ("a.de_en.src", None),
        ("a.cn", "zh"),
        ("a.zh_cn", "zh"),
        ("a.ita", "it"),
        ("a.ukr.gz", "uk"),
        ("a.ger", "de"),
        ("a.en.bak", "en"),
        ("train.src", None),
        ("train.in", None),
    ],
)
def test_languages_from_names(name, language):
    assert language_codes.from_name(Path(name)) == language


@pytest.mark.parametrize(("text", "language"), [("我用Python写", "zh"), ("私は学生です", "ja"), ("Hello", "und")])
def test_languages_from_scripts(text, language):
    assert languages.from_script([text]) == language


@given(st.text(st.characters(codec="utf-8", exclude_characters=[chr(c) for c in range(0xFDD0, 0xFDF0)])), st.booleans())
def test_subwords_round_trip(text, spaced):
    for each in (text, f"▁{text}</s><pad>"):
        (ids,) = VOCABULARIES[spaced].encode([each])
        assert min(ids, default=99) > 3 > UNKNOWN
        assert VOCABULARIES[spaced].decode([ids]) == [each]


def test_more_characters_than_the_vocabulary_holds_fall_back_to_bytes():
    texts = ["".join(chr(0x4E00 + row * 20 + n) for n in range(20)) for row in range(200)]
    subwords = Subwords.learn(texts, 500, spaced=False)
    assert len(subwords) <= 500
    assert subwords.decode(subwords.encode(texts)) == texts


@pytest.mark.parametrize(
    ("line", "spans"),
    [
        ("我有3847本书，3月5日买了12本。", ["3847"]),
        ("气温是-3.5度，涨了15%，在14:30", ["-3.5", "15%", "14:30"]),
        (
            "2万人，3.5亿元，1亿2000万，2万5，3千多，20多万",
            ["20,000", "350,000,000", "120,000,000", "25,000", "over 3,000", "over 200,000"],
        ),
        ("三千八百四十七本，两万五，一千零五，十五万", ["3,847", "25,000", "1,005", "150,000"]),
        (
            "20-30万人，3到5万元，三至五千，5000到1万",
            ["200,000-300,000", "30,000-50,000", "3,000-5,000", "5,000-10,000"],
        ),
        ("二〇二四年花了$100", ["2024", "$100"]),
        ("有1 500本，-5℃到10℃", ["1,500", "-5℃", "10℃"]),
        ("周五千万别迟到", []),
        ("千万别去，万一有两三千人，三百个，百分之五", ["2,000-3,000", "300", "5%"]),
        ("请访问 https://example.org/a_b?x=1 。", ["https://example.org/a_b?x=1"]),
        ("看https://a.org/x_(y)，或(www.b.cn/z)。", ["https://a.org/x_(y)", "www.b.cn/z"]),
        ("见 https://zh.wikipedia.org/wiki/臺北 吧", ["https://zh.wikipedia.org/wiki/臺北"]),
        ("写信给li.wei+x@mail.example.com。", ["li.wei+x@mail.example.com"]),
        ("你好{name}，有%d个%(what)s和${x}", ["{name}", "%d", "%(what)s", "${x}"]),
        ('点<a href="x  y">这里</a>，运行`ls  -l 們`', ['<a href="x  y">', "</a>", "`ls  -l 們`"]),
        ("[bold]好[/bold]的</s>和▁", ["[bold]", "[/bold]", "</s>", "▁"]),
        ("好👨‍👩‍👧👍🏽的🇨🇳", ["👨‍👩‍👧👍🏽", "🇨🇳"]),
        ("我用iPhone 15 Pro和C++，穿T恤", ["iPhone 15 Pro", "C++", "T"]),
        ("打开my_file.txt和/usr/local/bin。", ["my_file.txt", "/usr/local/bin"]),
    ],
)
def test_spans_in_chinese(line, spans):
    assert protected(line) == spans


def test_spans_in_english():
    line = "The A380 costs $2.5 million, or 1,200.50 a day, for 3 of us [sic], 100% sure."
    assert protected("From 2 to 3 billion, said Иван Петров", ENGLISH, "zh") == ["20亿", "30亿", "Иван Петров"]
    assert protected("3 billion paid £5 for 10kg of #fun", ENGLISH, "de") == ["3.000.000.000", "£5", "10kg", "#fun"]
    assert protected(line, ENGLISH, "zh") == ["A380", "$250万", "1,200.50", "100%"]


@given(st.integers(1, 99_999), st.sampled_from([("万", 10**4), ("亿", 10**8), ("千", 1000), ("百万", 10**6)]))
def test_a_value_never_changes(number, unit):
    assert protected(f"有{number}{unit[0]}人") == [f"{number * unit[1]:,}"]


@pytest.mark.parametrize(
    ("source", "translation", "language", "expected"),
    [
        ("有3847本", "I have0 books.", "en", "I have 3847 books."),
        ("21日", "On May0th.", "en", "On May 21st."),
        ("45元和67元", "It is $0 or (1).", "en", "It is $45 or (67)."),
        ("45和67", "01", "en", "45 67"),
        ("45和67", "有01个", "zh", "有45 67个"),
        ("点<b>这</b>吧", "Click0 here1 now", "en", "Click <b>here</b> now"),
        ("点**这**吧", "Click0 here1 now", "en", "Click **here** now"),
        ("看[文档](https://a.org/x)吧", "See the0 manual1.", "en", "See the [manual](https://a.org/x)."),
        ("{a}有{b}个", 'Say "1" to0', "en", 'Say "{b}" to {a}'),
    ],
)
def test_spans_return_in_a_fitting_place(source, translation, language, expected):
    spans = mask(source, target=language).for_model().spans
    translation = translation.translate(dict(zip(b"01", placeholders.assign(spans), strict=False)))
    assert (
        as_string(spaced(placeholders.Placeholders("zh", language, None).restore(spans, (), translation), language))
        == expected
    )


@given(st.text())
def test_every_span_has_a_gap(line):
    text, spans = mask(line)
    assert text.count(GAP) == len(spans)


def test_the_longest_glossary_term_wins_and_words_stay_whole():
    terms = {"机器": "machine", "机器学习": "ML", "学习模型库": "zoo", "圖書": "books"}
    glossary = glossary_of(terms, ZH_EN)
    assert protected("机器学习和机器，机器学习模型库的图书", glossary=glossary) == [
        "ML",
        "machine",
        "machine",
        "zoo",
        "books",
    ]
    glossary = glossary_of({"user_id": "ID", "Acme®": "ACME"}, ZH_EN)
    assert protected("Acme®的user_id在 a.org/user_id", glossary=glossary) == ["ACME", "ID", "a.org/user_id"]
    glossary = glossary_of({"cat": "猫", "US": "美国"}, EN_ZH)
    assert protected("Cat, category, bobcat, us, the US cat", ENGLISH, "zh", glossary) == ["猫", "美国", "猫"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("猫\tcat\n狗 dog\n", "line 2 has an empty side"),
        ("猫\tcat\n\n貓\tkitty\n", "line 3: .*already"),
        ("猫\tcat\n狗\ta\tdog\n", "line 2: found more cells"),
        ("de\tfr\nKatze\tchat\n", "has no columns for zh-en"),
    ],
)
def test_a_bad_glossary_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "terms.tsv").write_text(content, encoding="utf-8")
    with pytest.raises(NmtxError, match=message):
        glossary_of(tmp_path / "terms.tsv", ZH_EN)


@pytest.mark.parametrize(
    ("line", "translations", "expected"),
    [
        ("I like cats. Do you?", ["我 喜欢猫。", "你呢？"], "我喜欢猫。你呢？"),
        ('- "I like cats."', ["我喜欢猫。"], "- “我喜欢猫。”"),
        ("Q q q q q q q, " * 4 + "Q q q q q q q.", ["我喜欢猫。"] * 5, "我喜欢猫，" * 4 + "我喜欢猫。"),
    ],
)
def test_chinese_is_joined_without_spaces_and_with_its_own_punctuation(line, translations, expected):
    segmenter, joiner = english_to_chinese()
    assert joiner.join(*segmenter.split([(line,)]), translations) == (expected,)


def test_tags_keep_their_order_wherever_the_model_puts_them():
    segmenter, joiner = english_to_chinese()
    (segments,) = segmenter.split([("I <b>like</b> cats.",)])
    opening, closing = placeholders.assign(segments[0].masked.spans)
    assert as_string(joiner.join(segments, [f"我{closing}喜欢{opening}猫。"])) == "我<b>喜欢</b>猫。"


@given(st.lists(st.sampled_from(["你好。", "好" * 1500, "“走吧！”", "Hi. ", "3.5"]), max_size=12).map("".join))
def test_splitting_sentences_loses_nothing(text):
    assert "".join(split_sentences(text, "zh")).replace(" ", "") == text.replace(" ", "")


def test_a_glossary_from_a_spreadsheet(tmp_path):
    (tmp_path / "terms.tsv").write_bytes('"猫"\t"cat"\t\r\n\t\t\r\n狗\t dog\ta note\r\n'.encode("utf-16"))
    assert protected("猫和狗", glossary=glossary_of(tmp_path / "terms.tsv", ZH_EN)) == ["cat", "dog"]


def test_capitals_are_read_as_the_corpus_writes():
    shouted, plain = english_to_chinese()[0].split([("SHE HAS 3847 BOOKS.",), ("She has 3847 books.",)])
    assert shouted == plain


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [("my.src", "Hello", "und"), ("a.sr", "Zdravo", "sr"), ("a.sr", "Здраво", "sr"), ("a.de", "Привет", "und")],
)
def test_a_name_counts_only_for_text_in_its_languages_script(name, text, language):
    assert language_codes.of_text(language_codes.from_name(Path(name)), [text]) == language


def test_long_text_is_composed_as_short_text_is():
    assert Normalizer(ENGLISH)("xe\u0301" * 2000) == "xé" * 2000


@pytest.mark.parametrize("code", ["zh-Hant", "zh_TW", "zt", "zh-Hant-TW"])
def test_traditional_characters_come_out_the_same_a_second_time(code):
    respell = chinese.script_for(code)
    assert respell("干扰邻里，头发很长") == respell(respell("干扰邻里，头发很长")) == "干擾鄰里，頭髮很長"
    assert chinese.script_for("zh-Hans") is chinese.script_for("zh_CN") is str


@pytest.mark.parametrize(
    ("translation", "source", "expected"),
    [
        ("他说：“好。”（真的", 'He said "fine" (really).', "他说：“好。”真的"),
        ("好”，他说“行”。", '"Fine," he said.', "好，他说“行”。"),
        ('He said "fine.', "他说:“好。”", "He said fine."),
        ("Er sagte „gut“ (wirklich).", 'He said "fine" (really).', "Er sagte „gut“ (wirklich)."),
        ("他说：“好。", 'He said, "Fine.', "他说：“好。"),
        ("a）苹果", "a) apples", "a）苹果"),
    ],
)
def test_half_a_pair_of_quotes_or_brackets_stays_only_where_the_source_has_one(translation, source, expected):
    assert without_unpaired(translation, source) == expected
