import copy
import http.server
import json
import os
import shutil
import threading
from contextlib import nullcontext

import ctranslate2
import marian_models
import pytest
import safetensors.torch
import torch
import yaml
from conftest import example, nmtx, settings_for, write
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtx import NmtxError, Translator
from nmtx.decode.onnx.cache import graphs_for
from nmtx.explain.explanation import explain
from nmtx.store import export
from nmtx.store.ctranslate2 import export_model
from nmtx.store.lookup import choose_model, open_model
from nmtx.store.model_folder import StoredModel
from nmtx.text.normalize import Language, Languages
from nmtx.text.tokens import START
from nmtx.training.run import train
from nmtx.training.teacher import target_of
from nmtx.translate.segments import Segmenter
from nmtx.translate.verification import Verifier

PLAIN = [line for line in example("test.zh") if not any(map(str.isdigit, line))]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian") / "opus"
    return folder, *marian_models.build(folder, steps=350)


@pytest.fixture(scope="module")
def translators(marian):
    glossary = {"绿茶": "Oolong", "咖啡": "Kopi Luwak™"}
    return [Translator(marian[0], engine=engine, glossary=glossary) for engine in ("onnx", "torch")]


def their_greedy(model, tokenizer, lines):
    batch = tokenizer(lines, padding=True, return_tensors="pt")
    ids = model.generate(**batch, num_beams=1, max_length=40, bad_words_ids=[[tokenizer.pad_token_id]])
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize(
    "form",
    [{}, {"separate": True, "activation_function": "relu"}, {"scale_embedding": False, "activation_function": "gelu"}],
)
@torch.no_grad()
def test_ids_and_logits_equal_those_of_transformers(tmp_path, form):
    model, tokenizer = marian_models.build(tmp_path / "opus", **form)
    stored = open_model(tmp_path / "opus")
    network, (source_side, target_side) = stored.load(), stored.sides
    for source, target in [("她喜欢猫吗？", "Does she like cats?"), (">>ENG<< 臺灣 ﬁ ｘ２ a，\t“猫”", "Ｃats ▁ é")]:
        theirs = tokenizer([source], text_target=[target], return_tensors="pt")
        (ids,) = stored.vocabularies.encode_source(
            [stored.family.normalizer(stored.description.languages.source)(source)]
        )
        (labels,) = stored.vocabularies.target.encode([target])
        assert source_side.rows[ids].tolist() == theirs["input_ids"][0].tolist()
        assert target_side.rows[labels].tolist() == theirs["labels"][0, :-1].tolist()
        ours = network(torch.tensor([ids]), torch.tensor([[START, *labels]]))
        expected = model(**theirs).logits[..., target_side.rows[target_side.writable]]
        assert target_side.writable.sum() == 502
        torch.testing.assert_close(ours[..., target_side.writable], expected, atol=1e-4, rtol=0)


def test_greedy_output_is_that_of_transformers(marian):
    folder, model, tokenizer = marian
    lines = [*PLAIN, "她喜欢Acme。", "她喜欢Ｘ。", f">>ENG<< {PLAIN[0]}"]
    expected = their_greedy(model, tokenizer, lines)
    assert sum(line in example("test.en") for line in expected) > len(PLAIN) / 2  # It has learned something.
    assert Translator(folder, engine="torch").translate(lines, beam=1) == expected
    int8 = Translator(folder, engine="onnx").translate(lines, beam=1)
    assert sum(ours == theirs for ours, theirs in zip(int8, expected, strict=True)) >= 0.9 * len(lines)


def test_the_int8_engine_writes_a_character_that_only_the_source_side_has(tmp_path):
    """As X, Q, % and é are in opus-mt-zh-en."""
    model, tokenizer = marian_models.build(folder := tmp_path / "opus", target_lacks="X")
    model.final_logits_bias[0, tokenizer.convert_tokens_to_ids("X")] += 30
    model.save_pretrained(folder)
    stored = open_model(folder)
    scored = {stored.vocabularies.target.pieces[token] for token in graphs_for(stored).shortlist.common}
    assert "X" not in stored.sides[1].own_pieces and "猫" not in scored
    assert Translator(folder, engine="onnx").translate(["她喜欢猫。"])[0].startswith("X")


def test_a_term_that_the_model_will_not_copy_still_lands_in_its_place(marian):
    for engine in ("onnx", "torch"):
        translator = Translator(marian[0], engine=engine, glossary={"绿茶": "hmbrdw"})
        assert translator.translate(["她喜欢绿茶。"]) == ["She likes hmbrdw."]


