"""Whether numbers keep their values, from Chinese to English: on generated expressions, and on real lines.

    python benchmarks/values.py DATA [MODEL] [--show]

The expressions come from cn2an and unicode-rbnf, and the output is read by this script, not by nmtx's own reader.
"""

import argparse
import random
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import cn2an
import opencc
from common import read, show
from unicode_rbnf import RbnfEngine

from nmtx import Translator

CHINESE, ENGLISH = RbnfEngine.for_language("zh"), RbnfEngine.for_language("en")
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
WORDS = {ENGLISH.format_number(n).text: n for n in range(100)}
WORDS |= {ENGLISH.format_number(n, ruleset_names=["spellout-ordinal"]).text: n for n in range(2, 100)} | {"twice": 2}
WORDS |= {word.replace("-", " "): n for word, n in WORDS.items()}
WORD = "|".join(sorted(WORDS, key=len, reverse=True))
IN_ENGLISH = re.compile(
    rf"((?<![\w%])-)?(?<![0-9.])([0-9]+(?:[, ][0-9]{{3}}(?![0-9]))*(?:\.[0-9]+)?"
    rf"|\b(?:{WORD}|a(?= (?:{'|'.join(SCALES)})))\b)"
    rf"((?:[ -](?:{'|'.join(SCALES)})s?)*)",
    re.IGNORECASE,
)

# Model-written. In the last two groups the next word begins with a numeral.
COUNTS = [
    "我有{}本书。",
    "这个城市有{}人。",
    "他花了{}元。",
    "答案是{}。",
    "仓库里还剩{}箱。",
    "总数达到了{}，大家都很高兴。",
]
MEASURES = ["结果是{}。", "温度是{}度。", "它有{}公里长。", "误差为{}，可以接受。"]
SHARES = ["价格上涨了{}。", "有{}的学生通过了考试。", "利率是{}。"]
PRICES = ["房租{}一个月。", "这种茶{}一斤。", "工资是{}一年。", "住院要{}一天。"]
UNITS = ["它重{}千克。", "功率是{}千瓦。", "气压是{}百帕。", "一共用了{}千瓦时。"]
LABELS = [
    "密码是{}千万别忘了。",
    "欢迎参加{}万圣节派对。",
    "他去了{}百度大会。",
    "{}万达年会结束了。",
    "号码是{}万一忘了就问我。",
]


def real_frames(data: Path, dice: random.Random) -> tuple[list[str], list[str]]:
    """Sentences with one number, which is taken out: before a measure word, and before a word that has a numeral."""
    lines = [line for path in sorted(data.glob("starter/*/train.zh")) for line in read(path) if 8 < len(line) < 30]
    one = re.compile(r"([\u4e00-\u9fff，]+?)(?<![第月年零下负])[0-9]{2,} ?([\u4e00-\u9fff，]+[。？])")
    numeral = "[〇零一二两三四五六七八九十百千万亿半几多成折点]"
    parts = [match.groups() for line in lines if (match := one.fullmatch(line)) and not re.search(numeral, match[1])]
    usual = [each for each in parts if re.match("[个人名元本次张件美]", each[1]) and not re.search(numeral, each[1])]
    words = "千[克瓦卡米字]|一[个天年斤晚次起共直]"
    hard = [(before, after) for before, after in parts if re.match(words, after) and not re.search(numeral, after[1:])]
    return tuple(
        [f"{before}{{}}{after}" for before, after in dice.sample(each, min(300, len(each)))] for each in (usual, hard)
    )


