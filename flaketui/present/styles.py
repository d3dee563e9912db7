"""What each style name looks like, and the ASCII stand-in for each glyph.

Blue and orange replace green and red for colour-blind readers, and colour is never the only signal.
"""

_SHAPES = {"heading": "bold", "key": "bold", "cursor": "reverse", "cursor.idle": "underline"}


def _colours(flaky: str, failed: str, good: str, quiet: str, outage: str) -> dict[str, str]:
    return {
        **_SHAPES,
        "flaky": flaky, "failed": f"bold {failed}", "passed": quiet, "skipped": quiet,
        "good": good, "quiet": quiet, "outage": outage, "key": f"bold {good}",
        "line.0": flaky, "line.1": good, "line.2": outage, "line.3": failed,
        "heat.0": quiet, "heat.1": flaky, "heat.2": f"reverse {flaky}",
        "heat.3": f"reverse {failed}", "heat.4": f"bold reverse {failed}",
    }  # fmt: skip


PALETTES: dict[str, dict[str, str]] = {
    "dark": {
        **_colours("#ffd75f", "#ff875f", "#5fafff", "#949494", "#d787ff"),
        "heat.1": "#e4e4e4 on #3a3a3a",
        "heat.2": "#ffffff on #875f00",
        "heat.3": "#000000 on #d78700",
        "heat.4": "bold #000000 on #ff875f",
        "cursor": "bold on #005f87",
        "cursor.idle": "on #3a3a3a",
    },
    "light": {
        **_colours("#875f00", "#af0000", "#005faf", "#626262", "#8700af"),
        "heat.1": "#121212 on #ffffd7",
        "heat.2": "#121212 on #ffd787",
        "heat.3": "#121212 on #ffaf5f",
        "heat.4": "bold #ffffff on #af0000",
        "cursor": "bold on #afd7ff",
        "cursor.idle": "on #dadada",
    },
    "terminal": _colours("yellow", "red", "blue", "dim", "magenta"),
    "plain": _colours("default", "default", "default", "default", "default"),
}

LEGEND = ". pass  ~ flaky  x fail  - skipped  ! outage  | change"
SHADES = " ░▒▓█"
BLOCKS = "▁▂▃▄▅▆▇█"
# Each glyph becomes exactly one character, so that the layout does not change.
ASCII = str.maketrans(
    "░▒▓" + BLOCKS + "‹›·…×→←–▼─│┌┐└┘┤├┬┴┼",
    ".:*" + "_.:-=+*#" + "<>-~x><-v-|+++++++++",
)
