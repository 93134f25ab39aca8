"""`nmtx.train` and `nmtx.score`."""

import subprocess
import sys

import pytest
import sacrebleu
from conftest import EXAMPLES, assert_same, example
from conftest import nmtx as command
from jupyter_client.manager import start_new_kernel

import nmtx

FILES = EXAMPLES / "train.zh", EXAMPLES / "train.en"


def test_pairs_train_as_the_commands_files_do(tmp_path, capsys):
    pairs = zip(example("train.zh"), example("train.en"), strict=True)
    model = nmtx.train(pairs=pairs, langs="zh-en", steps=10, output=tmp_path / "python", progress=False)
    assert capsys.readouterr() == ("", "")
    assert model.steps == 10 and model.translator().languages == nmtx.Translator(model).languages == ("zh", "en")
    assert command("train", *FILES, "--steps", 10, "-o", tmp_path / "command").returncode == 0
    assert_same(model.path, tmp_path / "command")


def test_bad_arguments_are_named(tmp_path):
    with pytest.raises(nmtx.NmtxError, match="time"):
        nmtx.train(*FILES, time="soon", output=tmp_path)
    with pytest.raises(TypeError, match="pair 0"):
        nmtx.train(pairs=["ab"], output=tmp_path)
    with pytest.raises(nmtx.NmtxError, match="2 translations have 1 references"):
        nmtx.score(["a", "b"], ["a"])


def test_a_score_is_sacrebleus():
    references = example("test.en")
    lines = [line.replace(" the ", " a ") for line in references[1:] + references[:1]]
    for given, sets in [(references, [references]), ([references, lines[::-1]],) * 2]:
        score = nmtx.score(lines, given)
        assert score.bleu == pytest.approx(sacrebleu.corpus_bleu(lines, sets).score)
        assert score.chrf == pytest.approx(sacrebleu.corpus_chrf(lines, sets).score)


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import nmtx\nprint('started')\nprint(nmtx.score(['a b c d'] * 30000, ['a b c d'] * 30000).chrf)")
    assert subprocess.run([sys.executable, script], capture_output=True).stdout.split() == [b"started", b"100.0"]


def test_progress_is_one_changing_line_in_a_notebook(tmp_path):
    manager, client = start_new_kernel()
    messages = []
    try:
        cell = f"import nmtx; nmtx.train({str(FILES[0])!r}, {str(FILES[1])!r}, steps=100, output={str(tmp_path)!r})"
        reply = client.execute_interactive(cell, output_hook=messages.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    streams = [message["content"] for message in messages if message["msg_type"] == "stream"]
    shown = "".join(stream["text"] for stream in streams)
    assert reply["content"]["status"] == "ok" and {stream["name"] for stream in streams} == {"stdout"}
    assert "%  epoch" in shown and "\r" in shown and "\x1b" not in shown and "Trained for 100 steps" in shown


def test_lists_in_place_of_files_are_pointed_to_pairs():
    with pytest.raises(TypeError, match=r"pairs=zip"):
        nmtx.train(["你好"], ["Hello"])
