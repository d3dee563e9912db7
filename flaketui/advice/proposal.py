"""Holds a draft's experiment to the facts: its test must exist, and its request must be seen."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import inspect

from flaketui.advice.fact import Facts
from flaketui.hunt import experiments
from flaketui.hunt.experiments import KINDS, Experiment
from flaketui.model import full_name
from flaketui.trace_timeline import Request
from flaketui.workspace.project import pytest_node

_REQUEST = re.compile(
    r"\b(GET|POST|PUT|PATCH|DELETE|HEAD) ((?:https?:/)?/[!#-&(-_a-~]*?)[.,:;)]*(?![!#-&(-_a-~])"
)
_SEED = re.compile(r"\bseed (\d{1,10})\b")
# Whether the project at hand allows a kind is known only when the runner starts.
_KINDS_BY_RUNNER = {
    "playwright": ("delay", "after", "beside", "repeat", "load", "clock", "zone"),
    "pytest": tuple(kind for kind in KINDS if kind != "delay"),
    **dict.fromkeys(("jest", "vitest", "go"), ("load",)),
}
_HINTS = {
    "test": "another test's title",
    "milliseconds": f"{experiments.SHORTEST_DELAY_MS} to {experiments.LONGEST_DELAY_MS}",
    "time": "HH:MM",
}
_Choices = dict[str, list[str] | list[int] | None]
"""For each field of a kind, the values that it may have. None if they cannot be listed."""


def menu(facts: Facts) -> list[dict[str, object]]:
    """The experiments that fit these facts, for a model to read."""
    return [
        {"kind": kind, **{name: values or _HINTS[name] for name, values in fields.items()}}
        for kind, fields in _offered(facts)
    ]


def schema(facts: Facts) -> dict[str, object]:
    def of_kind(kind: str, fields: _Choices) -> dict[str, object]:
        properties: dict[str, object] = {"kind": {"type": "string", "enum": [kind]}}
        for field in msgspec.structs.fields(KINDS[kind]):
            is_number = isinstance(inspect.type_info(field.type), inspect.IntType)
            listed = {"enum": fields[field.name]} if fields[field.name] else {}
            properties[field.name] = {"type": "integer" if is_number else "string", **listed}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    return {"anyOf": [*(of_kind(*each) for each in _offered(facts)), {"type": "null"}]}


def checked(given: object, facts: Facts) -> Experiment:
    """With tests and requests named as a hunt names them. Raises ValueError with the reason."""
    experiment, offered = experiments.read_experiment(given), dict(_offered(facts))
    if (kind := str(experiment.__struct_config__.tag)) not in offered:
        raise ValueError(f"its kind must be one of: {', '.join(offered) or 'none, so give null'}")
    if isinstance(experiment, experiments.RunAfter | experiments.RunBeside):
        return type(experiment)(_full_name(experiment.test, facts))
    if isinstance(experiment, experiments.DelayRequest):
        pattern = _pattern(*experiment.request.split(" "))
        experiment = experiments.DelayRequest(pattern, experiment.milliseconds)
    for name, values in offered[kind].items():
        if values and getattr(experiment, name) not in values:
            raise ValueError(f"its {name} must be one in the facts: {', '.join(map(str, values))}")
    return experiment


def _offered(facts: Facts) -> Iterator[tuple[str, _Choices]]:
    # Source is left out, so that the same experiments are allowed wherever the model is.
    text = "\n".join(each.text for each in facts.listed if each.kind != "source")
    requests = (_pattern(*each) for each in _REQUEST.findall(text))
    seen: _Choices = {
        "request": list(dict.fromkeys(requests))[:10],
        "seed": sorted({int(each) for each in _SEED.findall(text)})[:10],
        "test": None if facts.other_tests else [],
    }
    for kind in _KINDS_BY_RUNNER.get(facts.test.runner or "pytest", ()) if facts.test else ():
        fields: _Choices = {}
        for field in msgspec.structs.fields(KINDS[kind]):
            fields[field.name] = seen.get(field.name)
            if isinstance(info := inspect.type_info(field.type), inspect.LiteralType):
                fields[field.name] = list(map(str, info.values))
        if [] not in fields.values():
            yield kind, fields


def _pattern(method: str, url: str) -> str:
    return Request(method, url, 0).pattern


def _full_name(name: str, facts: Facts) -> str:
    found = [
        each
        for each in facts.other_tests
        if name in (each.title, each.test_id, full_name(each))
        or ("::" in name and name == pytest_node(each))
    ]
    if len(found) > 1:
        names = "; ".join(map(full_name, found[:5]))
        raise ValueError(f"several tests have that title, so name one of: {names}")
    if not found:
        raise ValueError(f"no other test is named {name[:80]!r}")
    return full_name(found[0])
