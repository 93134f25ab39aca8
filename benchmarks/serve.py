"""`nmtx serve` with the starter, beside a plain FastAPI handler around CTranslate2 int8 with the same weights.

python benchmarks/serve.py DATA [PART ...]
"""

import asyncio
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil
from common import NMTX, chosen_parts, read, show

from nmtx import Translator

PEER = """
import sys, ctranslate2, fastapi, pydantic, sentencepiece, uvicorn
folder, port, inter, intra = sys.argv[1], *map(int, sys.argv[2:])
translator = ctranslate2.Translator(folder, compute_type="int8", inter_threads=inter, intra_threads=intra)
source, target = (sentencepiece.SentencePieceProcessor(f"{folder}/{side}.spm") for side in ("source", "target"))
class Body(pydantic.BaseModel):
    q: str
app = fastapi.FastAPI()
@app.post("/translate")
def translate(body: Body):
    (result,) = translator.translate_batch([source.encode(body.q, out_type=str)], beam_size=4)
    return {"translatedText": target.decode(result.hypotheses[0])}
uvicorn.run(app, port=port, log_level="error")
"""


@contextmanager
def running(command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(list(map(str, command(port))), stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def ours():
    return running(lambda port: [*NMTX, "serve", "-m", "starter", "--port", port])


class Client:
    """One connection. An HTTP library would take a good part of the two cores for itself."""

    async def open(self, port: int) -> "Client":
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    def send(self, body: bytes, path: str = "/translate", kind: str = "application/json") -> None:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        self.writer.write(head.encode() + body)

    async def post(self, *request) -> tuple[int, dict]:
        self.send(*request)
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        return int(head[9:12]), json.loads(await self.reader.readexactly(int(head.split(b"length:")[1].split()[0])))

    async def translate(self, text: str) -> str:
        return (await self.post(asking(text)))[1]["translatedText"]


def asking(text: str) -> bytes:
    return json.dumps({"q": text, "source": "zh", "target": "en"}).encode()


def upload(lines: list[str]) -> tuple[bytes, str, str]:
    page = "".join(f"<p>{line}</p>\n" for line in lines)
    fields = [('"source"', "zh"), ('"target"', "en"), ('"file"; filename="a.html"', page)]
    body = "".join(f"--X\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n" for name, value in fields)
    return f"{body}--X--\r\n".encode(), "/translate_file", "multipart/form-data; boundary=X"


async def rate(port: int, sentences: list[str], clients: int) -> float:
    async def work(client: Client) -> None:
        for sentence in remaining:
            await client.translate(sentence)

    connected = [await Client().open(port) for _ in range(clients)]
    for batch in (sentences[:100], sentences[100:]):
        remaining, start = iter(batch), time.perf_counter()
        await asyncio.gather(*map(work, connected))
    return len(batch) / (time.perf_counter() - start)


def throughput(sentences: list[str], _: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([*NMTX, "export", "starter", "--format", "ctranslate2", "-o", f"{work}/peer"], check=True)
        for threads in [(2, 1), (1, 2), (4, 1)]:
            with running(
                lambda port, threads=threads: [sys.executable, "-c", PEER, f"{work}/peer", port, *threads]
            ) as (port, _):
                show(server="peer", threads=threads, requests_a_second=asyncio.run(rate(port, sentences, 32)))
            with ours() as (port, _):
                show(server="nmtx", requests_a_second=asyncio.run(rate(port, sentences, 32)))


def latency(sentences: list[str], data: Path) -> None:
    translator = Translator("starter")

    async def timed(call) -> float:
        start = time.perf_counter()
        await call
        return 1000 * (time.perf_counter() - start)

    async def directly(sentence: str) -> None:
        translator.translate([sentence])

    async def run(port: int) -> None:
        client, other = await Client().open(port), await Client().open(port)
        pairs = [(await timed(client.translate(each)), await timed(directly(each))) for each in sentences[:500]]
        show(median_ms=median(each for each, _ in pairs), http_adds_ms=median(over - direct for over, direct in pairs))
        lines = [*read(data / "tatoeba/train.zh")[:10_000], *read(data / "ntrex/test.zh")]
        document, waits, remaining = asyncio.create_task(timed(other.post(*upload(lines)))), [], cycle(sentences)
        while not document.done():
            waits.append(await timed(client.translate(next(remaining))))
            await asyncio.sleep(0.02)
        show(document_ms=document.result(), requests=len(waits), median_ms=median(waits), longest_ms=max(waits))

    with ours() as (port, _):
        asyncio.run(run(port))


def endurance(sentences: list[str], _: Path, seconds: int = 300) -> None:
    """64 clients. One request in ten is bad: malformed, too long, for another language, or hung up on."""
    expected = dict(zip(sentences, Translator("starter").translate(sentences), strict=True))
    bad = [(b"{", 400), (asking("猫" * 100_001), 413), (asking("猫").replace(b'"en"', b'"fr"'), 400)]
    counts = dict.fromkeys(["right", "wrong", "refused", "hung_up"], 0)

    async def work(port: int, dice: random.Random, end: float) -> None:
        client = await Client().open(port)
        while time.monotonic() < end:
            if (draw := dice.random()) < 0.02:
                client.send(asking(dice.choice(sentences)))
                client.writer.close()
                client, outcome = await Client().open(port), "hung_up"
            elif draw < 0.1:
                body, status = dice.choices(bad, [10, 1, 10])[0]
                outcome = "refused" if (await client.post(body))[0] == status else "wrong"
            else:
                sentence = dice.choice(sentences)
                outcome = "right" if await client.translate(sentence) == expected[sentence] else "wrong"
            counts[outcome] += 1

    async def run(port: int, process: psutil.Process) -> None:
        end, megabytes = time.monotonic() + seconds, []
        clients = asyncio.gather(*(work(port, random.Random(seed), end) for seed in range(64)))
        while not clients.done():
            await asyncio.wait([clients], timeout=seconds / 10)
            megabytes.append(round(process.memory_info().rss / 1e6))
        await clients
        show(**counts, megabytes=megabytes)

    with ours() as (port, process):
        asyncio.run(run(port, process))


def main() -> None:
    data, parts = chosen_parts(__doc__, throughput, latency, endurance)
    sentences = list(dict.fromkeys(read(data / "tatoeba/dev.zh") + read(data / "tatoeba/test.zh")))
    for part in parts:
        part(sentences, data)


if __name__ == "__main__":
    main()
