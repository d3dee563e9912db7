"""From the lines that flaketui_hunt writes to the outcomes of trials."""

from collections.abc import Mapping, Sequence

from flaketui.runners.conditions import Setup
from flaketui.runners.plans import Line
from flaketui.runners.trials import Case, Leak, Outcome, Undo


def outcomes(
    setups: Sequence[Setup],
    cases: Mapping[str, Case],
    lines: Sequence[Line],
    beside: Sequence[Line],
    exited: bool,
) -> list[Outcome]:
    """`lines` are from the pytest that ran the target, and `beside` from its neighbour."""
    by_neighbour = {name: ok for line in beside for name, ok in line.get("passed", {}).items()}
    found: list[Outcome] = []
    current = Outcome(None)
    for line in lines:
        if "started" in line:
            passed = by_neighbour | line["passed"]
            others = {each: passed.get(cases[each].name) for each in setups[len(found)].other_tests}
            current = Outcome(
                failed=True,
                message="The process ended while the test was running.",
                others_not_run=tuple(each for each, ok in others.items() if ok is None),
                others_failed=tuple(each for each, ok in others.items() if ok is False),
                leaks=tuple(map(_leak, line["leaks"])),
            )
        elif "failed" in line:
            drawn = line.pop("generators", [])
            fields: Line = {key: tuple(e) if isinstance(e, list) else e for key, e in line.items()}
            generators = tuple(_generator(*each) for each in drawn if each)
            current = current._replace(**fields, draws=bool(drawn), generators=generators)
        elif "ended" in line:
            found.append(current)
            current = Outcome(None)
    return [*found, current] if current.failed is not None and exited else found


def _leak(found: Line) -> Leak:
    stack = tuple(found["stack"])
    file, _, number = stack[0].rpartition(":") if stack else (None, "", "")
    undo = Undo(*found["undo"]) if found["undo"] else None
    return Leak(
        found["name"], file, int(number) if number else None, found["change"],
        found["in_library"], stack, found["fixture"], undo,
    )  # fmt: skip


def _generator(module: str, file: str | None, attribute: str) -> Leak:
    path = f".{attribute}" if attribute else ""
    return Leak(module + path, undo=Undo(None, (), (), (), None, module, file, path))
