"""Build the Chinese word list that the reader of numbers uses.

    pip install jieba && python recipes/word_list.py DATA

DATA holds starter/cedict, as docs/benchmarks.md describes it.
"""

import math
import re
import sys
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from nmtx.protect.numbers import cjk_forms
from nmtx.protect.numbers.cjk_reader import MEASURE_WORD

OUTPUT = Path(__file__).parent.parent / "src/nmtx/text/chinese/words.txt"
COMMON = 150  # Occurrences in jieba's 60 million.
DECISIVE = re.compile("[零一二两三四五六七八九十百千万亿兆伍陆肆拾参负成折割余多点著着]")
# Model-written. jieba's counts come from old newspapers, and lack these or make them too rare.
ADDED = {
    5: "伍佰 四万十 八千代 三百六十行",
    8.5: "万一 千万别 千万不 千万要 千万记 千万小心 千万注意 千万莫 千万勿",
    10: " ".join(week + day for week in ("周", "星期", "礼拜") for day in "一二三四五六"),
    11: "百度 万圣节 万达 万科 万豪 万象 万维网 万事达 百事 百威 百货 百科 百合 千叶 千禧 千岛湖 双十一 双十二 "
    "亿纬 五月天 三星 三亚 四川 九寨沟 高一 高二 高三 大一 大二 大三 大四 初一 初二 初三 "
    "00后 50后 60后 70后 80后 85后 90后 95后 "
    "万歳 万博 万引 万全 万年笔 千歳 千代田 百货店 八百屋 九州 四国 三菱 一绪 一番 一体 一応 割合 "
    "만큼 만에 만족 만두 만화 만약 만들 만나 조각 조사 조건 조금 천안 천사 천천히 천국 백화점 백신 억지",
}


def is_an_amount(word: str) -> bool:
    """Such as 五十, 三月 and 一个, which the reader must see as numbers."""
    word = word if word.startswith("第一") else word.removeprefix("第")
    readings = [(end, cjk_forms.read_whole(word[:end], "zh")) for end in range(1, len(word) + 1)]
    return any(
        reading
        and reading.expression
        and (end == len(word) or (word[:end] == "一" and MEASURE_WORD.fullmatch(word, end)))
        for end, reading in readings
    )


def main() -> None:
    headwords = set((Path(sys.argv[1]) / "starter/cedict/train.zh").read_text(encoding="utf-8").split())
    rows = [line.split() for line in (files("jieba") / "dict.txt").read_text(encoding="utf-8").splitlines()]
    total, costs = sum(int(count) for _, count, _ in rows), {}
    for word, count, tag in rows:
        is_decisive = bool(DECISIVE.search(word))
        is_word = (
            word in headwords
            or len(word) == 1
            or (not tag.startswith(("m", "q", "t")) and not re.match("[一二两三四五六七八九十]{1,2}[百千万亿]", word))
        )
        is_wanted = int(count) >= COMMON or (
            is_decisive and (word in headwords or (int(count) >= 20 and len(word) > 2))
        )
        if is_word and is_wanted and len(word) <= 6 and not word.isascii() and not is_an_amount(word):
            costs[word] = min(16, round(-2 * math.log(int(count) / total)) / 2)
    for cost, words in ADDED.items():
        costs |= {word: min(cost, costs.get(word, cost)) for word in words.split()}
    by_cost = defaultdict(list)
    for word, cost in sorted(costs.items()):
        by_cost[cost].append(word)
    OUTPUT.write_text("".join(f"{cost:g} {' '.join(by_cost[cost])}\n" for cost in sorted(by_cost)), encoding="utf-8")
    print(f"{len(costs):,} words are in {OUTPUT}.")


if __name__ == "__main__":
    main()
