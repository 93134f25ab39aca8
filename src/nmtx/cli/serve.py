from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from nmtx.cli.common import Glossary, GlossaryEncoding, Memory, To
from nmtx.system.terminal import say


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="A model to serve; may be repeated. By default, the starters and also $NMTX_MODEL or ./nmtx-model.",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but the loopback address needs $NMTX_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 takes any free one.")] = 5000,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may use the server; may be repeated.")
    ] = None,
    glossary: Glossary = None,
    memory: Memory = None,
    glossary_encoding: GlossaryEncoding = None,
    to: To = None,
    device: Annotated[Literal["cpu", "cuda", "mps"], typer.Option(help="Where to run.")] = "cpu",
) -> None:
    """Serve translations: a page for people, and LibreTranslate's API for programs."""
    from nmtx.server import models, run
    from nmtx.store.lookup import STARTERS, Named, default_model

    with run.listen(host, port) as listener:
        names: Sequence[Named] = model or [*filter(None, [default_model()]), *STARTERS.values()]
        tables = {"glossary": glossary, "memory": memory}
        served = models.load(names, tables, to, encoding=glossary_encoding or "utf-8", device=device)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        used = [f"{'-'.join(languages)} ({each.chosen.model.name})" for languages, each in served.by_languages.items()]
        run.serve(
            listener, served, allow_origin or (), lambda: say(f"Serving {', '.join(used)} at {address}. Ctrl-C stops.")
        )
