"""Rewrite the figures of the README and the docs from reports/*.json: python docs/figures.py

development.md says how a comment ties a figure to a report.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMENT = re.compile(r"<!--(.*?)-->", re.S)
NOT_MEASURED = "not measured:"
# Code, addresses, versions and the level of an interval hold no figures.
NO_FIGURES = re.compile(
    r"^```.*?^```|`[^`\n]+`|\]\([^)]*\)|\d+(\.\d+){2,}|95% (bootstrap )?interval"
    r"|(Python|CUDA|BY|BY-SA|BY-NC|BY-NC-SA|License|Apache)[ -]\d+\.\d+( to \d+\.\d+)?",
    re.S | re.M,
)
NUMBER = re.compile(r"(?<![\w.])(?<![A-Za-z]-)\d+(?:,\d{3})*(?:\.(\d+))?(%|M\b)?(?!\w)")
UNIT = re.compile(r"[ -](CPU[ -])?(m?s|seconds?|minutes?|hours?|[KMG]B|times|points|of \d+)\b")
SCALE = {"%": 100, "M": 1e-6}


def expand(pattern: str) -> list[str]:
    """`a/{b|c}/{d|e}` as a/b/d, a/b/e, a/c/d and a/c/e. Braces may nest."""
    done, open_ones, depth, inner = [], [""], 0, ""
    for char in pattern:
        depth -= char == "}"
        if depth:
            inner += char
        elif char == "}":
            open_ones, inner = [a + b for a in open_ones for b in expand(inner)], ""
        elif char == "|":
            done, open_ones = done + open_ones, [""]
        elif char != "{":
            open_ones = [start + char for start in open_ones]
        depth += char == "{"
    return done + open_ones


@cache
def _metrics(reports: Path) -> dict:
    return {path.stem: json.loads(path.read_bytes())["metrics"] for path in reports.glob("*.json")}


def value(path: str, reports: Path) -> float:
    """The number at `report/key/key`, or at `report/key / divisor`. A key may hold a slash."""
    rest, _, divisor = path.partition(" / ")
    node, rest = _metrics(reports), rest + "/"
    while rest:
        inside = {str(i): x for i, x in enumerate(node)} if isinstance(node, list) else node
        keys = list(inside) if isinstance(inside, dict) else []
        key = max((key for key in keys if rest.startswith(key + "/")), key=len, default=None)
        if key is None:
            raise ValueError(f"{path}: no {rest[:-1]!r} among {keys}")
        node, rest = inside[key], rest[len(key) + 1 :]
    node = node.get("value", node) if isinstance(node, dict) else node
    if not isinstance(node, int | float):
        raise ValueError(f"{path} is no number: {str(node)[:200]}")
    return node / float(divisor or 1)


def _blanked(pattern: re.Pattern, text: str) -> str:
    return pattern.sub(lambda found: "\0" * len(found[0]), text)


def _in_a_cell(number: re.Match) -> bool:
    """Whether it stands in a table, and in neither the header nor the first column."""
    before = number.string[: number.start()].rpartition("\n\n")[2]
    row = before.rpartition("\n")[2]
    return "\n" in before and row.startswith("|") and row.count("|") > 1


def ties(text: str) -> tuple[list[tuple[re.Match, str]], list[re.Match]]:
    """The numbers of a page that are tied, each with its path, and the other numbers."""
    prose = _blanked(NO_FIGURES, text)
    free, tied = list(NUMBER.finditer(_blanked(COMMENT, prose))), []
    for comment in COMMENT.finditer(prose):
        lines, start = text[slice(*comment.span(1))].strip(), comment.start()
        if lines.startswith(NOT_MEASURED):
            continue
        paths = [path for line in lines.splitlines() for path in expand(line.strip())]
        near = [n for n in free if prose.rfind("\n\n", 0, start) < n.start() < start]
        under_a_table = prose.endswith("|\n", 0, start)
        near = [n for n in near if _in_a_cell(n)] if under_a_table else near[-len(paths) :]
        if len(near) != len(paths):
            raise ValueError(f"{len(paths)} paths for {len(near)} figures: {lines}")
        tied += zip(near, paths, strict=True)
        free = [number for number in free if number not in near]
    return tied, free


def refreshed(text: str, reports: Path = ROOT / "reports") -> str:
    """The page with each tied figure as its report has it, rounded as it was written."""
    for number, path in sorted(ties(text)[0], key=lambda tie: -tie[0].start()):
        decimals, sign = number.groups("")
        figure = f"{value(path, reports) * SCALE.get(sign, 1):,.{len(decimals)}f}{sign}"
        text = text[: number.start()] + figure + text[number.end() :]
    return text


def untied(text: str) -> list[str]:
    """What looks measured and has no source, and what is declared not measured to no purpose."""
    found = []
    for number in ties(text)[1]:
        unit = UNIT.match(text, number.end())
        alone = text.endswith("| ", 0, number.start()) and text.startswith(" |", number.end())
        if unit or not number[0].isdigit() or (alone and _in_a_cell(number)):
            found.append(number[0] + (unit[0] if unit else ""))
    lists = re.findall(rf"<!-- {NOT_MEASURED}(.*?)-->", _blanked(NO_FIGURES, text), re.S)
    declared = {item.strip() for items in lists for item in items.split(";")}
    unused = [f"{item} (declared, but not on the page)" for item in sorted(declared - set(found))]
    return [figure for figure in dict.fromkeys(found) if figure not in declared] + unused


def main() -> int:
    status = 0
    for page in PAGES:
        text = page.read_text("utf-8")
        try:
            new = refreshed(text)
        except ValueError as error:
            print(f"{page.name}: {error}")
            status = 1
            continue
        if new != text:
            page.write_text(new, "utf-8", newline="")
            print(f"{page.name}: rewritten; read the sentences round the new figures")
        if loose := untied(new):
            print(f"{page.name}: tied to nothing: {'; '.join(loose)}")
    return status


if __name__ == "__main__":
    sys.exit(main())
