import os
import shutil

import pytest
from conftest import nmtx

from nmtx import NmtxError, Translator
from nmtx.finding import open_model
from nmtx.store import STARTER_FOLDER
from nmtx.train.settings import Settings


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_with_no_model_the_starter_translates_and_says_so_in_one_line(tmp_path):
    done = nmtx("translate", text="我爱编程\n", env=os.environ | {"NMTX_CACHE": str(tmp_path)})
    assert done.stdout.rstrip(".\n") == "I love programming"
    assert "starter" in done.stderr and done.stderr.count("\n") == 1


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
    assert open_model(Settings.gather(tmp_path / "job" / "config.yaml", {}).start_from).folder == STARTER_FOLDER
    shutil.copytree(model, tmp_path / "job" / "starter")
    assert Settings.gather(tmp_path / "job" / "config.yaml", {}).start_from == str(tmp_path / "job" / "starter")


def test_the_starter_fits_in_20_megabytes():
    assert sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()) <= 20_000_000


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
    assert "%d/%d" in quoted and quoted.index("%s") < quoted.index("bought") and quoted.count('"') % 2 == 0


@pytest.mark.parametrize("form", ["%02d:%02d", "%d-%d-%d", "{}/{}", "%s.%s"])
def test_arguments_joined_by_a_mark_stay_whole(form):
    assert f" {form}" in Translator("starter").translate([f"现在的时间是{form}。"])[0]
