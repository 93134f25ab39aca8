"""Every stated limit. They sit well above real use; docs/translating.md lists them."""

from typing import Literal

LINE_CHARACTERS = 1_000_000
DOCUMENT_CHARACTERS = 50_000_000
DOCUMENT_LINE_CHARACTERS = 200_000
MESSAGE_DEPTH = 20  # Of choices inside choices, in an ICU message.
EXPLAINED_CHARACTERS = 2_000
BEAM = 64
CONFIG_BYTES = 1_000_000
GLOSSARY_TERMS = 1_000_000
TERM_CHARACTERS = 200

# A training pair with a longer side is dropped; a longer sentence is translated in parts.
SENTENCE_CHARACTERS = 2_000
SENTENCE_PIECES = 250
POSITIONS = 1_024

VOCABULARY = 250_000
D_MODEL = 4_096
D_FF = 32_768
LAYERS = 64
PARAMETERS = 2_000_000_000
BATCH_TOKENS = 1_000_000
CORPUS_WEIGHT = 100

# For BLEU. sacreBLEU's other tokenisers download a model, and scoring never goes to the network.
Tokenizer = Literal["13a", "zh", "char", "intl", "none", "ja-mecab", "ko-mecab"]
