import errno
import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
import yaml
from conftest import (
    EXAMPLES,
    NMTX,
    SMALL,
    TORCHRUN,
    Notes,
    assert_same,
    example,
    made_up_words,
    random_network,
    settings_for,
    weights,
    write,
)

from nmtx import NmtxError, Translator
from nmtx.data.prepare import prepare_folder
from nmtx.metrics import Scorer
from nmtx.store.export import export_model
from nmtx.store.model_folder import StoredModel
from nmtx.system.folders import locked_folder
from nmtx.text.tokens import FIRST_ORDINARY
from nmtx.training import checkpoint, loop
from nmtx.training.optimizer import Optimizer, orthogonalize
from nmtx.training.plan import Plan
from nmtx.training.run import train
from nmtx.training.run_folder import RunFolder
from nmtx.training.schedule import Progress, Quality, Schedule
from nmtx.training.settings import Settings, parse_duration
from nmtx.training.spelling import SpellingFeatures
from nmtx.training.step import stepper

FILES = EXAMPLES / "train.zh", EXAMPLES / "train.en"
SHORT = settings_for(*FILES, budget={"steps": 40}, recipe={"dropout": 0.1})


def at_step(monkeypatch, when, action):
    update = stepper.Stepper.update

    def wrapped(self, batches, step, rate):
        if step == when:
            monkeypatch.setattr(stepper.Stepper, "update", update)
            action(self)
        return update(self, batches, step, rate)

    monkeypatch.setattr(stepper.Stepper, "update", wrapped)