def test_beam_search_and_its_scores_are_those_of_transformers(marian, tmp_path):
    """With a likely <pad>, which greedy search would not show."""
    folder, (_, model, tokenizer) = shutil.copytree(marian[0], tmp_path / "opus"), marian
    model = copy.deepcopy(model)
    model.final_logits_bias[0, tokenizer.pad_token_id] += 12
    model.save_pretrained(folder)
    options = {"bad_words_ids": [[tokenizer.pad_token_id]], "renormalize_logits": True, "max_length": 40}
    batch = tokenizer(PLAIN, padding=True, return_tensors="pt")
    theirs = model.generate(**batch, num_beams=4, output_scores=True, return_dict_in_generate=True, **options)
    ours = [choices[0] for choices in Translator(folder, engine="torch").n_best(PLAIN, 1)]
    assert [each.text for each in ours] == tokenizer.batch_decode(theirs.sequences, skip_special_tokens=True)
    assert [each.score for each in ours] == pytest.approx(theirs.sequences_scores.tolist(), abs=1e-4)


@pytest.mark.parametrize("tied", [True, False])
def test_a_stale_output_layer_is_ignored_unless_it_is_untied(marian, tmp_path, tied):
    folder = shutil.copytree(marian[0], tmp_path / "opus")
    weights = safetensors.torch.load_file(marian[0] / "model.safetensors") | {"lm_head.weight": torch.ones(503, 64)}
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": tied}
    (folder / "config.json").write_text(json.dumps(config))
    with nullcontext() if tied else pytest.raises(NmtxError, match="output layer"):
        assert Translator(folder, engine="torch").translate(["她喜欢猫。"]) == ["She likes cats."]


def test_the_chosen_target_is_the_language_that_a_catalogue_must_have(marian, tmp_path):
    folder = shutil.copytree(marian[0], tmp_path / "opus")
    (folder / "vocab.json").write_text((folder / "vocab.json").read_text().replace(">>ENG<<", ">>fra<<"))
    translator = Translator(folder, to="fra", engine="torch")
    assert translator.languages == ("zh", "fr")
    with pytest.raises(NmtxError, match="a catalogue for de"):
        translator.translate_document(write(tmp_path / "a.po", ['msgid ""', 'msgstr "Language: de\\n"']))


def test_two_arguments_that_are_spelt_alike_keep_their_roles(marian):
    stored = open_model(marian[0])
    verifier = Verifier(stored.description, segmenter := Segmenter(stored.description, stored.vocabularies, None))
    ((segment,),) = segmenter.split([("%s喜欢%s。",)])
    first, second = segment.phrases
    assert verifier.keeps(segment, f"{first} likes {second}.")
    assert not verifier.keeps(segment, swapped := f"{second} is liked by {first}.")
    assert [len(part.masked.spans) for part in verifier.segments_to_retry(segment, swapped)] == [1, 1]


def test_a_documents_tags_come_back_from_a_published_model(translators, tmp_path):
    path = write(tmp_path / "a.vtt", ["WEBVTT", "", "00:01.000 --> 00:02.000", "她喜欢<b>猫</b>。"])
    translated = translators[1].translate_document(path)
    assert translated.index("<b>") < translated.index("</b>") and "&lt;" not in translated


def test_a_fine_tuned_model_of_format_1_keeps_its_family(marian, tmp_path):
    export.export_model(open_model(marian[0]), tmp_path)
    values = yaml.safe_load((tmp_path / "config.yaml").read_text()) | {"format": 1}
    del values["family"]
    for side in values["languages"].values():
        side["as_typed"] = True
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(values))
    assert StoredModel(tmp_path).family.name == "marian"
    assert Translator(tmp_path, engine="torch").translate(["她喜欢猫。"]) == ["She likes cats."]


def test_a_language_tag_holds_for_every_sentence_of_its_line(marian, translators):
    assert Translator(marian[0], to="ENG").translate(["她喜欢猫。"]) == ["She likes cats!"]
    assert translators[0].translate([">>ENG<< 她喜欢猫。她喜欢猫。"]) == ["She likes cats! She likes cats!"]
    with pytest.raises(NmtxError, match="use one of >>eng<< >>ENG<<"):
        translators[0].translate([">>fra<< 她喜欢猫。"])


