import math
import re

import pytest
import torch
from conftest import CHROMIUM, nmtx, random_network
from playwright.sync_api import sync_playwright
from rich.cells import cell_len

from nmtx import NmtxError, Translator
from nmtx.explain.explanation import explain
from nmtx.explain.page import as_page
from nmtx.explain.terminal import as_text
from nmtx.explain.trace import trace
from nmtx.store.lookup import choose_model
from nmtx.text.tokens import START

SOURCE, TARGET = [30, 31, 32, 33, 34], [START, 25, 26, 27]
HOSTILE = '她喜欢</script><script>window.ran=1</script><img src=x onerror="window.ran=1">猫。\x1b[2J'


@pytest.mark.parametrize(("norm", "rotary"), [("pre", False), ("post", False), ("pre", True)])
@torch.no_grad()
def test_the_traced_numbers_chain_into_the_models_output(norm, rotary):
    network = random_network(norm=norm, bias=True, rotary=rotary)
    traced, close = trace(network, SOURCE, TARGET), torch.testing.assert_close
    for embedded in (traced.source, traced.target):
        close(embedded.pieces + (0 if embedded.positions is None else embedded.positions), embedded.total)
    for each in traced.encoder + traced.decoder + traced.cross:
        close((each.weights @ each.values).transpose(0, 1).flatten(1), each.joined)
    assert all(each.weights.triu(1).count_nonzero() == 0 for each in traced.decoder)
    x = traced.target.total
    for layer, *sublayers in zip(network.decoder, traced.decoder, traced.cross, traced.decoder_fed, strict=True):
        close(layer.cross_attention.output(sublayers[1].joined), sublayers[1].residual.change)
        close(layer.feed_forward.output(sublayers[2].inner), sublayers[2].residual.change)
        for add, sublayer in zip((layer.add_self, layer.add_cross, layer.add_feed_forward), sublayers, strict=True):
            close(sublayer.residual.before, x)
            x = x + sublayer.residual.change if norm == "pre" else add.norm(x + sublayer.residual.change)
            close(sublayer.residual.after, x)
    expected = network(torch.tensor([SOURCE]), torch.tensor([TARGET]))[0].log_softmax(1)
    close(network.output(network.decoder_norm(x)).log_softmax(1), expected)
    close(traced.log_probabilities, expected)


@pytest.mark.parametrize("text", ["她喜欢猫。", "“他有3847本书吗？”她喜欢😀狗，" + "他喜欢猫，" * 9])
def test_it_shows_the_translation_and_scores_of_the_torch_engine(model, text):
    explained, translator = explain(choose_model(model), text), Translator(model, engine="torch")
    ((expected,),) = translator.n_best([text], 1)
    means = [sum(step.log_probability for step in each.steps) / len(each.steps) for each in explained.passages]
    assert explained.translation == expected.text
    for passage in explained.passages:
        assert [node.piece for node in passage.beam if node.chosen][1:] == [step.written for step in passage.steps]
    if len(means) == 1:
        assert means[0] == pytest.approx(expected.score, abs=1e-4)
        greedy = "".join(node.piece.text for node in explained.passages[0].greedy[1:-1]).replace("▁", " ").strip()
        assert [greedy] == translator.translate([text], beam=1)
    assert max(cell_len(line) for line in as_text(explained, 50).splitlines() if line.startswith(" ")) <= 50


def test_a_wrong_target_has_a_higher_loss_on_the_wrong_word(model):
    training = explain(choose_model(model), "她喜欢猫。", "She likes dogs.").training
    assert min(training.steps, key=lambda step: step.log_probability).written.text == "▁dogs"
    assert [step.read for step in training.steps[1:]] == [step.written for step in training.steps[:-1]]


@pytest.mark.parametrize(("text", "message"), [("12345", "no words"), ("猫" * 2001, "limit"), ("鼗" * 200, "limit")])
def test_what_cannot_be_explained_is_refused(model, text, message):
    with pytest.raises(NmtxError, match=message):
        explain(choose_model(model), text)


def test_the_command_shows_a_heat_map_and_obeys_no_escape(model, tmp_path):
    done = nmtx("explain", HOSTILE, "-m", model, "--html", tmp_path / "page.html")
    assert re.search(r"▁She .*[█▓▒]", done.stdout) and "\x1b" not in done.stdout
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("</script") == 2


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_page_in_a_browser(model, tmp_path):
    explained = explain(choose_model(model), HOSTILE, target="<b>She</b> likes cats.")
    (tmp_path / "page.html").write_text(as_page(explained), encoding="utf-8")
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", lambda error: events.append(error))
        page.on("console", lambda message: events.append(message.text))
        page.on("request", lambda request: events.append(request.url))
        page.goto(address := (tmp_path / "page.html").as_uri())
        assert page.text_content("h1") == HOSTILE and page.evaluate("window.ran") is None
        assert page.locator("section").count() == 11 and "pre-norm" in page.text_content("#norm")
        for kind in ("encoder", "decoder", "cross"):
            layers = getattr(explained.passages[0].trace, kind)
            page.locator(f"#{kind} [aria-label=Layer] button").last.click()
            page.locator(f"#{kind} [aria-label=Head] button").nth(1).click()
            page.locator(f"#{kind} .looker").nth(1).hover()
            shown = [int(text[:-1] or 0) for text in page.locator(f"#{kind} .share").all_text_contents()]
            assert shown == pytest.approx((100 * layers[-1].weights[1, 1]).tolist(), abs=0.6)
        assert f"{math.exp(explained.passages[0].steps[0].log_probability):.1%}" in page.text_content("#output")
    assert events == [address]
