"""What `-o` may and may not do to the file that it names."""

import gzip
import lzma
import os
import shutil
import subprocess
import time

import pytest
from conftest import NMTX, nmtx, write

from nmtx.system.files import PARTIAL, remove_abandoned_files, replacing
from nmtx.system.terminal import wrapped

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs descriptors, links or owners")
LINE, TRANSLATION = "她喜欢猫。", "She likes cats.\n"


def translate(model, output, **options):
    return nmtx("translate", "-m", model, "--text", LINE, "-o", output, **options)


@pytest.mark.parametrize("name", ["model.safetensors", "config.yaml", "run.yaml"])
def test_no_file_of_any_model_is_replaced(model, tmp_path, name):
    path = shutil.copytree(model, tmp_path / "other") / name
    assert "is part of a model" in translate(model, path).stderr
    assert path.read_bytes() == (model / name).read_bytes()


def test_plain_lines_never_replace_a_document(model, tmp_path):
    path = write(tmp_path / "keep.po", ['msgid "a"', 'msgstr "b"'])
    for done in (translate(model, path), nmtx("explain", LINE, "-m", model, "--html", path)):
        assert "is named as a po file" in done.stderr and "msgstr" in path.read_text()


@POSIX
@pytest.mark.parametrize("descriptor", [1, 2, 3])
def test_a_descriptor_is_appended_to(model, tmp_path, descriptor):
    log = write(tmp_path / "log", ["earlier"])
    command = [*NMTX, "translate", "-m", model, "--text", LINE, "-o", f"/dev/fd/{descriptor}"]
    subprocess.run(["sh", "-c", f'"$@" {descriptor}>>log', "sh", *command], cwd=tmp_path, check=True)
    assert log.read_text() == "earlier\n" + TRANSLATION


def test_a_read_only_file_is_refused(model, tmp_path):
    (path := write(tmp_path / "out", ["earlier"])).chmod(0o444)
    assert "read-only" in translate(model, path).stderr and path.read_text() == "earlier\n"


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="needs root")
def test_a_replaced_file_keeps_its_owner_and_mode(tmp_path):
    os.chown(path := write(tmp_path / "out", ["earlier"]), 1234, 4321)
    path.chmod(0o640)
    with replacing(path) as file:
        file.write(b"new")
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 4321, 0o640)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma)])
def test_a_compressed_name_gets_compressed_text(model, tmp_path, suffix, module):
    translate(model, path := tmp_path / f"out.en.{suffix}")
    assert module.decompress(path.read_bytes()).decode() == TRANSLATION and b"nmtx" not in path.read_bytes()


@POSIX
@pytest.mark.parametrize(
    ("name", "message"), [("new/", "names a folder"), ("new/out", "does not exist"), ("loop", "symbolic links")]
)
def test_a_name_that_cannot_be_a_file_gets_a_message(model, tmp_path, name, message):
    (tmp_path / "loop").symlink_to("loop")
    done = translate(model, name, cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and len(list(tmp_path.iterdir())) == 1


def test_the_next_run_clears_what_a_killed_one_left_but_not_a_live_ones_file(model, tmp_path):
    with subprocess.Popen([*NMTX, "translate", "-m", model, "-o", tmp_path / "out"], stdin=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.glob(f"{PARTIAL}*")):
            time.sleep(0.01)
        process.kill()
    with replacing(tmp_path / "live") as file:
        translate(model, tmp_path / "out")
        remove_abandoned_files(tmp_path)
        file.write(b"whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["live", "out"]


def test_messages_wrap_at_spaces_and_keep_commands_whole():
    text = "fix: 模型模型 is in some/long-path, so run `nmtx translate -m a`.\n  short"
    assert wrapped(text, 20).split("\n") == [
        "fix: 模型模型 is in",
        "  some/long-path, so",
        "  run",
        "  `nmtx translate -m a`.",
        "  short",
    ]
