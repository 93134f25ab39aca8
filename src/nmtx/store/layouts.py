"""The names of the files in a model folder. docs/formats.md describes them."""

from pathlib import Path

from nmtx.system.folders import Layout
from nmtx.text.vocabularies import SUBWORD_FILES

DEFAULT_FOLDER = Path("nmtx-model")
CONFIG, WEIGHTS = "config.yaml", "model.safetensors"
MODEL = Layout("a model", (WEIGHTS, CONFIG, *SUBWORD_FILES), CONFIG, frozenset({"format", "network", "long_source"}))

# What training keeps beside the model.
RECORD, CHECKPOINT, SETTINGS = "run.yaml", "checkpoint.safetensors", "settings.yaml"
LOG, CURVE, REPORT = "log.jsonl", "learning-curve.svg", "report.txt"
RUN_FILES = (CHECKPOINT, LOG, CURVE, SETTINGS, REPORT)
RUN = Layout("a model", (RECORD, *RUN_FILES, *MODEL.files), RECORD, frozenset({"format", "request", "plan"}))

# A published model, in the layout of transformers.
_MARIAN_FILES = ("config.json", "tokenizer_config.json", "vocab.json", "target_vocab.json", "pytorch_model.bin")
MARIAN = Layout("a model", (*_MARIAN_FILES, WEIGHTS, *SUBWORD_FILES), SUBWORD_FILES[0])

_EXPORT_RECORD = "exported-by-nmtx.txt"
_VOCABULARIES = ("source_vocabulary.json", "target_vocabulary.json", "shared_vocabulary.json")
CTRANSLATE2 = Layout(
    "an exported model", (_EXPORT_RECORD, "model.bin", "config.json", *_VOCABULARIES, *SUBWORD_FILES), _EXPORT_RECORD
)
