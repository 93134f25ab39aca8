import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import example
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtx import NmtxError, Translator, limits
from nmtx.decode.onnx import cache as onnx_cache
from nmtx.metrics import Scorer
from nmtx.store.model_folder import StoredModel
from nmtx.system.cpu import cpu_quota

TEST = example("test.zh")
FRAGMENTS = st.sampled_from(
    ["我喜欢猫", "。", "，", " ", "<b>", "</b>", "12", "3847", "%s", "😀", "Tom", "\ufdd0", "\ufdee", "2万"]
)
ANY_LINE = st.lists(FRAGMENTS | st.text(st.characters(), max_size=6), max_size=14).map("".join)
SPANS = st.one_of(
    st.integers(13, 10**12).map(str),
    st.from_regex(r"https://[a-z]{1,8}\.org/[a-z0-9_]{1,8}\?x=[0-9]", fullmatch=True),
    st.from_regex(r"[a-z]{1,8}\.[a-z]{2}@[a-z]{1,8}\.com", fullmatch=True),
    st.from_regex(r"\{[a-z]{1,8}\}", fullmatch=True),
    st.sampled_from(["%s", "%(n)d", "<br/>", "😀", "`a  b`", "Kubernetes"]),
)


def one(translator, line):
    return translator.translate([line])[0]


@pytest.mark.parametrize("engine", ["onnx", "torch"])
@pytest.mark.parametrize("beam", [1, 4])
def test_both_engines_translate_unseen_sentences(model, engine, beam):
    assert Scorer([example("test.en")]).bleu(Translator(model, engine=engine).translate(TEST, beam)) > 90


@settings(max_examples=150)
@given(st.lists(ANY_LINE, max_size=4))
def test_lines_out_equal_lines_in_for_any_text(translator, lines):
    lines = [line.replace("\n", " ") for line in lines]
    results = translator.translate(lines)
    assert len("".join(result + "\n" for result in results).encode().decode().splitlines()) == len(lines)
    assert all(result for line, result in zip(lines, results, strict=True) if "猫" in line)


@given(st.lists(SPANS, min_size=1, max_size=12), st.sampled_from(["我有 {} 本书。", "请问 {} 在哪里？", "{} 喜欢猫"]))
def test_protected_spans_survive(translator, spans, pattern):
    result = one(translator, pattern.format(" 和 ".join(spans)))
    for span in spans:
        assert result.count(span) == " ".join(spans).count(span)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "……",
        "---",
        "12345",
        "😀",
        "https://example.org/a_b?x=1",
        "[bold]x[/bold]",
        "</s>",
        "<pad>",
        "▁",
        "！！",
        "a",
    ],
)
def test_lines_without_words_are_copied(translator, line):
    assert translator.translate([line, " \t"]) == [line, ""]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("我有3847本书。", "I have 3847 books."),
        ("我有2万本书。", "I have 20,000 books."),
        ("- “她喜欢猫。”", '- "She likes cats."'),
        ("她喜欢猫……", "She likes cats……"),
        ("她喜欢Python。", "She likes Python."),
        ("<b>她喜欢猫。</b>他喜欢狗。😀", "<b>She likes cats.</b> He likes dogs. 😀"),
        ("她喜欢猫。我有三本书。你喜欢咖啡吗？", "She likes cats. I have three books. Do you like coffee?"),
        ("  她喜欢猫。\t\t12\t他喜欢狗。  ", "  She likes cats.\t\t12\tHe likes dogs.  "),
        ("她喜欢猫。\r\n\n他喜欢狗。", "She likes cats.\r\n\nHe likes dogs."),
    ],
)
def test_faithful_translations(translator, line, expected):
    assert one(translator, line) == expected


def test_a_small_number_that_the_model_would_lose_is_protected(translator):
    assert re.search(r"\b(7|seven)\b", one(translator, "我有7本书。"))  # The corpus has no seven.


def test_other_spellings_translate_the_same(translator):
    lines = ["我們有３８４７本書。", "我们 有 3847 本 书 。", "我们有3847本书。"]
    assert len(set(translator.translate(lines))) == 1


def test_a_sentence_of_5000_characters_is_translated_whole(translator):
    numbers = range(1000, 1600)
    result = one(translator, "，".join(f"我有{n}本书" for n in numbers))
    assert sorted(map(int, re.findall(r"\d{4}", result))) == list(numbers)
    assert result.count("books") >= 0.95 * len(numbers)


def test_unseen_characters_give_no_unknown_token(translator):
    assert not re.search("<unk>|⁇|\ufffd", one(translator, "我喜欢饕餮𠮷。"))


