"""What the API does, apart from HTTP: texts, pages and files in, and their translations out."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from nmtx.errors import NmtxError
from nmtx.formats import documents
from nmtx.formats.documents import html_text
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Slot, Template, Translations, each_string
from nmtx.formats.lines import read_lines, split_lines
from nmtx.protect.spans import Marked, as_string
from nmtx.server.bodies import Explain, Translate
from nmtx.server.models import Models, Route
from nmtx.server.refusal import RefusalError
from nmtx.server.scheduler import Scheduler
from nmtx.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from nmtx.formats.documents.package import Package

SUFFIXES = [".txt", *(suffix for _, suffixes in documents.FORMATS.values() for suffix in suffixes)]
_PARSED_AT_ONCE = 2_000  # Characters of HTML. More would hold up other requests.


class Service:
    def __init__(self, models: Models) -> None:
        self.models, self.scheduler = models, Scheduler()

    async def translate(self, body: Translate) -> dict[str, Any]:
        texts, answer = body.texts(), dict[str, list[Any]]()
        source = body.source
        if source.lower() == "auto":
            detected = self.models.detect(texts)
            source, answer["detectedLanguage"] = detected.language, [detected._asdict()] * len(texts)
        route = self._route(source, body.target, has_words="detectedLanguage" not in answer or detected.confidence > 0)
        others: list[list[str]] = [[] for _ in texts]
        if body.format == "html":
            answer["translatedText"] = await self._pages(texts, route)
        else:
            answer["translatedText"] = [each[0] for each in await self._wordings(texts, route, 1)]
            others = await self._wordings(texts, route, body.alternatives + 1) if body.alternatives > 0 else others
        if body.alternatives > 0:
            answer["alternatives"] = [
                [other for other in each if other != best][: body.alternatives]
                for each, best in zip(others, answer["translatedText"], strict=True)
            ]
        return answer if isinstance(body.q, list) else {name: values[0] for name, values in answer.items()}

    async def translate_file(
        self, file: BinaryIO, suffix: str, source: str, target: str, progress: Callable[[float], None]
    ) -> bytes:
        if suffix not in SUFFIXES:
            raise RefusalError(400, f"Invalid request: file format not supported. Send one of {' '.join(SUFFIXES)}.")
        if source.lower() == "auto":
            # Which texts a file has depends on its language, so it is read once with none.
            _, texts = await self.scheduler.in_turn(_extracted, file, suffix, (UNDETERMINED, UNDETERMINED))
            prose = [item for text in texts[:: len(texts) // 100 + 1] for item in text if isinstance(item, str)]
            source = self.models.detect(prose).language
        route = self._route(source, target)
        if not route.translator:
            raise RefusalError(
                400, f"The file is in {target} already. If only part of it is, name the source language."
            )
        document, texts = await self.scheduler.in_turn(_extracted, file, suffix, route.languages)
        translations = await self._translations(texts, route, progress)
        return await self.scheduler.in_turn(lambda: documents.as_bytes(document.rebuild(translations)))

    async def explain(self, body: Explain) -> bytes:
        if not (translator := self._route(body.source, body.target).translator):
            raise RefusalError(400, "The two languages are the same.")

        def as_page() -> bytes:
            from nmtx.explain import explanation, page  # These load torch.

            return page.as_page(
                explanation.explain(translator.chosen, " ".join(body.q.split()), to=translator.to)
            ).encode()

        return await self.scheduler.in_turn(as_page)

    def close(self) -> None:
        self.scheduler.close()
        for translator in self.models.by_languages.values():
            translator.close()

    def _route(self, source: str, target: str, has_words: bool = True) -> Route:
        """With `auto` and no words, there is nothing to translate, whatever the languages."""
        if source == UNDETERMINED and not any(UNDETERMINED in each for each in self.models.by_languages):
            source = "The text's language"
        elif not has_words:
            source = next((each for each, to in self.models.by_languages if target.startswith(to)), target)
        return self.models.route(source, target)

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
                parts[::2] = [as_string(each_string(each[rank % len(each)].text, route.respell)) for each in choices]
                written.append("".join(parts))
            wordings.append(written)
        return wordings

    async def _pages(self, pages: Sequence[str], route: Route) -> list[str]:
        async def run(work: Callable[[], list[Any]]) -> list[Any]:
            return work() if sum(map(len, pages)) < _PARSED_AT_ONCE else await self.scheduler.in_turn(work)

        templates = await run(lambda: [html_text.template(page, "q", route.languages) for page in pages])
        translations = await self._translations(list(dict.fromkeys(Template(templates).texts())), route)
        return await run(lambda: [template.rebuild(translations) for template in templates])

    async def _translations(
        self, texts: Sequence[Marked], route: Route, progress: Callable[[float], None] | None = None
    ) -> Translations:
        found = await self.scheduler.translate(route.translator, texts, 1, progress) if route.translator else []
        best = [each[0].text for each in found] or texts
        if route.respell is not str:
            best = await self.scheduler.in_turn(list, (each_string(text, route.respell) for text in best))
        return dict(zip(texts, best, strict=True))


def _extracted(file: BinaryIO, suffix: str, languages: tuple[str, str]) -> "tuple[Template | Package, list[Marked]]":
    """The name that the client gave never becomes a path."""
    with tempfile.TemporaryDirectory() as folder:
        source = Source(Path(folder, f"upload{suffix}"), languages)
        with source.path.open("wb") as saved:
            file.seek(0)
            shutil.copyfileobj(file, saved)
        try:
            document = _plain_lines(source) if suffix == ".txt" else documents.extract(source)
        except NmtxError as error:
            fix = "save it as UTF-8." if "--encoding" in error.fix else "" if "`-" in error.fix else error.fix
            raise NmtxError(error.problem.replace(str(source.path), "The file"), fix) from None
    return document, list(dict.fromkeys(document.texts()))


class _Line(Slot):
    """As in the command, even one with no words passes through the pipeline, which may write its numbers anew."""

    def texts(self) -> Iterator[Marked]:
        yield self.text


def _plain_lines(source: Source) -> Template:
    return Template([part for line in read_lines(source.path) for part in (_Line((line,)), "\n")])
