import math
import os
import shutil

import pytest
from conftest import EXAMPLES, example, nmtx, settings_for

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
