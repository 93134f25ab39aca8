import asyncio
import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from conftest import CHROMIUM, EXAMPLES, NMTX, example, nmtx
from playwright.sync_api import expect, sync_playwright

from nmtx import NmtxError, Translator, limits
from nmtx.server.downloads import Downloads
from nmtx.server.guard import Guard
from nmtx.server.refusal import RefusalError
from nmtx.server.scheduler import Scheduler

CATS = {"q": "她喜欢猫。", "source": "zh", "target": "en"}


@contextmanager
def serving(*options, **environment):
    command = [*NMTX, "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            address = next(match[0] for line in process.stderr if (match := re.search(r"http://[0-9.]+:[0-9]+", line)))
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
        assert process.stderr.read() == "" and process.wait() == 0  # Nothing is logged.


@pytest.fixture(scope="module")
def reverse_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reverse") / "model"
    nmtx("train", EXAMPLES / "train.en", EXAMPLES / "train.zh", "--epochs", 8, "-o", folder)
    return folder


@pytest.fixture(scope="module")
def server(model, reverse_model):
    with serving("-m", model, "-m", reverse_model, "--allow-origin", "https://friend.example") as client:
        yield client


def translated(server, **changes):
    return server.post("/translate", json=CATS | changes).json()


def test_every_answer_equals_the_librarys(server, translator):
    lines = [*example("test.zh")[:40], "  - 她喜欢猫。\r\n\n有3万个", "１２３"]
    expected = translator.translate(lines)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda line: translated(server, q=line)["translatedText"], lines)) == expected
    assert translated(server, q=lines * 9) == {"translatedText": expected * 9}


@pytest.mark.parametrize("way", ["json", "data", "params"])
@pytest.mark.parametrize("source", ["zh", "zh-Hans", "zh-CN", "zt"])
def test_the_bodies_and_codes_that_clients_send(server, way, source):
    answer = server.post("/translate", **{way: CATS | {"source": source, "api_key": "any"}})
    assert answer.json() == {"translatedText": "She likes cats."}


def test_a_form_as_curl_sends_it(server):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = server.post("/translate", content="q=她喜欢猫。&q=他喜欢狗。&source=zh&target=en", headers=headers)
    assert answer.json() == {"translatedText": ["She likes cats.", "He likes dogs."]}
    assert server.post("/translate", content="q=%CE%D2&source=zh&target=en", headers=headers).status_code == 400


def test_detection_alternatives_html_and_traditional_characters(server):
    answer = translated(server, q=["她喜欢猫。"], source="auto", alternatives=2)
    assert answer["detectedLanguage"] == [{"confidence": 100, "language": "zh"}]
    assert len({*answer["alternatives"][0], *answer["translatedText"]}) == 3
    assert translated(server, q="<p>她喜欢猫。<code>猫</code>", format="html")["translatedText"].count("猫") == 1
    assert translated(server, q="She likes cats.", source="auto", target="zh-Hant")["translatedText"] == "她喜歡貓。"
    mixed = translated(server, q=["She likes cats.", "她喜欢 Visual Studio Code Insiders。"], source="auto")
    assert [each["language"] for each in mixed["detectedLanguage"]] == ["en", "zh"]
    page = "<p>她喜欢猫。<script>let aLongNameInEnglish</script>"
    assert "She likes" in translated(server, q=page, source="auto", format="html")["translatedText"]
    assert translated(server, q="12", source="auto")["translatedText"] == "12"
    assert server.post("/detect", data={"q": "A cat."}).json() == [{"confidence": 100, "language": "en"}]


