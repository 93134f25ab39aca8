"""Formats that nmtx does not read. Taken as lines, they would be garbled, so they are refused by name."""

import re
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.text_files import suffix_of

_TEXT = {
    "YAML": ".yaml .yml",
    "TOML": ".toml",
    "a settings file": ".ini .cfg .conf .properties .plist",
    "a resource file": ".strings .stringsdict .xcstrings .resx .resw .ftl .rc .json5 .jsonc",
    "TMX": ".tmx",
    "TBX": ".tbx",
    "JSON Lines": ".jsonl .ndjson",
    "LaTeX": ".tex .ltx .sty .bib",
    "reStructuredText": ".rst",
    "AsciiDoc": ".adoc .asciidoc",
    "Typst": ".typ",
    "MDX": ".mdx",
    "RTF": ".rtf",
    "SVG": ".svg",
    "a notebook": ".ipynb .rmd .qmd",
    "a subtitle format that nmtx does not read": ".ttml .dfxp .sbv .smi",
    "source code": ".py .js .mjs .jsx .tsx .vue .svelte .java .kt .swift .c .h .cc .cpp .hpp .go .rs .rb .php .lua"
    " .bash .sh .bat .ps1 .sql .css .scss .dart .scala .r",
}
_BINARY = {
    ("PDF", "convert it first, as with `pdftotext`, or save it as DOCX."): ".pdf",
    ("a presentation", "save its outline as DOCX or as plain text first."): ".pptx .ppt .odp",
    ("a spreadsheet", "save the sheet as CSV first."): ".xlsx .xlsm .xls .ods",
    ("Parquet", "save the table as CSV first."): ".parquet",
    ("a word processor's file", "save it as DOCX or as plain text first."): ".doc .docm .odt .wps .pages",
    ("an e-book", "convert it to EPUB first."): ".mobi .azw3",
    ("a compiled catalogue", "turn it into a PO file with `msgunfmt`."): ".mo",
    ("an archive", "unpack it first."): ".zip .tar .tgz .7z .rar",
    ("an image", "nmtx reads text only."): ".png .jpg .jpeg .gif .webp",
}
# Czech, Polish and Tsonga have the suffixes of C#, Perl and TypeScript, so there the opening lines decide.
_ALSO_LANGUAGES = (".cs", ".pl", ".ts")
_CODE = re.compile(rb"\A#!|\A<\?xml|(?:[{]|[)\"'];)\s*$", re.MULTILINE)
AS_LINES = "to take it line by line all the same, add `--format text`."


def refuse_unsupported(path: Path) -> None:
    suffix = suffix_of(path)
    for (name, fix), suffixes in _BINARY.items():
        if suffix in suffixes.split():
            raise NmtxError(f"{path} is {name} ({suffix[1:].upper()}), which nmtx cannot take here.", fix)
    for name, suffixes in _TEXT.items():
        if suffix in suffixes.split():
            raise NmtxError(f"{path} is {name}, which nmtx cannot take here.", AS_LINES)
    if suffix in _ALSO_LANGUAGES and path.is_file():
        with path.open("rb") as file:
            if _CODE.search(file.read(2_000)):
                raise NmtxError(f"{path} is source code, which nmtx cannot take here.", AS_LINES)
