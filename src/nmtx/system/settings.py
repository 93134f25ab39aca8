"""The strict base of all settings, and reading and writing them as YAML."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from nmtx import limits
from nmtx.errors import NmtxError


class Strict(BaseModel):
    """Immutable settings in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: object, origin: str, fix: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [cls._describe(problem) for problem in error.errors()[:3]]
            raise NmtxError(f"{origin}: {'; '.join(problems)}.", fix) from None

    @classmethod
    def _describe(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = {name.rpartition(".")[2]: name for name in _keys(cls)}
            near = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
            return f"unknown key `{key}`" + (f" (did you mean `{known[near[0]]}`?)" if near else "")
        cause = problem["msg"].removeprefix("Value error, ")
        return f"`{key}`: {cause}" if key else cause

    def to_yaml(self) -> str:
        values = self.model_dump(mode="json", exclude_none=True)
        return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    """Writes a list of numbers on one line."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, not any(isinstance(each, dict) for each in sequence))


def _keys(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, Strict):
        for name, field in annotation.model_fields.items():
            yield name
            yield from (f"{name}.{inner}" for inner in _keys(field.annotation))
    for argument in get_args(annotation):
        yield from _keys(argument)


def read_yaml(path: Path, fix: str) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(limits.CONFIG_BYTES + 1)
    if len(content) > limits.CONFIG_BYTES:
        raise NmtxError(f"{path} is over the limit of {limits.CONFIG_BYTES:,} bytes for settings.", fix)
    try:
        values = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise NmtxError(f"{path}{place}: not valid YAML: {error.problem}.", fix) from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise NmtxError(f"{path} is not YAML text in UTF-8.", fix) from None
    if not isinstance(values, dict | None):
        raise NmtxError(f"{path} does not hold `key: value` lines.", fix)
    return values or {}


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep the last in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen or key.value == "<<":
                raise yaml.MarkedYAMLError(problem="a repeated or merged key", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def holds_keys(path: Path, keys: frozenset[str]) -> bool:
    """Whether a file is one that nmtx wrote, rather than someone else's of the same name."""
    try:
        return keys <= read_yaml(path, "").keys()
    except (NmtxError, OSError):
        return False


def read_versioned(path: Path, supported: int, fix: str) -> dict[str, Any]:
    """As `read_yaml`, but a format from a later nmtx is refused."""
    values = read_yaml(path, fix)
    found = values.get("format")
    if isinstance(found, int) and found > supported:
        raise NmtxError(f"{path} has format {found}; this nmtx reads up to {supported}.", "upgrade nmtx.")
    return values
