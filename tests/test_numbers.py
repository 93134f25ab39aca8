from decimal import Decimal

import cn2an
import pytest
from babel.numbers import format_decimal, parse_decimal
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from nmtx import Translator
from nmtx.protect.finder import SpanFinder
from nmtx.protect.numbers import check, english, numerals, reader, writer
from nmtx.protect.numbers.expression import Expression
from nmtx.protect.numbers.spans import as_placeholder
from nmtx.text.normalize import Language, Normalizer

WHOLE = st.builds(round, st.integers(100, 10**12 - 1), st.integers(-8, 0)).filter(lambda value: 100 <= value < 10**12)
VALUES = st.decimals(-(10**12), 10**12, places=3) | st.integers(-(10**12), 10**12).map(Decimal)
LANGUAGES = st.sampled_from(["en", "de", "fr", "ru", "es", "hi", "sv", "tr", "zh", "ja", "ko"])


def spans(line, languages="zh-en"):
    source, target = languages.split("-")
    side = Language(language=source, fold_width=True, simplify=source == "zh")
    return SpanFinder(Normalizer(side), source, target).mask((line,)).spans


def written(line, languages="zh-en"):
    """What is put in for the model."""
    return [span.target for span in spans(line, languages) if not span.model_reads_text]


@pytest.fixture(scope="module")
def starter():
    return Translator("starter")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("他的体重是70千克，2900千瓦，1013百帕", ["70 kg", "2900 kW", "1013 hPa"]),
        ("跑了三千米和两千五百千米", ["3,000", "2,500 km"]),
        ("密码是1234千万别忘了，2024万圣节派对，2023百度世界大会", ["1234", "2024", "2023"]),
        (
            "房租三千一个月，每人两百一天，5万一个月，8703万一年，2万人",
            ["3,000", "200", "50,000", "87,030,000", "20,000"],
        ),
        ("两万五一个月，三百二十一天", ["25,000", "321"]),
        ("公司有2万90后员工。", ["20,000", "90"]),
        (
            "一点五亿人，一千二百多万元，5 000万元，3个亿",
            ["150,000,000", "over 12,000,000", "50,000,000", "300,000,000"],
        ),
        ("价格是100万-200万，十五到二十万之间，10~20本书", ["1,000,000-2,000,000", "150,000-200,000", "10~20"]),
        ("三到五千万，500到1000万", ["30,000,000-50,000,000", "5,000,000-10,000,000"]),
        ("死亡率是0.31/10万，三分之一，百万分之一", ["0.31/100,000", "1/3", "1/1,000,000"]),
        ("他周一到三千里外的地方去。", ["3,000"]),
        ("零下15度，负三点五，3胜2负", ["-15", "-3.5"]),
        ("打8折，八五折，增长了3成，七八成", ["20% off", "15% off", "30%", "70%-80%"]),
        ("千分之5，百分之三到五，百分之百", ["0.5%", "3%-5%", "100%"]),
        ("壹仟貳佰叁拾肆元，兩萬五千元", ["1,234", "25,000"]),
        ("GDP3万亿，¥300万", ["GDP", "3,000,000,000,000", "¥3,000,000"]),
        ("有١٥٠个，१५०个，๑๕๐个", ["150", "150", "150"]),
        ("要300 €，300$，1，000元，1，500元", ["300 €", "300$", "1,000", "1，500"]),
        ("100兆宽带，3兆元", ["100", "3,000,000,000,000"]),
        ("3个多亿，20多个亿，二十来万，超过3万多人", ["over 300,000,000", "over 2,000,000,000", "~200,000", "30,000"]),
        ("百分之七八十，打两三折，三又二分之一", ["70%-80%", "70%-80% off", "3 1/2"]),
        ("三百一晚，一万一学期，五万一平米，一万一左右", ["300", "10,000", "50,000", "11,000"]),
        ("有100，200和两本", ["100，200"]),
        ("1990万达年会，收入3700万达到了目标", ["1990万", "37,000,000"]),
        ("一米六五，三块五，9块9，十块一斤，100米15秒", ["1.65 m", "3.50", "9.90", "100", "15"]),
        ("零下3到5度，零下二十多度", ["-3 ~ -5", "below -20"]),
        ("一万多一点，五百多一晚，涨了15百分点", ["10,000", "over 500", "15"]),
        ("有1e5万本，%d万本", ["1e5万", "%d万"]),
        ("一二三线城市，周一三五，七七八八，伍佰唱歌，房间三一五", ["315"]),
        ("密码是8千万别忘了", ["8千万"]),
        ("数十万人，几百万，上万人，二十多岁，七八个", []),
        ("他十分高兴，四处看看，万一三点一起去，成千上万，三十参加", []),
    ],
)
def test_chinese(line, expected):
    assert written(line) == expected


