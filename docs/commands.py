"""Prints commands.md from the real `--help`. A test fails when the page is stale.

python docs/commands.py > docs/commands.md
"""

from typer.main import get_command
from typer.testing import CliRunner

from nmtx.cli import app


def page() -> str:
    parts = [
        "# Commands\n\nThis page is the output of `--help`. `python docs/commands.py > docs/commands.md` rebuilds it.\n"
    ]
    for words in [[], *([name] for name in get_command(app).commands)]:
        text = CliRunner().invoke(app, [*words, "--help"], prog_name="nmtx", terminal_width=100).output
        parts.append(f"## {' '.join(['nmtx', *words])}\n\n```text\n{text}```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
