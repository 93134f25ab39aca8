import json
import unicodedata

import pytest
import sacrebleu
from conftest import example, nmtx, write
from sacrebleu.significance import PairedTest

from nmtx import NmtxError, metrics
from nmtx.metrics import Scorer, read_aligned

REFERENCE = example("test.en")
SECOND = [line.replace("like", "love") for line in REFERENCE]
SYSTEM = ["" if n % 9 == 0 else line.replace("the", "a") for n, line in enumerate(SECOND)]


@pytest.mark.parametrize("chunk", [10, 2500])
def test_scores_and_signatures_equal_sacrebleus(monkeypatch, chunk):
    monkeypatch.setattr(metrics, "_CHUNK_LINES", chunk)
    scorer = Scorer([REFERENCE, SECOND])
    score, bleu, chrf = scorer.score(scorer.count(SYSTEM)), sacrebleu.BLEU(), sacrebleu.CHRF()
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


def test_p_values_equal_sacrebleus_paired_bootstrap():
    other = [line if n % 7 else "Cats." for n, line in enumerate(REFERENCE)]
    named, both = [("a", SYSTEM), ("b", other)], {"BLEU": sacrebleu.BLEU(), "chrF": sacrebleu.CHRF()}
    _, results = PairedTest(named, both, [REFERENCE], test_type="bs")()
    scorer = Scorer([REFERENCE])
    found = scorer.p_values(scorer.count(SYSTEM), scorer.count(other))
    assert found == pytest.approx([results[name][1].p_value for name in ("BLEU", "chrF2")]) and max(found) > 0.01


def test_systems_are_compared_in_plain_words(tmp_path):
    systems = {"same": SYSTEM, "slip": [*SYSTEM[:-1], "No."], "perfect": REFERENCE}
    files = [write(tmp_path / name, lines) for name, lines in [("base", SYSTEM), *systems.items()]]
    same, slip, perfect = nmtx("score", *files, "--ref", files[-1]).stdout.split("by paired bootstrap")[1:]
    assert "no difference" in same and "lower, which could be chance" in slip and "real: it is better" in perfect
    few = [write(tmp_path / name, lines[1:4]) for name, lines in [("a", SYSTEM[::-1]), ("b", REFERENCE)]]
    assert "no telling" in nmtx("score", *few, "--ref", few[1]).stdout


def test_the_worst_lines_come_first_beside_their_references(tmp_path):
    reference = write(tmp_path / "ref", ["A cat.", "", "The dog is asleep.", "It rains."])
    text = "A cat.\n\nThe dog is awake.\n\x1b[2JSun\n"
    (row,) = json.loads(nmtx("score", "--ref", reference, "--worst", 2, "--json", text=text).stdout)
    assert [(weak["line"], weak["references"]) for weak in row["worst"]] == [
        (4, ["It rains."]),
        (3, ["The dog is asleep."]),
    ]
    assert row["worst"][1]["chrf"] == sacrebleu.sentence_chrf("The dog is awake.", ["The dog is asleep."]).score
    assert (
        "output     \\x1b[2JSun\n    reference  It rains."
        in nmtx("score", "--ref", reference, "--worst", 1, text=text).stdout
    )


def test_tokenised_text_and_blank_references_are_pointed_out(tmp_path):
    reference, text = write(tmp_path / "ref", REFERENCE), "".join(line + "\n" for line in REFERENCE)
    assert nmtx("score", "--ref", reference, text=text).stderr == ""
    assert "standard input looks tokenised" in nmtx("score", "--ref", reference, text=text.replace(".", " .")).stderr
    second = write(tmp_path / "second", [SECOND[0], "", "", *SECOND[3:]])
    assert "second is blank on 2 lines" in nmtx("score", "--ref", reference, "--ref", second, text=text).stderr


def test_accents_score_the_same_however_they_are_stored():
    composed = ["Die Bären hören schöne Töne über Köln."]
    decomposed = [unicodedata.normalize("NFD", composed[0])]
    for output, reference in [(composed, decomposed), (decomposed, composed)]:
        found = metrics.score(output, reference)
        assert round(found.bleu) == round(found.chrf) == round(Scorer([reference]).bleu(output)) == 100


def test_the_source_given_as_the_reference_is_named():
    (warning,) = metrics.warnings_about({"a.zh": example("test.zh")}, {"out.en": SYSTEM}, None)
    assert "out.en and a.zh seem to be in different languages" in warning
