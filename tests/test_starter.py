import math
import os
import shutil

import pytest
from conftest import EXAMPLES, example, nmtx, settings_for, write

from nmtx import NmtxError, Translator
from nmtx.decode.search import PRUNING_MARGIN, Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.metrics import Scorer
from nmtx.store.lookup import STARTERS, STARTERS_FOLDER, open_model
from nmtx.training.run import train
from nmtx.training.settings import Settings
from nmtx.translate.pipeline import Pipeline


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_with_no_model_the_starter_translates_says_so_and_records_nothing(tmp_path):
    env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "ORT_"))}
    env |= {"NMTX_CACHE": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    first, second = (nmtx("translate", text="我爱编程\n", env=env) for _ in range(2))
    assert first.stdout.rstrip(".\n") == second.stdout.rstrip(".\n") == "I love programming"
    assert "First use of the starter" in first.stderr
    assert "starter" in second.stderr and second.stderr.count("\n") == 1
    assert [path.suffix for path in tmp_path.rglob("*") if path.is_file()] == [".graphs"]


def test_the_starter_keeps_its_quality_on_the_examples():
    assert Scorer([example("test.en")]).bleu(Translator("starter").translate(example("test.zh"))) > 60


def test_pruning_seldom_changes_a_translation_and_saves_much_work():
    stored, rows = open_model("starter"), {}
    pipeline, lines = Pipeline(stored.description, stored.vocabularies), [(line,) for line in example("test.zh")]

    class Counting(TorchEngine):
        def start(self, *arguments, **options):
            decoding = super().start(*arguments, **options)
            step = decoding.step
            decoding.step = lambda parents, *rest: rows[margin].extend(parents) or step(parents, *rest)
            return decoding

    engine, found = Counting(stored.load()), {}
    for margin in (PRUNING_MARGIN, math.inf):
        rows[margin] = []
        found[margin] = [choices[0].text for choices in pipeline.translate(lines, engine, Search(4, margin))]
    assert sum(map(tuple.__ne__, *found.values())) <= 3
    assert len(rows[PRUNING_MARGIN]) < 0.6 * len(rows[math.inf])


def test_n_best_never_repeats_a_text():
    for choices in Translator("starter").n_best(example("test.zh"), 8):
        assert len({choice.text for choice in choices}) == len(choices) > 1


def test_the_warning_about_a_language_names_the_default_folder_and_the_way_out(tmp_path):
    train(settings_for(EXAMPLES / "train.en", EXAMPLES / "train.zh", budget={"steps": 1}), tmp_path / "nmtx-model")
    warning = nmtx("translate", text="我喜欢猫。\n").stderr
    assert "./nmtx-model translates en-zh" in warning and "`-m starter`" in warning


@pytest.mark.parametrize("lines", [["", "12", "Hello"], ["Привет"], ["猫が好きです。"], ["Good day"] * 100 + ["猫"]])
def test_falling_back_refuses_text_that_opens_without_chinese(lines):
    with pytest.raises(NmtxError, match="translates Chinese"):
        Translator().translate(lines)
    assert len(Translator("starter").translate(lines)) == len(lines)


def test_chinese_after_a_heading_or_an_address_is_welcome():
    translator = Translator()
    assert translator.translate(["https://example.com/cats", "42"]) == ["https://example.com/cats", "42"]
    assert "cat" in translator.translate(["Chapter One", "我喜欢猫。"])[1]
    assert translator.translate(["OK then"]) == ["OK then"]


def test_a_broken_or_missing_model_never_falls_through(tmp_path, monkeypatch):
    (tmp_path / "nmtx-model").mkdir()
    with pytest.raises(NmtxError, match="not a whole model"):
        Translator()
    monkeypatch.setenv("NMTX_MODEL", "gone")
    with pytest.raises(NmtxError, match="gone does not exist"):
        Translator()


def test_a_local_folder_wins_over_a_name(model, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "config.yaml").write_text("start_from: starter")
    assert (
        open_model(Settings.gather(tmp_path / "job" / "config.yaml", {}).start_from).folder
        == STARTERS_FOLDER / "starter"
    )
    shutil.copytree(model, tmp_path / "job" / "starter")
    assert Settings.gather(tmp_path / "job" / "config.yaml", {}).start_from == str(tmp_path / "job" / "starter")


def test_the_starters_fit_in_40_megabytes():
    files = [path for name in STARTERS.values() for path in (STARTERS_FOLDER / name).glob("*")]
    assert sum(path.stat().st_size for path in files) <= 40_000_000


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_a_lone_word_is_not_padded(engine):
    assert Translator("starter", engine=engine).translate(["水", "鱼", "雪", "国际"]) == [
        "water",
        "fish",
        "snow",
        "international",
    ]


def test_arguments_keep_their_roles_where_english_would_swap_them():
    translator = Translator("starter")
    named, nameless = translator.translate(["我在{a}买了{b}。", "我在%s买了%d。"])
    assert named.index("{b}") < named.index("{a}")
    assert nameless.index("%s") < nameless.index("bought") < nameless.index("%d")
    quoted = translator.translate(["我在“%s”买了%d/%d。"])[0]
    assert "%d/%d" in quoted and quoted.index("%s") < quoted.index("bought") and "“%s”" in quoted


@pytest.mark.parametrize("form", ["%02d:%02d", "%d-%d-%d", "{}/{}", "%s.%s"])
def test_arguments_joined_by_a_mark_stay_whole(form):
    assert f" {form}" in Translator("starter").translate([f"现在的时间是{form}。"])[0]


def test_to_zh_picks_the_english_chinese_starter():
    done = nmtx("translate", "--to", "zh", text="I like cats.\n")
    assert done.stdout == "我喜欢猫。\n" and "English-Chinese starter" in done.stderr
    for translator in (Translator("starter", to="zh_CN"), Translator("starter-en-zh")):
        assert translator.translate(["I like cats."]) == ["我喜欢猫。"]
    assert Translator("starter", to="en").languages == ("zh", "en")


def test_traditional_characters_are_for_the_models_words_and_numbers_alone(tmp_path):
    translator = Translator(to="zh-Hant", glossary={"Acme": "艾克美国际"})
    cats, named, money = translator.translate(["I like cats.", "I like Acme.", "He has 30 million books."])
    assert cats == "我喜歡貓。" and "艾克美国际" in named and "書" in money and "万" not in money
    page = write(tmp_path / "a.html", ['<html lang="en"><p>I like cats.</p></html>'])
    assert translator.translate_document(page) == '<html lang="zh-Hant"><p>我喜歡貓。</p></html>\n'


@pytest.mark.parametrize("to", ["zh", "zh-Hant"])
def test_an_xliff_file_for_taiwan_gets_traditional_characters(tmp_path, to):
    unit = '<trans-unit id="1"><source>I like cats.</source></trans-unit>'
    text = f'<xliff version="1.2"><file source-language="en" target-language="zh-TW"><body>{unit}</body></file></xliff>'
    assert ">我喜歡貓。</target>" in Translator(to=to).translate_document(write(tmp_path / "a.xlf", [text]))


def test_the_wrong_direction_is_refused_with_the_way_out(model):
    with pytest.raises(NmtxError, match="add `--to zh`"):
        Translator().translate(["Good morning."])
    for text in ("我喜欢猫。", "Привет, мир"):
        with pytest.raises(NmtxError, match="does not look like English"):
            Translator(to="zh").translate([text])
    with pytest.raises(NmtxError, match="-m starter-en-zh"):
        Translator(model, to="zh")
    with pytest.raises(NmtxError, match="not a target language"):
        Translator(to="fr")


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("I use GitHub on my iPhone.", ["GitHub", "iPhone"]),
        ("I like cats.[12] I know.", ["猫。[12]", "知道"]),
        ("B. Open the door.", ["B. ", "门"]),
        ("The meeting is at 3:30 p.m. I like cats.", ["下午3:30", "猫"]),
        ("I ran 5 km.", ["公里"]),
        ("I do NOT like cats.", ["不喜欢猫"]),
        ("I like cats...", ["猫..."]),
    ],
)
def test_english_as_people_type_it(line, parts):
    (translation,) = Translator("starter-en-zh").translate([line])
    assert all(part in translation for part in parts), translation


