"""An explanation as one web page that holds its own style, script and numbers."""

import base64
import dataclasses
import json
from importlib.resources import files
from string import Template
from typing import Any

from pydantic import BaseModel
from torch import Tensor

from nmtx.explain.explanation import Explanation

_ASSETS = ("page.html", "page.css", "draw.js", "stages.js")
_LEFT_OUT = {"log_probabilities"}  # [T, V]. The steps hold the few that are shown.


def as_page(explanation: Explanation) -> str:
    assets = {name: (files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in _ASSETS}
    # With no "<" in it, nothing in the data can end its element. The script writes it only as text.
    data = json.dumps(_plain(explanation), separators=(",", ":")).replace("<", "\\u003c")
    script = assets["draw.js"] + assets["stages.js"]
    return Template(assets["page.html"]).substitute(style=assets["page.css"], data=data, script=script)


def _plain(value: Any) -> Any:
    if isinstance(value, Tensor):
        # Half precision holds the three digits that the page shows.
        half = value.detach().half().numpy().astype("<f2")
        return {"shape": list(value.shape), "half": base64.b64encode(half.tobytes()).decode()}
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {name: _plain(inner) for name, inner in vars(value).items() if name not in _LEFT_OUT}
    if hasattr(value, "_asdict"):
        return {name: _plain(inner) for name, inner in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