@pytest.mark.parametrize(
    ("languages", "line", "expected"),
    [
        ("ja-en", "予算は1兆2000億円、2024千葉、千五百円、3割引", ["1,200,000,000,000", "2024", "1,500", "30% off"]),
        (
            "ko-en",
            "3만 원, 1억 2000만 명, 삼만 오천 원, 제30조 1항, 이 천사",
            ["30,000", "120,000,000", "35,000", "30"],
        ),
        ("en-de", "It has 1,500 dogs of 2.125 kg at $1,200.50, or 2.5 each.", ["1.500", "2,125", "$1.200,50", "2,5"]),
        ("en-ru", "About 1,500 dogs", ["1\xa0500"]),
        ("en-de", "Python 3.11 is in Section 2.5 of version 1.25, since 2019.", ["3.11", "2.5", "1.25", "2019"]),
        ("en-de", "Meet at 10.30 a.m. and upgrade to 3.10.", ["10.30", "3.10"]),
        ("ru-en", "от 2 до 3 миллионов", ["2,000,000", "3,000,000"]),
        ("en-de", "Add 2.5 cups.", ["2,5"]),
        (
            "de-en",
            "Es sind 1.500,5 oder 1,500 von 3 Milliarden, nicht 1.2.3",
            ["1,500.5", "1.500", "3,000,000,000", "1.2.3"],
        ),
        ("de-en", "Zwischen 1,5 und 3 Milliarden", ["1,500,000,000", "3,000,000,000"]),
        ("es-en", "Son 3 mil millones y 2 millones 500 mil", ["3,000,000,000", "2,500,000"]),
        ("en-zh", "It rose in 2019 to 3 million, from $1-2 million", ["2019", "300万", "$100万-$200万"]),
        ("und-und", "It has 1,500 and 3 million", ["1,500", "3000000"]),
        ("zh-de", "有1,500.5个和两万五", ["1.500,5", "25.000"]),
        ("ar-en", "لدي ١٥٠ كتابا", ["150"]),
    ],
)
def test_other_languages(languages, line, expected):
    assert written(line, languages) == expected


@pytest.mark.parametrize(
    ("languages", "line", "expected"),
    [
        (
            "zh-en",
            "1998年3月15日，在十月份，下午3点5分有7个，十一点一刻",
            ["March 15, 1998", "October", "3:05", "7", "11:15"],
        ),
        ("zh-de", "10月1日", ["1. Oktober"]),
        ("en-zh", "On October 1, 2024 and the 22nd of May", ["2024年10月1日", "5月22日"]),
        ("de-en", "Am 3. Oktober", ["October 3"]),
    ],
)
def test_dates_times_and_small_numbers_are_the_models_unless_it_loses_them(languages, line, expected):
    assert written(line, languages) == []
    assert [as_placeholder(span, languages[3:]).target for span in spans(line, languages)] == expected


@pytest.mark.parametrize(
    ("languages", "line", "translation", "expected"),
    [
        ("zh-en", "3月15日有2个", "Two on March 15th", True),
        ("zh-en", "10月1日", "the first of October", True),
        ("zh-en", "10月1日", "January 10", False),
        ("zh-en", "3月15日", "March 150", False),
        ("zh-en", "2个苹果，2只猫和2本书", "two apples, cats and 2 books", False),
        ("zh-en", "在1楼买了一本书", "bought a book", False),
        ("zh-en", "三本书", "twenty-three books", False),
        ("zh-en", "三本书", "three hundred books", False),
        ("zh-en", "二十三本书", "twenty three books", True),
        ("zh-en", "三点半", "half past three", True),
        ("zh-en", "三点十五分", "three o'clock", False),
        ("zh-fr", "3本书", "trois livres", True),
        ("zh-ru", "2本书", "две книги", True),
        ("zh-ru", "2本书", "три книги", False),
        ("zh-pl", "10月5日", "5 października", True),
        ("en-zh", "October 1, with 2 cats", "十月一日，两只猫", True),
        ("en-zh", "October 1", "1月10日", False),
    ],
)
def test_a_number_may_arrive_by_name_but_not_as_another(languages, line, translation, expected):
    numbers = [span.number for span in spans(line, languages)]
    assert numbers and check.arrived(numbers, translation, languages[3:]) == expected


