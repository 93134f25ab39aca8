"""Every stated limit. They sit well above real use, and the manual gives each beside its feature."""

from typing import Literal

LINE_CHARACTERS = 1_000_000
DOCUMENT_CHARACTERS = 50_000_000
DOCUMENT_LINE_CHARACTERS = 200_000  # In subtitles and catalogues.
NESTING = 200  # Of elements in HTML and XML, and of values in JSON.
MARKDOWN_NESTING = 50  # Of quotes and lists. A list and its item are two.
DOCUMENT_TAGS = 4_000_000
UNPACKED_BYTES = 1_000_000_000  # Of a DOCX, EPUB or spreadsheet file.
MESSAGE_DEPTH = 20  # Of choices inside choices, in an ICU message.
EXPLAINED_CHARACTERS = 2_000
BEAM = 64
CONFIG_BYTES = 1_000_000
GLOSSARY_TERMS = 1_000_000
TERM_CHARACTERS = 200
MEMORY_SEGMENTS = 2_000_000

# Of `nmtx serve`; docs/serving.md lists them.
REQUEST_CHARACTERS = 100_000
REQUEST_TEXTS = 5_000
REQUEST_BYTES = 1_500_000  # A character may take twelve, as two escapes in JSON.
ALTERNATIVES = 10
UPLOAD_BYTES = 20_000_000
OPEN_REQUESTS = 256
OPEN_UPLOADS = 4
UPLOAD_CHARACTERS = 5_000_000  # Of text and markup, unpacked. Parsing takes a hundred times as many bytes.
UPLOAD_LINES = 200_000
SENDING_SECONDS = 60
SILENT_SECONDS = 10
STORED_BYTES = 200_000_000
STORED_SECONDS = 600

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