def generate(data: Path, count: int, dice: random.Random):
    """The kind of case, a sentence, and the values that its translation must hold."""
    usual, hard = real_frames(data, dice)
    traditional = opencc.OpenCC("s2t").convert

    def whole(most: int = 11, least: int = 1) -> int:
        digits = dice.randint(least, most)
        value = dice.randint(max(2, 10 ** (digits - 1)), 10**digits - 1)
        return round(value, dice.randint(1, digits) - digits)

    def numerals(value) -> str:
        """unicode-rbnf 2.4 drops the digits of a negative decimal, so it writes only whole numbers."""
        return (
            cn2an.an2cn(str(value))
            if dice.random() < 0.5 or isinstance(value, Decimal)
            else CHINESE.format_number(Decimal(value)).text
        )

    def mixed() -> tuple[str, Decimal]:
        number, (unit, size) = Decimal(whole(4)).scaleb(-dice.choice([0, 0, 1, 2])), dice.choice([("万", 4), ("亿", 8)])
        return f"{number}{unit}", number.scaleb(size)

    for _ in range(count // 12):
        frame = dice.choice(dice.choice([COUNTS, usual]))
        yield "numerals", frame.format(numerals(value := whole())), [value]
        yield "formal numerals", frame.format(cn2an.an2cn(value := whole(least=2), "up")), [value]
        yield "Traditional", traditional(frame.format(numerals(value := whole()))), [value]
        text, value = mixed()
        yield "digits with a scale", frame.format(text), [value]
        low, high = sorted(dice.sample(range(2, 100), 2))
        ends = [numerals(end) for end in (low, high)] if dice.random() < 0.5 else [low, high]
        link = dice.choice("到至" if isinstance(ends[0], str) else "到至-~")
        yield (
            "ranges",
            frame.format(f"{ends[0]}{dice.choice(['', '万'])}{link}{ends[1]}万"),
            [low * 10**4, high * 10**4],
        )
        value = Decimal(whole(4)).scaleb(-dice.randint(0, 3)) * dice.choice([1, -1])
        yield "signs and decimals", dice.choice(MEASURES).format(numerals(value)), [value]
        value = Decimal(whole(3)).scaleb(-dice.randint(0, 1))
        yield "percentages", dice.choice(SHARES).format(cn2an.transform(f"{value}%", "an2cn")), [value]
        top, bottom = sorted(dice.sample(range(1, 60), 2))
        yield "fractions", dice.choice(SHARES).format(cn2an.transform(f"{top}/{bottom}", "an2cn")), [top, bottom]
        value = dice.randint(1, 9) * 10 ** dice.randint(2, 5)
        text, value = (numerals(value), value) if dice.random() < 0.6 else mixed()
        yield "before 一 and a measure", dice.choice(PRICES).format(text), [value]
        yield (
            "before a unit with 千 or 百",
            dice.choice(UNITS).format(dice.choice([str, numerals])(value := whole(4, 2))),
            [value],
        )
        yield "before a word with 万, 千 or 百", dice.choice(LABELS).format(value := dice.randint(1000, 9999)), [value]
        yield "before such words in real sentences", dice.choice(hard).format(value := whole(4, 2)), [value]


def values_in(english: str) -> list[Decimal]:
    values = []
    for sign, number, scales in IN_ENGLISH.findall(english):
        value = Decimal(WORDS.get(number.lower(), 1) if number[0].isalpha() else re.sub("[, ]", "", number))
        for scale in re.findall("[a-z]+", scales.lower()):
            value *= SCALES[scale.removesuffix("s")]
        values.append(-value if sign else value)
    return values


def generated(data: Path, translator: Translator, seed: int, verbose: bool) -> None:
    cases, outcomes = list(generate(data, 6000, random.Random(seed))), Counter()
    for (kind, line, wanted), output in zip(cases, translator.translate(line for _, line, _ in cases), strict=True):
        found = Counter(values_in(output))
        others = set(found) - {*wanted, 1}  # "one" is often no number.
        outcome = "arrived" if not Counter(wanted) - found else "another value" if others else "lost"
        outcomes[kind, outcome] += 1
        if verbose and outcome != "arrived":
            show(outcome=outcome, source=line, translation=output)
    for kind in [*dict.fromkeys(kind for kind, _, _ in cases), None]:
        counts = {
            name: sum(n for (k, o), n in outcomes.items() if o == name and kind in (k, None))
            for name in ("arrived", "another value", "lost")
        }
        show(kind=kind or "all", **counts)


def real(data: Path, translator: Translator, verbose: bool) -> None:
    """The values over 12 in each reference. Smaller ones are often words such as "a" and "both"."""
    dice = random.Random(0)
    for name, stems in [("ntrex", [data / "ntrex/test"]), ("starter", sorted(data.glob("starter/*/train.zh")))]:
        stems = [stem for stem in stems if stem.parent.name != "cedict"]
        pairs = [
            pair for s in stems for pair in zip(read(s.with_suffix(".zh")), read(s.with_suffix(".en")), strict=True)
        ]
        pairs = [pair for pair in pairs if any(abs(value) > 12 for value in values_in(pair[1]))]
        pairs, agree = dice.sample(pairs, min(len(pairs), 3000)), 0
        for (source, reference), output in zip(pairs, translator.translate(zh for zh, _ in pairs), strict=True):
            wanted, found = ({value for value in values_in(text) if abs(value) > 12} for text in (reference, output))
            agree += wanted == found
            if verbose and wanted != found:
                show(source=source, reference=reference, translation=output)
        show(corpus=name, lines=len(pairs), same_values=agree, percent=100 * agree / len(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds ntrex/ and starter/")
    parser.add_argument("model", nargs="?", default="starter")
    parser.add_argument("--seed", type=int, default=2, help="the rules were developed on seeds 0 and 1")
    parser.add_argument("--show", action="store_true", help="print each line that went wrong")
    args = parser.parse_args()
    translator = Translator(args.model)
    generated(args.data, translator, args.seed, args.show)
    real(args.data, translator, args.show)


if __name__ == "__main__":
    main()