@given(
    WHOLE, st.sampled_from(["low", "up"]), st.sampled_from(["有{}人。", "一共{}。", "{}，万一不够呢", "花了{}元一年"])
)
def test_numerals_that_another_library_writes_are_read_whole(value, style, frame):
    assert written(frame.format(cn2an.an2cn(value, style))) == [f"{value:,}"]


@given(WHOLE, st.sampled_from(["ja", "ko", "zh"]))
def test_the_numerals_of_each_language_have_the_value_that_cldr_gives_them(value, language):
    rules = "spellout-cardinal-sinokorean" if language == "ko" else "spellout-cardinal"
    text = RbnfEngine.for_language(language).format_number(value, ruleset_names=[rules]).text
    assert numerals.parse(text, language).value == value


@given(VALUES, LANGUAGES)
def test_the_writer_agrees_with_babel_and_the_reader_reads_it_back(value, language):
    text = writer.write(Expression((value,)), language)
    assert parse_decimal(text, language) == value
    for each in (text, format_decimal(value, locale=language)):
        assert reader.read_plain(" ".join(each.split()), language).values == (value,)


@given(WHOLE, st.sampled_from(["zh", "ja", "ko"]))
def test_an_amount_written_with_myriads_reads_back(value, language):
    text = writer.write(Expression((Decimal(value),), scaled=True), language)
    assert numerals.parse(text, language).value == value


@given(st.text("0123一二两五十百千万亿零点分之负到-~多成折月日年,. %$个克米", max_size=16), LANGUAGES)
def test_any_text_can_be_read_and_written(text, source):
    for span in spans(f"有{text}。", f"{source}-de"):
        assert as_placeholder(span, "de").target


@pytest.mark.parametrize(
    ("line", "wanted", "unwanted"),
    [
        ("密码是1234千万别忘了", "1234", "million"),
        ("2024万圣节派对", "2024", "thousand"),
        ("会议在10月1日举行。", "October 1", "January"),
        ("卡号是6222 0212 3456 7890。", "6222 0212 3456 7890", "7890th"),
    ],
)
def test_the_model_adds_nothing_to_a_value(starter, line, wanted, unwanted):
    (translation,) = starter.translate([line])
    assert wanted in translation and unwanted not in translation


def test_digits_that_the_model_invents_are_forbidden_on_a_second_try(starter):
    pipeline = starter._pipeline
    (line,) = pipeline.split([("他出生在那一年。",)])
    verifier, segment = line.direction.verifier, line.parts[0].segment
    assert verifier.keeps(segment, "He was born that year.") and not verifier.keeps(segment, "He was born in 1970.")
    (again,) = verifier.segments_to_retry(segment, "He was born in 1970.")
    digits, word = (row[-1] for row in pipeline._vocabularies.target.encode(["19", "the"]))
    assert digits in pipeline.constraints(again).forbidden and word not in pipeline.constraints(again).forbidden


def in_chinese(text):
    return [as_placeholder(span, "zh").target for *_, span in english.find(text)]


@given(st.integers(21, 10**11))
def test_english_numbers_in_words_keep_their_value(value):
    words = RbnfEngine.for_language("en").format_number(value).text.replace(",", "")
    ((start, end, span),) = english.find(f"We saw {words} birds.")
    assert span.number.values == (value,) and end - start == len(words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a 5-million-dollar house, 3 hundred thousand books and 2 dozen eggs", ["500万", "30万", "24"]),
        ("Three hundred and forty-two of half a million", ["342", "50万"]),
        (
            "at 3:30 p.m., 11:45pm, 9 AM or 12 a.m. in the 1990s",
            ["下午3:30", "晚上11:45", "上午9点", "凌晨12点", "1990年代"],
        ),
        ("one of two or three hundred, in nineteen ninety-nine, thanks a million", []),
        ("between one thousand and two thousand on the twenty-first, at five thirty; I am 5", []),
    ],
)
def test_english_amounts_and_times_are_written_as_chinese_writes_them(text, expected):
    assert in_chinese(text) == expected