def plan_of(folder):
    return Plan(**yaml.safe_load((folder / "run.yaml").read_text(encoding="utf-8"))["plan"])


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(SHORT, folder)
    return folder


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    at_step(monkeypatch, 13, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(SHORT, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("task", ["cipher", "reversal"])
def test_it_learns(tmp_path, task):
    dice, words = random.Random(0), made_up_words(60, seed=1)
    cipher = dict(zip(words[:30], words[30:], strict=True))
    rows = list({tuple(dice.choices(words[:30], k=dice.randint(4, 8))): 0 for _ in range(3000)})
    source = [" ".join(row) for row in rows]
    target = [" ".join(map(cipher.get, row) if task == "cipher" else reversed(row)) for row in rows]
    files = write(tmp_path / "src", source[100:]), write(tmp_path / "tgt", target[100:])
    network = {**SMALL, "d_model": 64, "heads": 4, "encoder_layers": 2, "decoder_layers": 2}
    train(settings_for(*files, network=network, budget={"epochs": 10}), tmp_path / "model")
    assert Scorer([target[:100]]).bleu(Translator(tmp_path / "model").translate(source[:100])) > 90


def test_ten_pairs_train_with_a_vocabulary_that_they_cannot_fill(tmp_path):
    files = write(tmp_path / "a.zh", example("train.zh")[:10]), write(tmp_path / "a.en", example("train.en")[:10])
    train(settings_for(*files, subwords={"source": 30_000}, budget={"steps": 3}), tmp_path / "model")
    assert StoredModel(tmp_path / "model").description.network.source_vocabulary < 1000


def test_the_papers_preset_has_its_vocabulary_and_schedule(tmp_path):
    train(settings_for(*FILES, network={**SMALL, "preset": "base"}, budget={"steps": 2}), tmp_path)
    plan = plan_of(tmp_path)
    assert plan.network.shared_embeddings and plan.network.norm == "post" and plan.recipe.optimizer == "adam"
    assert "target_embedding.weight" not in weights(tmp_path)
    for step in (1, 4000, 100_000):
        rate = plan.recipe.adam_rate * Schedule(plan, 1, 0).rate(Progress(step=step - 1))
        assert rate == pytest.approx(32**-0.5 * min(step**-0.5, step * 4000**-1.5))


def test_adam_equals_torchs(unbroken):
    recipe = plan_of(unbroken).recipe.model_copy(update={"optimizer": "adam", "weight_decay": 0.1})
    ours, theirs = random_network(), random_network()
    optimizer = Optimizer(ours, recipe)
    reference = torch.optim.AdamW(theirs.parameters(), recipe.adam_rate, (0.9, 0.98), 1e-9, weight_decay=0.1)
    for step in (1, 2, 3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = mine.grad.copy_(torch.randn_like(mine) / 1000).clone()
        optimizer.step(step, 1.0, lambda jobs: [job() for job in jobs])
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-6, rtol=0)


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalize(torch.randn(3, 64, 16) * torch.logspace(0, -1, 16)))
    assert 0.6 < values.min() < values.max() < 1.3


def test_an_interrupted_run_is_usable_and_resumes_to_the_same_weights(interrupted, unbroken):
    assert Translator(interrupted).translate(["我喜欢猫。"])[0]
    train(SHORT, interrupted, reporter=(notes := Notes()))
    assert "Resuming at step 13" in notes.text
    assert_same(interrupted, unbroken)
    events = [json.loads(line)["event"] for line in (interrupted / "log.jsonl").read_text().splitlines()]
    assert events[0] == "start" and "resume" in events and events[-1] == "finish"


def test_a_stopped_command_resumes_even_with_overwrite(interrupted):
    train(SHORT, interrupted, overwrite=True, reporter=(notes := Notes()))
    assert "Resuming at step 13" in notes.text


def test_resuming_with_no_time_left_keeps_what_was_learned(tmp_path, monkeypatch):
    settings = settings_for(*FILES, budget={"time": "1h"})
    at_step(monkeypatch, 13, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path)
    learned = weights(tmp_path)
    train(settings, tmp_path, started=time.monotonic() - 3600)
    torch.testing.assert_close(weights(tmp_path), learned, atol=0, rtol=0)


def test_the_best_weights_cannot_slide_downhill():
    history = [Quality(step=1, loss=2.0, bleu=30), Quality(step=2, loss=1.99, bleu=27)]
    assert not Quality(step=3, loss=2.4, bleu=27.1).may_replace(history)
    assert Quality(step=3, loss=2.1, bleu=29.8).may_replace(history)


def test_a_full_disk_loses_nothing(interrupted, unbroken, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    at_step(monkeypatch, 15, lambda _: monkeypatch.setattr("os.fsync", full))
    with pytest.raises(OSError, match="No space"):
        train(SHORT, interrupted)
    monkeypatch.undo()
    train(SHORT, interrupted)
    assert_same(interrupted, unbroken)


@pytest.mark.parametrize("moment", ["run.yaml", "checkpoint.safetensors"])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, unbroken, moment):
    folder = tmp_path / "model"
    command = [*NMTX, "train", "--config", write(tmp_path / "c.yaml", [SHORT.to_yaml()]), "-o", folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (folder / moment).exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    train(SHORT, folder)
    assert_same(folder, unbroken)
    assert {path.name for path in folder.iterdir()} == {path.name for path in unbroken.iterdir()}


def test_checkpoints_come_by_the_clock(tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "save", lambda path, state, progress: saved.append(progress.step))
    train(settings_for(*FILES, budget={"steps": 5}), tmp_path)
    assert saved == [1, 2, 3, 4]


def test_changed_settings_or_data_are_named(interrupted, tmp_path):
    with pytest.raises(NmtxError, match=r"unfinished run .* seed 1"):
        train(SHORT.model_copy(update={"seed": 2}), interrupted)
    other = settings_for(FILES[0], write(tmp_path / "b.en", ["Changed.", *example("train.en")[1:]]))
    with pytest.raises(NmtxError, match="other data"):
        train(SHORT.model_copy(update={"corpora": other.corpora}), interrupted)


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-4] + b"\1\2\3\4"])
def test_a_damaged_checkpoint_is_named(interrupted, damage):
    path = interrupted / "checkpoint.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(NmtxError, match=r"checkpoint\.safetensors is damaged"):
        train(SHORT, interrupted)


