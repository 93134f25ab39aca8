import pytest
from conftest import nmtx, write


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site/guide/.git").mkdir(parents=True)
    files = {
        "index.md": "[她喜欢猫。](guide/a.md#他喜欢狗)",
        "guide/a.md": "# 他喜欢狗。",
        "guide/b.txt": "她喜欢猫。",
        "guide/cat.png": "她喜欢猫。",
        "guide/map.xml": "<urls/>",
        "guide/.git/config": "",
        "../secret.txt": "她喜欢猫。",
    }
    for name, text in files.items():
        write(tmp_path / "site" / name, [text])
    (tmp_path / "site/link.txt").symlink_to(tmp_path / "secret.txt")
    return tmp_path / "site"


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8").strip() for path in files}


def test_a_folder_keeps_its_shape_and_a_bad_file_stops_nothing(model, site):
    write(site / "bad.json", ["{"])
    done = nmtx("translate", site, "-m", model, "-o", site / "en")
    assert done.returncode == 1 and "bad.json, line 2" in done.stderr and "Translated 3 files; copied 2" in done.stderr
    assert contents(site / "en") == {
        "index.md": "[She likes cats.](guide/a.md#他喜欢狗)",
        "guide/a.md": '# <a id="他喜欢狗"></a>He likes dogs.',
        "guide/b.txt": "She likes cats.",
        "guide/cat.png": "她喜欢猫。",
        "guide/map.xml": "<urls/>",
    }
    (site / "bad.json").unlink()
    write(site / "en/guide/b.txt", ["Corrected."])
    for options, expected in [((), "Corrected."), (("--overwrite",), "She likes cats.")]:
        assert nmtx("translate", site, "-m", model, "-o", site / "en", *options).returncode == 0
        assert contents(site / "en")["guide/b.txt"] == expected and len(contents(site / "en")) == 5


def test_named_files_are_translated_or_refused(model, site, tmp_path):
    done = nmtx("translate", site / "index.md", site / "guide/cat.png", "-m", model, "-o", tmp_path / "out")
    assert done.returncode == 1 and "an image" in done.stderr and list(contents(tmp_path / "out")) == ["index.md"]
    before = contents(site)
    assert "both the input's folder" in nmtx("translate", site, "-m", model, "-o", site, "--overwrite").stderr
    assert nmtx("translate", site, "-m", model).returncode == 2 and contents(site) == before


def test_a_format_can_be_named(model, tmp_path):
    assert nmtx("translate", "-m", model, "--format", "json", text='["她喜欢猫。"]').stdout == '["She likes cats."]'
    path = write(tmp_path / "a.yaml", ["她喜欢猫。"])
    assert "--format text" in nmtx("translate", path, "-m", model).stderr
    assert nmtx("translate", path, "-m", model, "--format", "text").stdout == "She likes cats.\n"
    assert [nmtx("translate", "-m", model, *each).returncode for each in (["--format=x"], ["--bilingual"])] == [2, 2]