def test_a_teacher_with_several_targets_is_told_the_corpuss(marian, tmp_path, caplog):
    train(settings_for(write(tmp_path / "a.zh", PLAIN), teacher=marian[0], budget={"steps": 1}), tmp_path / "model")
    assert (
        "target languages" not in caplog.text and StoredModel(tmp_path / "model").description.languages.codes[1] == "en"
    )
    assert target_of(open_model(marian[0]), "en") == "eng"
    with pytest.raises(NmtxError, match="`und` is not one of them"):
        target_of(open_model(marian[0]), "und")


def test_terms_and_spans_land_in_their_place(translators):
    lines = ["她喜欢绿茶。", "她喜欢咖啡。", "她喜欢https://example.com/a?b=1。", "她喜欢3847.25。"]
    for translator in translators:
        for beam in (1, 4):
            assert translator.translate(lines, beam) == [
                f"She likes {text}." for text in ("Oolong", "Kopi Luwak™", "https://example.com/a?b=1", "3847.25")
            ]


@pytest.mark.parametrize(
    ("languages", "source", "translation", "kept"),
    [
        ("en-de", "It is 1,500.5 and 15%.", "Es ist 1.500,5 und 15 %.", True),
        ("en-de", "It is 1,500.5.", "Es ist 15005.", False),
        ("en-de", "It is 1.125 m.", "Es ist 1125 m.", False),
        ("en-de", "It is 15%.", "Es ist 15.", False),
        ("en-de", "It is -15.", "Es ist 15.", False),
        ("en-de", "It has 3 million.", "Es hat 3 Millionen.", True),
        ("en-fr", "It is $50 at 10:30.", "C'est 50 $ à 10h30.", True),
        ("de-en", "Am 24.12.2020 geht es.", "It goes on 24 December 2020.", True),
        ("en-zh", "It has 2.5 million.", "它有250万。", True),
        ("zh-en", "它有300万元。", "It has 3 million yuan.", True),
        ("zh-en", "它有300万元。", "It has 300 million yuan.", False),
        ("zh-en", "有100、200和两张CD。", "There are 100, 200 and two CDs.", True),
        ("zh-en", "A型血的人有100元，我有一百元。", "A man with type A blood has 100 yuan, and I have 100.", True),
        ("en-de", "It has 1,500 dogs.", "Es hat 1,500 Hunde.", False),
        ("zh-en", "号码是138 1234 5678。", "It is 1234 138 5678.", False),
        ("zh-en", "它在10月1日。", "It is on January 10.", False),
        ("zh-en", "看a@b.org。", "See a@b.org a@b.org.", False),
    ],
)
def test_a_first_translation_stands_if_each_span_has_its_value(marian, languages, source, translation, kept):
    first, second = (Language(language=code, fold_width=True) for code in languages.split("-"))
    stored = open_model(marian[0])
    description = stored.description.model_copy(update={"languages": Languages(source=first, target=second)})
    verifier = Verifier(description, segmenter := Segmenter(description, stored.vocabularies, None))
    ((segment,),) = segmenter.split([(source,)])
    assert verifier.keeps(segment, translation) == kept


def test_a_clause_of_numbers_alone_is_copied_whole(translators):
    assert "500+600=1100" in translators[0].translate(["她喜欢100、200、300、400、500+600=1100、7、800/900%。"])[0]


SPANS = ["3847", "-2.75", "a@b.org", "{name}", "%s", "😀", "<br/>", "Zürich", "`ls  -l`", "http://x.io/" + "a" * 400]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(SPANS), min_size=1, unique=True), st.sampled_from([1, 4]), st.integers(0, 1))
def test_every_span_arrives_once(translators, spans, beam, engine):
    (choices,) = translators[engine].n_best([f"她喜欢<b>{'和'.join(spans)}和绿茶</b>和2万。"], 2, beam)
    for text, _ in choices:
        assert [text.count(span) for span in [*spans, "<b>", "</b>", "20,000"]] == [1] * (len(spans) + 3)
        assert "Oolong" in text and text.index("<b>") < text.index("</b>")


def test_fine_tuning_gives_a_model_of_ours_that_has_learned(marian, tmp_path):
    files = write(tmp_path / "a.zh", example("train.zh")[:400]), tmp_path / "a.en"
    write(files[1], [line.replace("likes", "reads") for line in example("train.en")[:400]])
    train(settings_for(*files, start_from=marian[0], network={}, budget={"epochs": 8}), tmp_path / "tuned")
    tuned = Translator(tmp_path / "tuned", glossary={"绿茶": "Oolong"})
    assert tuned.translate(["她喜欢猫。"]) == ["She reads cats."] and "Oolong" in tuned.translate(["她喜欢绿茶。"])[0]