def test_a_second_run_on_the_folder_is_refused(tmp_path):
    with locked_folder(tmp_path), pytest.raises(NmtxError, match="already writing"):
        train(SHORT, tmp_path)


def test_a_finished_model_is_replaced_only_when_told_and_only_by_good_input(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    mine, other = write(folder / "notes.txt", ["mine"]), settings_for(*FILES, budget={"steps": 2})
    train(SHORT, folder, reporter=(notes := Notes()))
    assert "a larger budget" in notes.text
    with pytest.raises(NmtxError, match="--overwrite"):
        train(other, folder)
    with pytest.raises(NmtxError, match="lines"):
        train(settings_for(FILES[0], EXAMPLES / "test.en"), folder, overwrite=True)
    assert_same(folder, unbroken)
    train(other, folder, overwrite=True)
    assert plan_of(folder).budget.steps == 2 and mine.exists()


def test_someone_elses_files_are_never_replaced(tmp_path):
    write(tmp_path / "config.yaml", ["mine: true"])
    with pytest.raises(NmtxError, match="did not write it"):
        train(SHORT, tmp_path, overwrite=True)


def test_the_saved_settings_reproduce_the_run(unbroken, tmp_path):
    train(Settings.gather(unbroken / "settings.yaml", {}), tmp_path)
    assert_same(tmp_path, unbroken)


def test_the_saved_settings_reproduce_a_timed_run(tmp_path):
    train(settings_for(*FILES, budget={"time": "6s"}), tmp_path / "timed")
    train(Settings.gather(tmp_path / "timed" / "settings.yaml", {}), tmp_path / "again")
    assert_same(tmp_path / "timed", tmp_path / "again")


def test_a_larger_budget_trains_on_and_resumes(unbroken, tmp_path, monkeypatch):
    longer = settings_for(*FILES, budget={"steps": 120}, recipe={"dropout": 0.1})
    whole, broken = (shutil.copytree(unbroken, tmp_path / name) for name in ("whole", "broken"))
    train(longer, whole, reporter=(notes := Notes()))
    first, second = (entry for entry in RunFolder(whole).read_log() if entry["event"] == "finish")
    assert "Training on from step 40" in notes.text and second["step"] == 120 and second["bleu"] > first["bleu"]
    at_step(monkeypatch, 70, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(longer, broken)
    train(longer, broken)
    assert_same(whole, broken)


def test_training_on_never_leaves_a_worse_model(unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    at_step(monkeypatch, 41, lambda stepper: stepper.optimizer.weights.normal_())
    train(settings_for(*FILES, budget={"steps": 45}, recipe={"dropout": 0.1}), folder)
    assert_same(folder, unbroken)


def test_a_time_that_would_allow_no_more_epochs_is_refused(unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    monkeypatch.setattr("nmtx.training.plan._useful_epochs", lambda *_: 0.01)
    with pytest.raises(NmtxError, match="give `--epochs` above"):
        train(settings_for(*FILES, budget={"time": "2h"}, recipe={"dropout": 0.1}), folder)
    assert_same(folder, unbroken)


def test_training_leaves_torch_as_it_found_it(tmp_path):
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    train(settings_for(*FILES, budget={"steps": 1}), tmp_path, reporter=(notes := Notes()))
    assert torch.get_num_threads() == threads and torch.equal(torch.get_rng_state(), state)
    assert re.search(r"; (\d+) validation pairs", notes.text)[1] == re.search(r"on the (\d+) validation", notes.text)[1]


def test_pieces_that_are_spelt_alike_share_updates():
    pieces = ["<special>"] * FIRST_ORDINARY + ["图书馆", "图书", "▁Answer", "▁answered", "猫", "12"]
    features = SpellingFeatures(pieces, torch.device("cpu"))
    shared = features.to_pieces(features.to_features(torch.eye(len(pieces))))[FIRST_ORDINARY:, FIRST_ORDINARY:]
    assert torch.equal(shared > 0, torch.block_diag(torch.ones(2, 2), torch.ones(2, 2), torch.zeros(2, 2)).bool())


def test_a_prepared_corpus_trains_as_its_text_does(unbroken, tmp_path):
    prepare_folder(SHORT, tmp_path / "corpus", overwrite=False)
    train(SHORT.model_copy(update={"corpora": (), "prepared": tmp_path / "corpus"}), tmp_path / "model")
    assert_same(tmp_path / "model", unbroken)


def test_a_non_finite_gradient_is_skipped(tmp_path, monkeypatch):
    at_step(monkeypatch, 5, lambda self: self.optimizer.gradients[:9].fill_(torch.nan))
    train(SHORT, tmp_path)
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path).values())


def test_non_finite_weights_never_reach_the_model(interrupted, monkeypatch):
    at_step(monkeypatch, 15, lambda self: self.optimizer.weights.fill_(torch.nan))
    with pytest.raises(NmtxError, match="no longer finite"):
        train(SHORT, interrupted)
    assert all(tensor.isfinite().all() for tensor in weights(interrupted).values())


def test_running_out_of_memory_splits_the_batch_and_keeps_the_update(tmp_path, monkeypatch):
    settings = settings_for(*FILES, budget={"steps": 2}, recipe={"batch_tokens": 512})
    train(settings, tmp_path / "whole")
    forward = stepper.Objective.forward

    def cramped(self, source, target):
        if len(source) > 10:
            raise torch.OutOfMemoryError
        return forward(self, source, target)

    monkeypatch.setattr(stepper.Objective, "forward", cramped)
    train(settings, tmp_path / "split")
    assert_same(tmp_path / "split", tmp_path / "whole", 1e-4)


def test_a_stall_cools_down_and_ends_the_run(unbroken):
    plan = plan_of(unbroken)
    plan = plan.model_copy(update={"stops_early": True, "budget": plan.budget.model_copy(update={"steps": 10_000})})
    schedule, progress = Schedule(plan, 1, 0), Progress()
    for progress.step, loss in zip(range(100, 700, 100), [3, 2, 2, 2.1, 2, 2.2], strict=True):
        assert progress.stalled_at is None
        schedule.record(progress, Quality(step=progress.step, loss=loss, bleu=10))
    progress.step = 660
    assert schedule.rate(progress) == pytest.approx(0.5) and not schedule.is_over(progress)
    progress.step = 720
    assert schedule.is_over(progress)


def test_a_time_budget_keeps_its_closing_seconds(unbroken):
    plan = Plan(**plan_of(unbroken).model_dump() | {"budget": {"time": "100s"}})
    schedule = Schedule(plan, 1, closing_seconds=10)
    assert schedule.fraction(Progress(step=1000, setup_seconds=10, seconds=50)) == pytest.approx(0.5, abs=0.001)
    assert schedule.is_over(Progress(step=2000, setup_seconds=10, seconds=90))


def test_fine_tuning_adapts_and_reports_before_and_after(model, tmp_path):
    english = [line.replace("like", "want") for line in example("train.en")[:500]]
    files = write(tmp_path / "a.zh", example("train.zh")[:500]), write(tmp_path / "a.en", english)
    settings = settings_for(*files, start_from=model, network={}, budget={"epochs": 8})
    train(settings, tmp_path / "tuned", reporter=(notes := Notes()))
    assert " before, " in notes.text
    assert Translator(tmp_path / "tuned").translate(["她喜欢猫。"]) == ["She wants cats."]
    with pytest.raises(NmtxError, match="seem to be en-zh"):
        train(settings_for(*files[::-1], start_from=model, network={}), tmp_path / "wrong")
    with pytest.raises(NmtxError, match="both the model to start from"):
        train(settings, model, overwrite=True)


@pytest.mark.parametrize("resumed", [False, True])
def test_two_processes_make_the_same_updates_as_one(request, tmp_path, unbroken, resumed):
    folder = request.getfixturevalue("interrupted") if resumed else tmp_path / "model"
    command = ["-m", "nmtx", "train", "--config", write(tmp_path / "c.yaml", [SHORT.to_yaml()]), "-o", folder]
    done = subprocess.run([*TORCHRUN, *command, "--device", "cpu"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Trained for 40 steps") == (folder / "log.jsonl").read_text().count('"finish"') == 1
    assert ("Resuming at step 13" in done.stderr) == resumed
    assert_same(folder, unbroken, 1e-3)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("10m", 600), ("1.5h", 5400), ("1h30m", 5400), ("2 min", 120)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("recipe: {dropuot: 0.1}", "unknown key `recipe.dropuot` .did you mean `recipe.dropout`"),
        ("epochs: 3", "did you mean `budget.epochs`"),
        ("budget: {time: 10}", "with a unit"),
        ("network: {d_model: 1000000}", "less than or equal to 4096"),
        ("seed: 1\nseed: 2", "line 2: .*repeated"),
        ("seed: [1", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
)
def test_bad_configurations_are_refused(tmp_path, content, message):
    with pytest.raises(NmtxError, match=message):
        Settings.gather(write(tmp_path / "c.yaml", [content]), {})


def test_every_key_in_the_example_configuration_is_real(tmp_path):
    body = (EXAMPLES / "config.yaml").read_text(encoding="utf-8").split("\n\n", 1)[1].splitlines()
    uncommented = [line.replace("# ", "", 1) if line.lstrip().startswith("#") else line for line in body]
    settings = Settings.gather(write(tmp_path / "c.yaml", uncommented), {})
    assert settings.model_fields_set == set(Settings.model_fields)
    for section in (settings.network, settings.recipe, settings.budget):
        assert section.model_fields_set == set(type(section).model_fields)


def test_with_overwrite_the_old_model_stands_until_a_new_one_is_saved(unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    other, expected = settings_for(*FILES[::-1], budget={"steps": 4}), Translator(folder).translate(["她喜欢猫。"])
    at_step(monkeypatch, 1, lambda _: sys.exit("killed"))
    with pytest.raises(SystemExit):
        train(other, folder, overwrite=True)
    assert Translator(folder).translate(["她喜欢猫。"]) == expected

    def killed_after_one_file(folder):
        (folder / ".nmtx-incoming" / "source.spm").replace(folder / "source.spm")
        sys.exit("killed")

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("nmtx.system.folders._move_incoming", killed_after_one_file)
        train(other, folder, overwrite=True)
    assert Translator(folder).languages == ("en", "zh")
    train(other, folder, overwrite=True)
    assert {path.name for path in folder.iterdir()} == {path.name for path in unbroken.iterdir()}


def test_overwrite_leaves_a_corpus_that_the_user_keeps_in_the_folder(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    prepare_folder(SHORT, folder / "corpus", overwrite=False)
    before = {path: path.read_bytes() for path in (folder / "corpus").iterdir()}
    train(settings_for(*FILES, budget={"steps": 2}), folder, overwrite=True)
    train(Settings(prepared=folder / "corpus", network=SMALL, budget={"steps": 3}), folder, overwrite=True)
    assert {path: path.read_bytes() for path in (folder / "corpus").iterdir()} == before


def test_overwrite_leaves_the_users_report_beside_a_shared_model(unbroken, tmp_path):
    export_model(StoredModel(unbroken), tmp_path)
    write(tmp_path / "report.txt", ["mine"])
    with pytest.raises(NmtxError, match=r"report\.txt exists"):
        train(SHORT, tmp_path, overwrite=True)


def test_the_initial_weights_give_a_head_start(tmp_path, monkeypatch):
    def loss(name):
        train(settings_for(*FILES, budget={"steps": 10}), tmp_path / name)
        return [each for each in RunFolder(tmp_path / name).read_log() if each["event"] == "valid"][-1]["loss"]

    informed = loss("informed")
    monkeypatch.setattr("nmtx.training.fit.initialize", lambda *_: None)
    assert informed < loss("random") - 0.3
