"""Hardware and systems that the tests do not run on, by mocks."""

import pytest
import torch

from nmtx import NmtxError, Translator
from nmtx.model.devices import choose_device
from nmtx.system import workers
from nmtx.training.hardware import claim_hardware
from nmtx.translate import engine_choice


def test_a_card_that_torch_has_no_kernels_for_is_passed_over_with_the_reason(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device("auto").type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(NmtxError, match="no kernel image"):
        choose_device("cuda")


def test_the_amount_of_text_decides_on_a_gpu_and_not_the_number_of_lines(model, monkeypatch):
    asked = []
    monkeypatch.setattr(engine_choice, "_WORK_WORTH_A_GPU", 1)
    monkeypatch.setattr(engine_choice, "has_cuda_gpu", lambda: asked.append(True))
    translator = Translator(model)
    translator.translate(["她喜欢猫。"] * 70)
    assert not asked
    translator.translate(["她喜欢猫。" * 300])
    assert asked


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 128)
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda count, *_, **__: count)
    assert workers.processes(500) == 128
    monkeypatch.setattr(workers, "sys", type("Windows", (), {"platform": "win32"}))
    assert workers.processes(500) == 61


def test_torchrun_uses_gloo_where_there_is_no_nccl(monkeypatch):
    backends = []
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("nmtx.training.hardware.choose_device", lambda *_: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.distributed, "init_process_group", backends.append)
    for name in ("is_nccl_available", "new_group", "destroy_process_group"):
        monkeypatch.setattr(torch.distributed, name, lambda **_: False)
    with claim_hardware("cuda"):
        assert backends == ["gloo"]