def test_the_server_describes_itself(server):
    languages = {each["code"]: each["targets"] for each in server.get("/languages").json()}
    assert languages["zh"] == languages["zh-Hant"] == ["en"] and languages["en"] == ["zh", "zh-Hans", "zh-Hant"]
    assert ".docx" in server.get("/frontend/settings").json()["supportedFilesFormat"]
    assert server.get("/health").json() == {"status": "ok"} and "/detect" in server.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        ({"json": CATS | {"q": ""}}, 400, "missing q parameter"),
        ({"json": CATS | {"q": [1]}}, 400, "Invalid request: q"),
        ({"json": CATS | {"target": "fr"}}, 400, "fr is not supported"),
        ({"json": CATS | {"q": "Привет", "source": "auto"}}, 400, "language is not supported"),
        ({"json": CATS | {"format": "pdf"}}, 400, "format"),
        ({"content": '{"q": "\\ud800"}', "headers": {"Content-Type": "application/json"}}, 400, "not a JSON object"),
        ({"json": [1]}, 400, "not a JSON object"),
        ({"json": CATS | {"q": "猫" * 100_001}}, 413, "100,000 characters"),
        ({"content": iter([b"q=", b"a" * 1_500_000]), "headers": {"Content-Type": "application/json"}}, 413, "bytes"),
        ({"json": CATS, "headers": {"Host": "other.example"}}, 403, "localhost"),
        ({"json": CATS, "headers": {"Origin": "https://other.example"}}, 403, "Other sites"),
        ({"json": CATS, "headers": {"Origin": "null"}}, 403, "Other sites"),
    ],
)
def test_a_bad_request_gets_its_cause(server, sent, status, message):
    answer = server.post("/translate", **sent)
    assert answer.status_code == status and message in answer.json()["error"]
    assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize("origin", ["https://friend.example", "moz-extension://a-b", "chrome-extension://abc"])
def test_add_ons_and_named_sites_pass(server, origin):
    for answer in (
        server.request(way, "/translate", json=CATS, headers={"Origin": origin}) for way in ("OPTIONS", "POST")
    ):
        assert answer.is_success and answer.headers["access-control-allow-origin"] == origin


def send_file(server, name, content, source="zh"):
    return server.post("/translate_file", files={"file": (name, content)}, data={"source": source, "target": "en"})


def test_a_file_comes_back_as_a_download(server, translator):
    film = EXAMPLES / "film.srt"
    address = send_file(server, "../影片.srt", film.read_bytes(), "auto").json()["translatedFileUrl"]
    answer = server.get(address)
    assert answer.text == translator.translate_document(film)
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''%E5%BD%B1%E7%89%87.en.srt"
    assert server.get(address[:-5] + "x.srt").status_code == 404
    assert send_file(server, "a.json", "{").json()["error"].startswith("The file, line 1: this is not JSON")
    assert send_file(server, "a.txt", "\n" * 200_001).status_code == 413
    assert "no text in zh" in send_file(server, "a.md", "A cat.").json()["warnings"][0]
    assert send_file(server, "a.pdf", "a").status_code == 400


def test_another_address_needs_a_key_and_a_key_is_checked(model):
    done = nmtx("serve", "--host", "0.0.0.0", env={k: v for k, v in os.environ.items() if k != "NMTX_API_KEY"})
    assert done.returncode == 1 and "NMTX_API_KEY" in done.stderr
    with serving("-m", model, NMTX_API_KEY="secret") as server:
        answers = [server.post("/translate", json=CATS | {"api_key": key}) for key in ("", "wrong", "secret")]
        assert [answer.status_code for answer in answers] == [400, 403, 200]
        assert "already in use" in nmtx("serve", "--port", server.base_url.port).stderr


def test_sigterm_finishes_what_was_accepted(model):
    text = "".join(f"{n}{line}\n" for n in range(20) for line in example("train.zh")[:400])
    with serving("-m", model) as server, ThreadPoolExecutor() as pool:
        form = {"source": "zh", "target": "en", "job": "a"}
        sent = pool.submit(server.post, "/translate_file", files={"file": ("a.txt", text)}, data=form)
        while not sent.done() and not server.get("/progress/a").json()["done"]:
            pass
        server.process.send_signal(signal.SIGTERM)
        assert server.get(sent.result().json()["translatedFileUrl"]).text.count("\n") == 8000


class Gated:
    """A translator that waits to be let through, and fails on the line `bad`."""

    def __init__(self):
        self.batches, self.gate = [], threading.Event()

    def translate_marked(self, lines, n, wrap=None):
        self.batches.append([line[0] for line in lines])
        self.gate.wait()
        if ("bad",) in lines:
            raise ValueError
        return lines