def test_it_can_be_exported_and_explained(marian, tmp_path):
    folder, model, tokenizer = marian
    export_model(stored := open_model(folder), tmp_path)
    rows = [[*tokenizer.tokenize(line), "</s>"] for line in PLAIN]
    results = ctranslate2.Translator(str(tmp_path), compute_type="float32").translate_batch(rows, beam_size=1)
    found = stored.vocabularies.target.decode([stored.vocabularies.target.ids(each.hypotheses[0]) for each in results])
    assert found == their_greedy(model, tokenizer, PLAIN)
    assert explain(choose_model(folder), "她喜欢猫。", "She likes cats.").translation == "She likes cats."


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_gives_its_weights_and_never_runs(marian, tmp_path):
    folder = shutil.copytree(marian[0], tmp_path / "old", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(marian[1].state_dict(), folder / "pytorch_model.bin")
    assert Translator(folder, engine="torch").translate(["她喜欢猫。"]) == ["She likes cats."]
    torch.save({"a": Trap(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises(NmtxError, match="more than weights"):
        Translator(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["config.json", "vocab.json", "source.spm", "model.safetensors"])
@pytest.mark.parametrize("content", [None, b"", b"{}", b"[1", "half"])
def test_a_damaged_folder_gets_a_message(marian, tmp_path, name, content):
    path = shutil.copytree(marian[0], tmp_path / "opus") / name
    whole = path.read_bytes()
    path.unlink()
    if content is not None:
        path.write_bytes(whole[: len(whole) // 2] if content == "half" else content)
    with pytest.raises(NmtxError):
        open_model(path.parent).load()


@pytest.fixture
def hub(marian, tmp_path):
    """A mock of the hub on this machine, with the requests that it got."""
    files = {
        f"/team/opus/{path.name}": path.read_bytes() for path in marian[0].iterdir() if "target_vocab" not in path.name
    }
    files |= {path.replace("/opus/", "/mirrored/"): content for path, content in files.items()}
    files["/team/bert/config.json"] = json.dumps({"model_type": "bert"}).encode()
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(f"{self.path} {self.headers['User-Agent']}")
            repository, _, rest = self.path.partition("/resolve/")
            content = files.get(f"{repository}/{rest.partition('/')[2]}")
            self.send_response(404 if content is None else 200)
            if content is None and repository != "/team/mirrored":
                self.send_header("X-Error-Code", "EntryNotFound" if repository == "/team/opus" else "RepoNotFound")
            for key, value in {
                "X-Repo-Commit": "1" * 40,
                "ETag": hash(content),
                "Content-Length": len(content or b""),
            }.items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write((content or b"") * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            key: value for key, value in os.environ.items() if not key.startswith("HF_") and "proxy" not in key.lower()
        }
        yield env | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}, asked
        server.shutdown()


def test_a_hub_model_is_fetched_once_and_nothing_else_goes_there(hub, tmp_path):
    env, asked = hub

    def translate(name, **more):
        return nmtx("translate", "-m", name, "--text", "她喜欢猫。", env=env | more, cwd=tmp_path)

    assert translate("team/opus").stdout == "She likes cats.\n"
    assert "its architecture is bert" in translate("team/bert").stderr
    assert "nor a public model" in translate("team/none").stderr
    assert translate("team/mirrored").stdout == "She likes cats.\n"  # A mirror's 404 has no X-Error-Code.
    assert not any("torch/" in each or "agent" in each for each in asked)
    assert "HF_ENDPOINT" in translate("team/other", all_proxy="socks4://127.0.0.1:9").stderr
    asked.clear()
    (tmp_path / "models").mkdir()
    assert translate("team/opus").stdout == "She likes cats.\n"
    assert "could not be reached" in translate("team/other", HF_HUB_OFFLINE="1").stderr
    for local in ("opus", "./team/opus", "models/opus", "a/b/c"):
        assert "does not exist" in translate(local).stderr
    assert not asked


def test_whatever_a_transfer_raises_gives_a_message(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise RuntimeError("Data processing error: CAS service error")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nmtx.store.hub.hf_hub_download", fail)
    with pytest.raises(NmtxError, match=r"(?s)CAS service error.*HF_ENDPOINT"):
        open_model("team/unheard-of")
