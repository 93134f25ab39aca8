"""Small OPUS-MT look-alikes, built with transformers itself."""

import json
import random
import warnings

import sentencepiece
import torch
from conftest import example
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

TAGS = [">>eng<<", ">>ENG<<"]  # The second asks for a "!" in place of the full stop.
COPIED = ["X", "Y", "Z", "Q", "Acme", "Oolong", "[", "]", "*"]


def pairs():
    """The examples, and some in which a word is to be copied, as the real models have learned to."""
    dice, plain = random.Random(0), list(zip(example("train.zh"), example("train.en"), strict=True))
    words = [dice.choice([*COPIED, str(dice.randrange(10_000))]) for _ in range(300)]
    tagged = [(f"{TAGS[1]} {zh}", en.replace(".", "!")) for zh, en in plain[::10]]
    return plain + tagged + [(f"她喜欢{word}。", f"She likes {word}.") for word in words]


def build(folder, steps=0, separate=False, target_lacks="", **changes):
    folder.mkdir(parents=True)
    sides = []
    for name, texts in zip(("source", "target"), zip(*pairs(), strict=True), strict=True):
        with (folder / f"{name}.spm").open("wb") as file:
            options = {"vocab_size": 250, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2}
            texts = (text.removeprefix(TAGS[1]) for text in texts)
            texts = (text.replace(target_lacks, "") if name == "target" else text for text in texts)
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=texts, model_writer=file, num_threads=1, **options
            )
        processor = sentencepiece.SentencePieceProcessor(model_file=file.name)
        sides.append([processor.id_to_piece(index) for index in range(3, len(processor))])
    sides[0].remove("?")  # Real vocabularies leave some pieces out.
    for name, pieces in {"vocab": sides[0] + sides[1] * (not separate), "target_vocab": sides[1]}.items():
        ordinary = sorted(set(pieces)) + TAGS
        ordinary += [f"<spare{number}>" for number in range(500 - len(ordinary))]
        ids = {piece: index for index, piece in enumerate(["</s>", "<unk>", *ordinary, "<pad>"])}
        (folder / f"{name}.json").write_text(json.dumps(ids))
    with warnings.catch_warnings(action="ignore"):  # It recommends sacremoses, which it then never uses.
        files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json", "target_vocab.json")]
        tokenizer = MarianTokenizer(*files, source_lang="zho", target_lang="eng", separate_vocabs=separate)
    sizes = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in _SIZES.items()}
    values = {"d_model": 64, "activation_function": "swish", "scale_embedding": True, "dropout": 0.0, "init_std": 0.06}
    special = {"vocab_size": 503, "pad_token_id": 502, "decoder_start_token_id": 502}
    torch.manual_seed(0)
    model = MarianMTModel(
        MarianConfig(**sizes | values | special | changes, share_encoder_decoder_embeddings=not separate)
    )
    for tensor in [model.final_logits_bias, *(each for each in model.parameters() if each.ndim == 1)]:
        tensor.data += 0.1 * torch.randn_like(tensor)  # So that a forgotten gain or bias shows.
    _train(model, tokenizer, steps)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval(), tokenizer


_SIZES = {"layers": 2, "ffn_dim": 96, "attention_heads": 4}


def _train(model, tokenizer, steps):
    dice, data, optimizer = random.Random(0), pairs(), torch.optim.Adam(model.parameters(), betas=(0.9, 0.98))
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.005 * min((step + 1) / 30, 2 - 2 * step / steps, 1)
        sources, targets = map(list, zip(*dice.sample(data, 32), strict=True))
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
