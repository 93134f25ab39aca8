import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("examples/*.md"),
    *ROOT.glob("src/**/*.md"),
]


def blocks(path, language):
    return re.findall(f"```{language}\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == runpy.run_path(ROOT / "docs/commands.py")[
        "page"
    ]()


def test_both_readmes_give_the_same_commands():
    english, chinese = (
        re.sub(" +#.*", "", "".join(blocks(ROOT / name, "sh"))) for name in ("README.md", "README.zh.md")
    )
    assert english == chinese


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", re.sub("`[^`]*`", "", page.read_text(encoding="utf-8")))
    assert [link for link in links if not link.startswith("https:") and not (page.parent / link).exists()] == []


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert "Longjing tea" in capsys.readouterr().out
