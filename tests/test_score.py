import json

import pytest
import sacrebleu
from conftest import example, nmtx, write

from nmtx import NmtxError, metrics
from nmtx.metrics import Scorer, read_aligned

REFERENCE = example("test.en")
SECOND = [line.replace("like", "love") for line in REFERENCE]
SYSTEM = ["" if n % 9 == 0 else line.replace("the", "a") for n, line in enumerate(SECOND)]


@pytest.mark.parametrize("chunk", [10, 2500])
def test_scores_and_signatures_equal_sacrebleus(monkeypatch, chunk):
    monkeypatch.setattr(metrics, "_CHUNK_LINES", chunk)
    score, bleu, chrf = Scorer([REFERENCE, SECOND]).score(SYSTEM), sacrebleu.BLEU(), sacrebleu.CHRF()
    assert score.bleu == bleu.corpus_score(SYSTEM, [REFERENCE, SECOND]).score
    assert score.chrf == chrf.corpus_score(SYSTEM, [REFERENCE, SECOND]).score
    assert (score.signature, score.chrf_signature) == (str(bleu.get_signature()), str(chrf.get_signature()))


def test_a_chinese_reference_gets_the_chinese_tokeniser(tmp_path):
    reference = write(tmp_path / "ref", ["我们明天去北京开会。"])
    (score,) = json.loads(nmtx("score", "--ref", reference, "--json", text="我们明天去上海开会。\n").stdout)
    assert round(score["bleu"], 1) == 52.5 and "tok:zh" in score["signature"]


def test_line_counts_must_agree_apart_from_blank_lines_at_the_end(tmp_path):
    reference = write(tmp_path / "ref", ["a", "b", "c", ""])
    assert read_aligned([reference, write(tmp_path / "a", ["a", "", ""])], "utf-8") == [["a", "b", "c"], ["a", "", ""]]
    with pytest.raises(NmtxError, match=r"has 2 lines, but .* has 4"):
        read_aligned([reference, write(tmp_path / "a", ["a", "b"])], "utf-8")
