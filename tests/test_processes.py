import multiprocessing
import os
import shutil

import pytest
from conftest import example, write

from nmtx import Translator
from nmtx.translate import processes

LINES = [*example("test.zh"), "", "请访问 https://example.org/a 。我有25本书。", "<b>猫</b>很可爱。"]


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)
    monkeypatch.setattr(processes, "_SMALLEST_SHARE", 50)
    monkeypatch.setattr(processes, "_LARGE_CALL", 100)
    monkeypatch.setattr(processes, "_WORTH_STARTING", 100)


def one_by_one(translator):
    return [translator.translate([line])[0] for line in LINES]


def test_workers_give_the_same_lines_and_documents_and_end_with_the_translator(model, tmp_path):
    page = write(tmp_path / "a.html", [f"<p><b>{line[:2]}</b><i>{line[2:]}</i></p>" for line in LINES[:40]])
    before = set(multiprocessing.active_children())
    with Translator(model, glossary={"猫": "kitty"}) as translator:
        assert translator.translate(LINES) == one_by_one(translator)
        assert set(multiprocessing.active_children()) > before
        translated = translator.translate_document(page)
        translator._processes.close()
        assert translated == translator.translate_document(page)
    assert set(multiprocessing.active_children()) <= before


def test_the_work_goes_on_if_a_worker_is_killed(model):
    before = set(multiprocessing.active_children())
    with Translator(model) as translator:
        expected = translator.translate(LINES)
        for worker in set(multiprocessing.active_children()) - before:
            worker.kill()
        assert translator.translate(LINES) == translator.translate(LINES) == expected


def test_the_work_goes_on_if_the_cache_and_the_model_are_gone(model, tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "NMTX_CACHE", str(tmp_path / "gone" / "cache"))
    with Translator(shutil.copytree(model, tmp_path / "gone" / "model")) as translator:
        shutil.rmtree(tmp_path / "gone")
        assert translator.translate(LINES) == one_by_one(translator)