def test_a_column_for_taiwan_gets_traditional_characters(tmp_path):
    table = write(tmp_path / "a.csv", ["key,en,zh-TW", "a,I like cats.,"])
    assert Translator(to="zh").translate_document(table).endswith("a,I like cats.,我喜歡貓。\n")


def test_a_folder_names_the_documents_that_are_in_the_wrong_language(tmp_path):
    (tmp_path / "in").mkdir()
    write(tmp_path / "in" / "a.md", ["我喜欢猫。"])
    write(tmp_path / "in" / "b.md", ["I like cats."])
    write(tmp_path / "in" / "c.txt", ["I like cats."])
    messages = nmtx("translate", "in", "-o", "out", "-m", "starter").stderr
    assert "b.md: left untranslated, as it has no text in zh" in messages and "a.md" not in messages
    assert "c.txt: left untranslated" in messages and "Translated 1 file; found no text in zh in 2." in messages


def test_times_and_amounts_are_in_traditional_characters_by_any_route(tmp_path):
    line = "At 9 pm we sold 2.5 million tickets."
    table = write(tmp_path / "a.csv", ["key,en,zh_TW", f"a,{line},"])
    for found in (Translator(to="zh-Hant").translate([line])[0], Translator(to="zh").translate_document(table)):
        assert "晚上9點" in found and "250萬" in found
