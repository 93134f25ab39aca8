import shutil
from typing import Annotated

import typer

from nmtx.cli.common import Model, To, split_argument
from nmtx.cli.output import check_output, is_standard_output, open_output, output_path
from nmtx.errors import NmtxError
from nmtx.system.terminal import say


def explain(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One sentence.", show_default=False)],
    model: Model = None,
    target: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Its right translation, to show a training step too.")
    ] = None,
    to: To = None,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a page with every stage, to open in a browser.")
    ] = None,
) -> None:
    """Walk one sentence through the model, with its real numbers."""
    from nmtx.store.lookup import choose_model

    text, target, path = _one_line(text), None if target is None else _one_line(target), output_path(html)
    check_output(path, [])
    chosen = choose_model(model, to)

    from nmtx.explain import explanation, page, terminal

    explained = explanation.explain(chosen, text, target, to)
    if html:
        with open_output(path) as file:
            file.write(page.as_page(explained).encode())
    if not (html and is_standard_output(path)):
        print(terminal.as_text(explained, shutil.get_terminal_size((100, 24)).columns))
        say(f"\nOpen {html} in a browser for every stage." if html else "\nFor every stage, add `--html FILE`.")


def _one_line(text: str) -> str:
    line, *others = split_argument(text.strip())
    if others:
        raise NmtxError(f"the text has {len(others) + 1} lines.", "give one sentence, on one line.")
    return line