def test_a_glossary_term_takes_its_place_in_the_sentence(model):
    translator = Translator(model, glossary={"图书馆": "Harbour Library", "动物园": "zoo"})
    assert translator.translate(["她昨天去了图书馆。", "请问动物园在哪里？"]) == [
        "She went to the Harbour Library yesterday.",
        "Excuse me, where is the zoo?",
    ]


def test_a_line_does_not_depend_on_its_neighbours_or_on_threads(translator):
    dice = random.Random(0)
    lines = [line[: dice.randint(2, 8)] + dice.choice(TEST)[3:] for line in TEST * 4]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda line: one(translator, line), lines))
    assert sum(map(str.__ne__, alone, translator.translate(lines))) <= 1


def test_n_best_is_ranked_and_distinct(translator):
    for choices in translator.n_best(["她喜欢猫。", "她喜欢猫。他喜欢狗。"], 6):
        assert 4 <= len({choice.text for choice in choices}) == len(choices) <= 6  # Two can spell the same text.
        assert [c.score for c in choices] == sorted((c.score for c in choices), reverse=True)


def test_limits_and_misuse_are_refused(translator):
    with pytest.raises(NmtxError, match="line 2 is over the limit"):
        translator.translate(["", "x" * (limits.LINE_CHARACTERS + 1)])
    with pytest.raises(NmtxError, match="1 to 64"):
        translator.translate(["好"], beam=65)
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("好")


@pytest.mark.parametrize("name", ["model.safetensors", "config.yaml", "source.spm", "target.spm"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_or_cut_file_is_named(model, tmp_path, name, kept):
    path = shutil.copytree(model, tmp_path / "model") / name
    data = path.read_bytes()
    path.unlink() if kept is None else path.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(NmtxError, match=name):
        Translator(path.parent)


def test_a_model_from_a_later_release_asks_for_an_upgrade(model, tmp_path):
    path = shutil.copytree(model, tmp_path / "model") / "config.yaml"
    path.write_text(path.read_text().replace("format: 2", "format: 99"))
    with pytest.raises(NmtxError, match="upgrade nmtx"):
        Translator(path.parent)


def test_a_named_model_never_falls_through(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "nmtx-model")
    assert Translator().languages == ("zh", "en")
    monkeypatch.setenv("NMTX_MODEL", "missing")
    with pytest.raises(NmtxError, match="missing does not exist"):
        Translator()
    assert Translator(model).languages == ("zh", "en")


@pytest.mark.parametrize("fault", ["damaged", "stale", "unwritable", "two at once"])
def test_a_bad_cache_still_gives_the_right_translations(model, translator, tmp_path, monkeypatch, fault):
    cache = tmp_path / "cache"
    monkeypatch.setenv("NMTX_CACHE", str(cache))
    if fault == "unwritable":
        cache.write_text("a file where the folder should be")
    elif fault != "two at once":
        Translator(model)
        (path,) = cache.iterdir()
        data = path.read_bytes()
        if fault == "damaged":
            path.write_bytes(data[:-5000] + bytes(5000))
        else:
            onnx_cache.write_tensors(path, {}, key="of another model")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: Translator(model).translate(TEST), range(2)))
    assert results == [translator.translate(TEST)] * 2


def test_the_cache_is_capped(model, tmp_path, monkeypatch):
    monkeypatch.setenv("NMTX_CACHE", str(tmp_path))
    monkeypatch.setattr(onnx_cache, "CAP_BYTES", 10)
    (tmp_path / "old.graphs").write_text("old")
    onnx_cache.graphs_for(StoredModel(model))
    assert [path.name == "old.graphs" for path in tmp_path.iterdir()] == [False]


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
)
def test_container_quotas_are_read(tmp_path, group, files):
    for name, content in {**files, "membership": group}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert cpu_quota(tmp_path, tmp_path / "membership") == 1.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("heads: 2", "heads: 4", "network in .* is not the one"),
        ("length_ratio: .*", "length_ratio: 1.0e+308", "length_ratio"),
    ],
)
def test_a_changed_configuration_is_refused(model, tmp_path, old, new, message):
    path = shutil.copytree(model, tmp_path / "model") / "config.yaml"
    path.write_text(re.sub(old, new, path.read_text()))
    with pytest.raises(NmtxError, match=message):
        Translator(path.parent)


FORKING = """
import os, signal, sys, nmtx
translator, lines = nmtx.Translator(sys.argv[1], engine=sys.argv[2]), ["她喜欢猫。"] * 400
expected = translator.translate(lines)
if os.fork() == 0:
    signal.alarm(30)
    os._exit(translator.translate(lines) != expected)
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_a_forked_child_translates(model, engine):
    assert subprocess.run([sys.executable, "-c", FORKING, model, engine]).returncode == 0
