import json
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
from conftest import EXAMPLES, NMTX, nmtx, write

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals or a terminal")


def test_the_main_job_with_default_folders_in_a_c_locale(tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}}
    trained = nmtx("train", EXAMPLES / "train.zh", EXAMPLES / "train.en", "--epochs", "4", **options)
    assert trained.returncode == 0 and trained.stdout == "" and "Languages zh-en" in trained.stderr
    assert all(part in trained.stderr for part in ("Validation BLEU", "o validation", "  reference  "))
    curve = ElementTree.parse(tmp_path / "nmtx-model" / "learning-curve.svg")
    log = (tmp_path / "nmtx-model" / "log.jsonl").read_text()
    assert len(curve.findall(".//{*}circle")) == 2 * log.count('"valid"') > 0
    translated = nmtx("translate", text=(EXAMPLES / "test.zh").read_bytes(), **options)
    assert translated.stderr == ""  # Training left the model ready.
    scored = nmtx("score", "--ref", EXAMPLES / "test.en", "--json", text=translated.stdout, **options)
    assert json.loads(scored.stdout)[0]["bleu"] > 50
    assert nmtx("translate", "--text", "……", **options).stdout == "……\n"


@pytest.mark.parametrize("command", ["--help", "score", "prep", "translate"])
def test_torch_is_not_imported(model, tmp_path, command):
    zh, en = EXAMPLES / "test.zh", EXAMPLES / "test.en"
    rest = {"score": [en, "--ref", en], "prep": [zh, en, "-o", tmp_path], "translate": [zh, "-m", model]}
    arguments = [sys.executable, "-X", "importtime", "-m", "nmtx", command, *rest.get(command, [])]
    done = subprocess.run(arguments, capture_output=True, check=True)
    assert b" typer" in done.stderr
    assert b" torch" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "missing.zh", EXAMPLES / "train.en"], 1, "missing.zh does not exist"),
        (["train", EXAMPLES / "train.zh"], 1, "no tab"),
        (["train", EXAMPLES], 1, "not a prepared corpus"),
        (["train", "a", "b", "--config", "none.yaml"], 1, "none.yaml"),
        (["train", "a", "b", "--time", "10"], 2, "with a unit"),
        (["train"], 2, "give the source and target"),
        (["translate", "--text", "Good day"], 1, "translates Chinese"),
        (["translate", "-m", "gone"], 1, "gone does not exist"),
        (["translate", "--beam", "100000"], 2, "--beam"),
        (["score", "--ref", EXAMPLES / "test.en"], 1, "has 0 lines"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(tmp_path, arguments, status, message):
    done = nmtx(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_reverse_swaps_validation_too(tmp_path):
    valid = EXAMPLES / "test.zh", EXAMPLES / "test.en"
    done = nmtx("prep", EXAMPLES / "train.zh", EXAMPLES / "train.en", "--valid", *valid, "--reverse", "-o", tmp_path)
    assert "Languages en-zh" in done.stderr
    assert (tmp_path / "valid.txt").read_bytes().splitlines()[0].isascii()


def test_input_in_the_wrong_language_is_pointed_out(model):
    assert "does not look like zh" in nmtx("translate", "-m", model, "--text", "She likes green tea.").stderr


def test_json_has_source_translation_score_and_n_best(model):
    done = nmtx("translate", "-m", model, "--json", "--n-best", "2", text="她喜欢猫。\u2028\n\n")
    first, blank = map(json.loads, done.stdout.splitlines())
    assert first["translation"] == "She likes cats." == first["n_best"][0]["translation"]
    assert first["n_best"][1]["score"] < first["score"] < 0
    assert blank["source"] == blank["translation"] == ""


def test_a_program_that_writes_a_line_and_waits_gets_its_answer(model):
    with subprocess.Popen([*NMTX, "translate", "-m", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line, expected in [("\n", b"\n"), ("她喜欢猫。\n", b"She likes cats.\n")]:
            process.stdin.write(line.encode())
            process.stdin.flush()
            assert process.stdout.readline() == expected


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    command = [*NMTX, "translate", write(tmp_path / "big", ["12345"] * 200_000), "-m", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_input_and_an_earlier_output_survive(model, tmp_path):
    source, output = write(tmp_path / "in.zh", ["12345"] * 60_000), write(tmp_path / "out.en", ["earlier"])
    source.write_bytes(content := source.read_bytes() + b"\xff\n")
    assert "both an input and the output" in nmtx("translate", source, "-m", model, "-o", source).stderr
    assert "line 60001" in nmtx("translate", source, "-m", model, "-o", output).stderr
    assert (source.read_bytes(), output.read_text()) == (content, "earlier\n")
    assert len(list(tmp_path.iterdir())) == 2


@POSIX
def test_sigterm_saves_and_leaves_a_usable_model(tmp_path):
    command = [*NMTX, "train", EXAMPLES / "train.zh", EXAMPLES / "train.en", "--steps", "9999", "--preset", "tiny"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        log = tmp_path / "nmtx-model" / "log.jsonl"
        while process.poll() is None and not (log.exists() and '"train"' in log.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    done = nmtx("translate", text="她喜欢猫。\n", cwd=tmp_path)
    assert done.stdout.strip() and "First use" in done.stderr


@POSIX
def test_score_says_that_it_waits_on_a_terminal():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\x04")
    done = subprocess.run([*NMTX, "score", "--ref", EXAMPLES / "test.en"], stdin=terminal, capture_output=True)
    assert b"Waiting for translations" in done.stderr
