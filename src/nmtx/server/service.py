"""What the API does, apart from HTTP: texts, pages and files in, and their translations out."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, BinaryIO, TypeVar

from nmtx.formats.documents import as_bytes, html_text
from nmtx.formats.documents.template import Template, Translations
from nmtx.formats.lines import split_lines
from nmtx.protect.spans import Marked, as_string, respelt
from nmtx.server.bodies import Explain, Translate
from nmtx.server.models import Detected, Models, Route
from nmtx.server.refusal import RefusalError
from nmtx.server.scheduler import Scheduler
from nmtx.server.uploads import SUFFIXES, read_upload
from nmtx.text.languages import UNDETERMINED

T = TypeVar("T")
_UNKNOWN = (UNDETERMINED, UNDETERMINED)
_READ_AT_ONCE = 2_000  # Characters. To parse or detect more would hold up other requests.


class Service:
    def __init__(self, models: Models) -> None:
        self.models, self.scheduler = models, Scheduler()

    async def translate(self, body: Translate) -> dict[str, Any]:
        """With `auto`, each text of a list may be in a language of its own."""
        texts, numbers = body.texts(), defaultdict[Route, list[int]](list)
        routes = await self._reading(texts, lambda: [self._route_for(text, body) for text in texts])
        for number, (route, _) in enumerate(routes):
            numbers[route].append(number)
        wordings: dict[int, list[str]] = {}
        for route, group in numbers.items():
            wordings.update(zip(group, await self._all_wordings([texts[n] for n in group], route, body), strict=True))
        answer: dict[str, list[Any]] = {"translatedText": [wordings[n][0] for n in range(len(texts))]}
        if detected := [each._asdict() for _, each in routes if each]:
            answer["detectedLanguage"] = detected
        if body.alternatives > 0:
            answer["alternatives"] = [wordings[n][1:] for n in range(len(texts))]
        return answer if isinstance(body.q, list) else {name: values[0] for name, values in answer.items()}

    async def translate_file(
        self, file: BinaryIO, suffix: str, source: str, target: str, progress: Callable[[float], None]
    ) -> tuple[bytes, list[str]]:
        """With any warnings."""
        if suffix not in SUFFIXES:
            raise RefusalError(400, f"Invalid request: file format not supported. Send one of {' '.join(SUFFIXES)}.")
        sample = ""
        if source.lower() == "auto":  # Which texts a file has depends on its language, so it is first read with none.
            texts = (await self.scheduler.in_turn(read_upload, file, suffix, _UNKNOWN)).texts
            sample = _prose(texts[:: len(texts) // 100 + 1])
        route, _ = self.models.route_for(sample, source, target)
        if not route.translator:
            raise RefusalError(400, f"The file is in {target} already. If only part of it is, name its language.")
        document, texts, warnings = await self.scheduler.in_turn(read_upload, file, suffix, route.languages)
        translations = await self._translations(texts, route, progress)
        return await self.scheduler.in_turn(lambda: as_bytes(document.rebuild(translations))), warnings

    async def explain(self, body: Explain) -> bytes:
        if not (translator := self.models.route_for(body.q, body.source, body.target)[0].translator):
            raise RefusalError(400, "The text is in the target language already.")

        def as_page() -> bytes:
            from nmtx.explain import explanation, page  # These load torch.

            explained = explanation.explain(translator.chosen, " ".join(body.q.split()), to=translator.to)
            return page.as_page(explained).encode()

        return await self.scheduler.in_turn(as_page)

    def close(self) -> None:
        self.scheduler.close()
        for translator in self.models.by_languages.values():
            translator.close()

    def _route_for(self, text: str, body: Translate) -> tuple[Route, Detected | None]:
        if body.format == "html" and body.source.lower() == "auto":
            text = _prose(html_text.template(text, "q", _UNKNOWN).texts())
        return self.models.route_for(text, body.source, body.target)

    async def _reading(self, texts: Sequence[str], work: Callable[[], T]) -> T:
        is_short = sum(map(len, texts)) + 20 * len(texts) < _READ_AT_ONCE
        return work() if is_short else await asyncio.to_thread(work)

    async def _all_wordings(self, texts: Sequence[str], route: Route, body: Translate) -> list[list[str]]:
        """The best is that of the usual search, which the wider one for alternatives need not find first."""
        if body.format == "html":
            return [[page] for page in await self._pages(texts, route)]
        best = await self._wordings(texts, route, 1)
        others = await self._wordings(texts, route, body.alternatives + 1) if body.alternatives > 0 else best
        return [
            list(dict.fromkeys(one + more))[: max(0, body.alternatives) + 1]
            for one, more in zip(best, others, strict=True)
        ]

    async def _wordings(self, texts: Sequence[str], route: Route, n: int) -> list[list[str]]:
        """For each text, up to `n`, best first. Its line breaks are kept."""
        if not route.translator:
            return [[route.respell(text)] for text in texts]
        split = list(map(split_lines, texts))
        lines = [(line,) for parts in split for line in parts[::2]]
        found, wordings = iter(await self.scheduler.translate(route.translator, lines, n)), []
        for parts in split:
            choices, written = list(islice(found, len(parts[::2]))), []
            for rank in range(max(map(len, choices))):
                parts[::2] = [as_string(respelt(each[rank % len(each)].text, route.respell)) for each in choices]
                written.append("".join(parts))
            wordings.append(written)
        return wordings

    async def _pages(self, pages: Sequence[str], route: Route) -> list[str]:
        templates = await self._reading(
            pages, lambda: [html_text.template(page, "q", route.languages) for page in pages]
        )
        translations = await self._translations(list(dict.fromkeys(Template(templates).texts())), route)
        return await self._reading(pages, lambda: [template.rebuild(translations) for template in templates])

    async def _translations(
        self, texts: Sequence[Marked], route: Route, progress: Callable[[float], None] | None = None
    ) -> Translations:
        found = await self.scheduler.translate(route.translator, texts, 1, progress) if route.translator else []
        best = [each[0].text for each in found] or texts
        if route.respell is not str:
            best = await self.scheduler.in_turn(list, (respelt(text, route.respell) for text in best))
        return dict(zip(texts, best, strict=True))


def _prose(texts: Iterable[Marked]) -> str:
    return " ".join(item for text in texts for item in text if isinstance(item, str))
