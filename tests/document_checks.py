"""Stand-ins for a model, and each format's structure as another parser reads it."""

import csv
import json
import re
from io import BytesIO, StringIO
from xml.etree import ElementTree
from zipfile import ZipFile

import cmarkgfm
import html5lib
from cmarkgfm.cmark import Options

from nmtx.formats.documents import extract
from nmtx.formats.documents.source import Source

NASTY = """"x' <y | & *z_ [w] \\ $ `,;"""


def unchanged(text):
    return text


def nasty(text):
    """Changes every word, and adds what has a meaning in some format."""
    return tuple(
        re.sub(r"[^\W\d_]+", lambda _: f"Wört {NASTY} mot", item) if isinstance(item, str) else item for item in text
    )


def rebuilt(path, model, languages=("zh", "zh"), **options):
    document = extract(Source(path, languages, **options))
    return document.rebuild({text: model(text) for text in document.texts()})


def texts_of(path, languages=("zh", "en"), **options):
    """With `_` for each span."""
    texts = extract(Source(path, languages, **options)).texts()
    return ["".join(item if isinstance(item, str) else "_" for item in text) for text in texts]


def html_shape(text):
    root = html5lib.parse(text, namespaceHTMLElements=False)
    translated = ("title", "alt", "placeholder")
    return [
        (
            each.tag,
            {name: value for name, value in each.attrib.items() if name not in translated and "lang" not in name},
            "".join(each.itertext()) if each.tag in ("code", "pre", "script", "style") else len(each),
        )
        for each in root.iter()
        if isinstance(each.tag, str) and each.tag != "meta"
    ]


def markdown_shape(text):
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    html = cmarkgfm.markdown_to_html_with_extensions(text, options, ["table", "strikethrough", "tasklist"])
    return html_shape(re.sub('<a id="[^"]*"></a>', "", html))


def xml_shape(text):
    def attributes(element):
        return {name: value for name, value in element.attrib.items() if not name.endswith("}space")}

    return [(each.tag, attributes(each), len(each)) for each in ElementTree.fromstring(text).iter()]


def json_shape(text):
    def shape(value):
        if isinstance(value, dict):
            return [(key, shape(inner)) for key, inner in value.items()]
        return list(map(shape, value)) if isinstance(value, list) else "" if isinstance(value, str) else value

    return shape(json.loads(text.removeprefix("\ufeff")))


def rows_of(text, delimiter=","):
    return list(csv.reader(StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=delimiter))


def members_of(archive):
    with ZipFile(BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}