def test_waiting_requests_share_a_batch_and_none_spoils_another():
    async def run():
        scheduler, translator = Scheduler(), Gated()
        names = ["a", "b", "c", "gone", "bad", "d"]
        tasks = [asyncio.create_task(scheduler.translate(translator, [(name,)])) for name in names]
        long = asyncio.create_task(scheduler.translate(translator, [("x" * 9_000,)] * 5))
        await asyncio.sleep(0)
        tasks[3].cancel()
        long.cancel()
        translator.gate.set()
        results = await asyncio.gather(*tasks, long, return_exceptions=True)
        scheduler.close()
        return translator.batches, results

    batches, results = asyncio.run(run())
    assert any(batch == ["b", "c", "bad", "d"] for batch in batches) and sum("x" in batch[0] for batch in batches) <= 1
    assert results[2] == [("c",)] and results[5] == [("d",)] and isinstance(results[4], ValueError)


def test_past_the_limits_on_waiting_work_the_answer_is_429(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 0)
    monkeypatch.setattr(limits, "STORED_BYTES", 1)
    monkeypatch.setattr(limits, "STORED_SECONDS", 0)

    async def run():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(Guard(None, False, ()))) as client:
            assert (await client.post("http://localhost/translate")).status_code == 429
        downloads = Downloads()
        token = downloads.add(b"a")
        with pytest.raises(RefusalError, match="all the work"):
            downloads.check_room()
        await asyncio.sleep(0.001)
        with pytest.raises(RefusalError, match="expired"):
            downloads.fetch(token)

    asyncio.run(run())


def test_a_closed_translator_says_so(model):
    with Translator(model) as translator:
        assert translator.translate(["她喜欢猫。"]) == ["She likes cats."]
    with pytest.raises(NmtxError, match="closed"):
        translator.translate(["她喜欢猫。"])


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_page_in_a_browser(server):
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM).new_context(
            permissions=["clipboard-read", "clipboard-write"]
        )
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.install()
        page.goto(address := str(server.base_url))
        text, translation = page.get_by_label("Text to translate"), page.locator("#translation")
        expect(page.locator("#source")).to_have_value("zh")

        text.dispatch_event("compositionstart")
        text.fill("ta")
        page.clock.run_for(1000)
        text.fill("她喜欢猫。")
        assert not any(url.endswith("translate") for url in requests)
        text.dispatch_event("compositionend")
        expect(translation).to_have_text("She likes cats.")
        page.get_by_role("button", name="Copy").press("Enter")
        assert page.evaluate("navigator.clipboard.readText()") == "She likes cats."
        page.get_by_role("button", name="Other wordings").click()
        expect(page.locator("#wordings li").first).to_be_visible()
        with page.expect_popup() as popup:
            page.get_by_role("button", name="Explain").click()
        expect(popup.value.locator("h1")).to_have_text("她喜欢猫。", timeout=60_000)
        page.get_by_label("Swap the languages").click()
        expect(translation).to_have_text("她喜欢猫。")
        page.get_by_label("Swap the languages").click()

        held = []
        page.route("**/translate", lambda route: held.append(route), times=1)
        with page.expect_request("**/translate"):
            text.fill("他喜欢狗。")
        expect(translation).to_be_empty()
        text.fill("<img src=x onerror=alert(1)>她喜欢猫。")
        expect(translation).to_contain_text("<img src=x")
        held[0].fulfill(json={"translatedText": "stale"})

        with page.expect_download() as download:
            page.set_input_files("#file", {"name": "a.md", "mimeType": "text/plain", "buffer": "# 她喜欢猫。".encode()})
        assert (
            download.value.suggested_filename == "a.en.md" and download.value.path().read_text() == "# She likes cats."
        )
        expect(translation).to_contain_text("She likes cats.")
        page.get_by_role("button", name="中文").click()
        page.set_input_files("#file", {"name": "a.pdf", "mimeType": "text/plain", "buffer": b"a"})
        expect(page.locator("#message")).to_contain_text("请另存为")
        assert not errors and all(url.startswith(address) for url in requests)


def test_with_no_model_both_starters_are_served():
    with serving() as server:
        assert translated(server)["translatedText"] == "She likes cats."
        assert translated(server, q="I like cats.", source="en", target="zt")["translatedText"] == "我喜歡貓。"
        assert translated(server, q="這是車。", source="zt", target="zh")["translatedText"] == "这是车。"
        for text, language in [("I live in 北京.", "en"), ("我喜欢用 iPhone 看电影。", "zh")]:
            assert translated(server, q=text, source="auto", target="zh")["detectedLanguage"]["language"] == language
