"""Training on pairs that a model made: `--mono` and `--teacher`."""

import shutil
import signal
import subprocess
from itertools import count
from types import SimpleNamespace

import pytest
from conftest import EXAMPLES, SMALL, TORCHRUN, Notes, assert_same, example, settings_for, write

from nmtx import NmtxError, Translator
from nmtx.data.chunks import Chunk
from nmtx.data.clean import BACK_TRANSLATION_TAG, Cleaner, Fate
from nmtx.data.corpus import Corpus
from nmtx.store.lookup import open_model
from nmtx.training import synthetic
from nmtx.training.run import train
from nmtx.training.run_folder import RunFolder
from nmtx.training.settings import Budget
from nmtx.training.step.stepper import Stepper
from nmtx.training.validation import Validator


@pytest.fixture(scope="module")
def with_mono(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mono")
    chinese, english = example("train.zh"), example("train.en")
    files = write(folder / "a.zh", chinese[:300]), write(folder / "a.en", english[:300])
    valid = {"source": write(folder / "v.zh", chinese[300:320]), "target": write(folder / "v.en", english[300:320])}
    mono = write(folder / "mono.en", english[300:600])
    return settings_for(*files, valid=valid, mono=mono, budget={"steps": 60})


@pytest.fixture(scope="module")
def unbroken(with_mono, tmp_path_factory):
    train(with_mono, folder := tmp_path_factory.mktemp("unbroken"))
    return folder


def fail_at_call(monkeypatch, owner, name, number):
    function, calls = getattr(owner, name), []

    def wrapped(*arguments):
        calls.append(arguments)
        if len(calls) == number:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(owner, name, wrapped)


def test_monolingual_text_enters_training_but_validation_never_does(with_mono, tmp_path, monkeypatch):
    fail_at_call(monkeypatch, Stepper, "update", 20)
    with pytest.raises(KeyboardInterrupt):
        train(with_mono, tmp_path, reporter=(notes := Notes()))
    assert all(f"Stage {number} of 3" in notes.text for number in (1, 2, 3))
    corpus = Corpus(RunFolder(tmp_path).corpus)
    targets = set(corpus.vocabularies.target.decode([corpus.target[n] for n in range(len(corpus.target))]))
    english = example("train.en")
    assert targets & set(english[320:600]) - set(english[:300])
    assert not targets & set(english[300:320])


@pytest.mark.parametrize("stop", [(Stepper, "update", 5), (synthetic, "_back_translated", 2), (Stepper, "update", 40)])
def test_a_run_that_dies_in_any_stage_resumes_to_the_same_weights(with_mono, unbroken, tmp_path, monkeypatch, stop):
    fail_at_call(monkeypatch, *stop)
    with pytest.raises(KeyboardInterrupt):
        train(with_mono, tmp_path / "model")
    train(with_mono, tmp_path / "model")
    assert_same(tmp_path / "model", unbroken)


def test_early_stages_count_as_a_run_and_belong_to_their_budget(with_mono, unbroken, tmp_path, monkeypatch):
    shorter = with_mono.model_copy(update={"budget": Budget(steps=8)})
    fail_at_call(monkeypatch, synthetic, "_back_translated", 1)
    with pytest.raises(KeyboardInterrupt):
        train(shorter, tmp_path)
    for other in (with_mono, shorter.model_copy(update={"mono": None})):
        with pytest.raises(NmtxError, match="unfinished run with different settings"):
            train(other, tmp_path)
    train(shorter, tmp_path)
    train(with_mono, tmp_path, overwrite=True)
    assert_same(tmp_path, unbroken)


def test_training_on_keeps_the_translations(with_mono, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    train(with_mono.model_copy(update={"budget": Budget(steps=80)}), folder, reporter=(notes := Notes()))
    assert "Stage 1" not in notes.text and "Stage 2" not in notes.text and "Training on from step 60" in notes.text


def test_overwriting_a_finished_run_repeats_every_stage(with_mono, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    train(with_mono, folder, overwrite=True, reporter=(notes := Notes()))
    assert "Stage 1" in notes.text and "--from starter" in notes.text
    assert_same(folder, unbroken)


def test_a_signal_in_the_first_stages_last_validation_stops_the_command(with_mono, tmp_path, monkeypatch):
    measure = Validator.measure

    def interrupted(validator, model, step):
        if step == 2:
            signal.raise_signal(signal.SIGINT)
        return measure(validator, model, step)

    monkeypatch.setattr(Validator, "measure", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(
            with_mono.model_copy(update={"budget": Budget(steps=8), "valid": None}),
            tmp_path,
            reporter=(notes := Notes()),
        )
    assert "Stopped after this stage" in notes.text and "Stage 2" not in notes.text


def test_cleaning_sees_through_the_tag(tmp_path):
    description, tag = open_model("starter").description, BACK_TRANSLATION_TAG
    (chunk := Chunk(tmp_path / "0")).write([("你好。", "Hello."), (f"{tag} 你好。", "Hi."), (f"{tag} a.org", "a.org")])
    facts = Cleaner(description.family, description.languages).clean(chunk)
    assert facts["hash"][0, 0] == facts["hash"][1, 0] and facts["fate"][2] == Fate.COPIED


def test_a_slow_teacher_keeps_to_its_share_of_the_time(model, tmp_path, monkeypatch):
    clock = count(0, 500)  # Each block seems to take that many seconds.
    monkeypatch.setattr(synthetic, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    settings = settings_for(EXAMPLES / "train.zh", teacher=model, budget={"time": "1h", "steps": 1})
    train(settings, tmp_path, reporter=(notes := Notes()), started=0)
    assert (
        "allows for translating 250 of" in notes.text and RunFolder(tmp_path).read_stages().translating_seconds == 1000
    )


def test_a_student_of_pairs_and_a_teacher_resumes_to_the_same_weights(model, tmp_path, monkeypatch):
    settings = settings_for(EXAMPLES / "train.zh", EXAMPLES / "train.en", teacher=model, budget={"steps": 10})
    train(settings, tmp_path / "unbroken", reporter=(notes := Notes()))
    assert "student, greedy" in notes.text and "teacher's own" not in notes.text
    fail_at_call(monkeypatch, synthetic, "_taught_pairs", 3)
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path / "model")
    train(settings, tmp_path / "model")
    assert_same(tmp_path / "model", tmp_path / "unbroken")


@pytest.mark.parametrize("stages", [2, 3])
def test_the_stages_work_under_torchrun(with_mono, model, tmp_path, stages):
    settings = with_mono if stages == 3 else with_mono.model_copy(update={"mono": None, "teacher": str(model)})
    command = ["-m", "nmtx", "train", "--config", write(tmp_path / "c.yaml", [settings.to_yaml()])]
    done = subprocess.run([*TORCHRUN, *command, "-o", tmp_path / "m"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(f"Stage {stages} of") == done.stderr.count("Trained for 60 steps") == 1


def test_monolingual_text_in_the_source_language_is_refused(with_mono, tmp_path):
    with pytest.raises(NmtxError, match="seems to be in the source language"):
        train(with_mono.model_copy(update={"mono": EXAMPLES / "test.zh"}), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_student_learns_from_source_text_alone(model, tmp_path):
    network = {**SMALL, "d_model": 64, "d_ff": 128}
    settings = settings_for(EXAMPLES / "train.zh", teacher=model, network=network, budget={"epochs": 16})
    train(settings, tmp_path, reporter=(notes := Notes()))
    assert "teacher, beam 4" in notes.text and "student, greedy" in notes.text and "teacher's own" in notes.text
    student, lines = Translator(tmp_path), example("test.zh")
    same = sum(a == b for a, b in zip(student.translate(lines), Translator(model).translate(lines), strict=True))
    assert student.languages == ("zh", "en") and same > len(lines) / 2


def test_a_teacher_of_the_other_direction_is_refused(model, tmp_path):
    with pytest.raises(NmtxError, match="not in that direction"):
        train(settings_for(EXAMPLES / "train.en", EXAMPLES / "train.zh", teacher=model), tmp_path)
    swapped = {"source": EXAMPLES / "test.en", "target": EXAMPLES / "test.zh"}
    for wrong in ({"valid": swapped}, {"languages": "zh-de"}):
        with pytest.raises(NmtxError, match="not in that direction"):
            train(settings_for(EXAMPLES / "train.zh", teacher=model, **wrong), tmp_path)


def test_text_in_the_teachers_target_language_is_refused_in_one_script_too(tmp_path):
    english = example("train.en")
    files = write(tmp_path / "a.de", [line[::-1] for line in english]), write(tmp_path / "a.en", english)
    train(settings_for(*files, budget={"steps": 1}), teacher := tmp_path / "teacher")
    with pytest.raises(NmtxError, match="not in that direction"):
        train(settings_for(write(tmp_path / "text", english), teacher=teacher), tmp_path / "student")


def test_a_forgotten_mono_is_named_and_the_budget_is_not_blamed(with_mono, unbroken):
    with pytest.raises(NmtxError, match=r"it was begun with `--mono` or `--teacher`\.\s"):
        train(with_mono.model_copy(update={"mono": None, "budget": Budget(steps=90)}), unbroken)
