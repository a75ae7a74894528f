"""List the forms of the catalogue that match no logging call in a source tree of Hermes.

The tree is a checkout or a site-packages folder. It is parsed, never run. Each call is rendered
with stand-in values, so a line that is pieced together across functions can be listed in error.
"""

import argparse
import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from hermes_otel.hermes.catalogue import CATALOGUE, read_line
from hermes_otel.hermes.drift import resembles
from hermes_otel.hermes.endings import END_REASONS
from hermes_otel.hermes.lines.forms import CatalogueEntry

LOGS = re.compile(r"debug|info|warning|error|exception|critical|(?:.*_)?(?:log|warn)(?:_.*)?")
PLACEHOLDER = re.compile(r"%[-+ 0#]*\d*(?:\.\d+)?([sdifr])")
STAND_INS = {"d": "1", "i": "1", "f": "1.5", "r": "'x'"}
ANY = "\0"  # a value of unknown type
MOST_RENDERINGS, DEEPEST = 24, 5


class LoggingCall(NamedTuple):
    logger: str
    is_debug: bool
    messages: set[str]  # what it may log


class Module:
    def __init__(self, path: Path) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.nodes = list(ast.walk(ast.parse(path.read_bytes())))
        self.assigned: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            for target in node.targets if isinstance(node, ast.Assign) else ():
                if isinstance(target, ast.Name | ast.Attribute):
                    self.assigned[last_name(target)].append(node.value)

    def calls(self, logger: str) -> Iterator[LoggingCall]:
        logged: set[ast.AST] = set()
        for node in self.nodes:
            if isinstance(node, ast.Constant) and node not in logged:
                # A format that is handed to a helper, at a level that cannot be told.
                if isinstance(node.value, str) and PLACEHOLDER.search(node.value):
                    yield LoggingCall(logger, False, with_stand_ins(self.filled(node.value, [])[0]))
            elif isinstance(node, ast.Call) and LOGS.fullmatch(name := last_name(node.func)):
                logged.update(ast.walk(node))
                messages = {
                    message
                    for start in range(min(2, len(node.args)))  # `log` takes its level first
                    for template in self.texts(node.args[start])
                    for text in self.filled(template, node.args[start + 1 :])
                    for message in with_stand_ins(text)
                }
                yield LoggingCall(logger, name == "debug", messages)

    def end_reasons(self) -> set[str]:
        values = [v for name, vs in self.assigned.items() if "turn_exit_reason" in name for v in vs]
        values += [
            node.value
            for node in self.nodes
            if isinstance(node, ast.keyword) and node.arg == "turn_exit_reason"
        ]
        names = (text.partition("(")[0] for value in values for text in self.texts(value))
        return set(filter(str.isidentifier, names))

    def texts(self, node: ast.expr, depth: int = 0) -> list[str]:
        def of(*parts: ast.expr) -> list[list[str]]:
            return [self.texts(part, depth + 1) for part in parts]

        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case _ if depth > DEEPEST:
                return [ANY]
            case ast.JoinedStr(values=parts):
                return joined(of(*parts))
            case ast.BinOp(op=ast.Add()):
                return joined(of(node.left, node.right))
            case ast.IfExp():
                return [text for texts in of(node.body, node.orelse) for text in texts]
            case ast.FormattedValue():
                return self.texts(node.value, depth + 1)
            case ast.Name() if node.id in self.assigned:
                known = [text for texts in of(*self.assigned[node.id][:4]) for text in texts]
                return list(dict.fromkeys([ANY, *known]))
        return [ANY]

    def filled(self, template: str, arguments: list[ast.expr]) -> list[str]:
        first, *rest = PLACEHOLDER.split(template)
        choices = [[first]]
        for index, (conversion, literal) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
            if conversion != "s":
                choices.append([STAND_INS[conversion]])
            else:
                choices.append(self.texts(arguments[index]) if arguments[index:] else [ANY])
            choices.append([literal])
        return joined(choices)


def last_name(node: ast.expr) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def joined(choices: list[list[str]]) -> list[str]:
    return ["".join(parts) for parts in islice(product(*choices), MOST_RENDERINGS)]


def with_stand_ins(text: str) -> set[str]:
    """An unknown value may be a word or a number. One at either end is often empty."""
    texts = (text, text.lstrip(ANY), text.strip(ANY)) if text.strip(ANY) else ()
    return {one.replace(ANY, value) for one in texts for value in ("x", "1")}


def source_files(tree: Path) -> list[Path]:
    for record in tree.glob("hermes_agent*.dist-info/RECORD"):
        names = (line.partition(",")[0] for line in record.read_text().splitlines())
        return [tree / name for name in names if name.endswith(".py")]
    others = {"tests", "node_modules", "venv", ".venv"}
    return [path for path in tree.rglob("*.py") if others.isdisjoint(path.relative_to(tree).parts)]


def read_tree(tree: Path) -> tuple[list[LoggingCall], set[str]]:
    """Its logging calls and its end reasons."""
    calls: list[LoggingCall] = []
    reasons: set[str] = set()
    for path in source_files(tree):
        try:
            module = Module(path)
        except SyntaxError:
            print(f"skipped {path}: it needs a newer Python", file=sys.stderr)
            continue
        calls += module.calls(".".join(path.relative_to(tree).with_suffix("").parts))
        reasons |= module.end_reasons()
    if not calls:
        sys.exit(f"{tree} has no logging calls. Give a checkout of Hermes, or its site-packages.")
    return calls, reasons


def messages_of(calls: list[LoggingCall], *, debug: bool) -> set[str]:
    return {message for call in calls if call.is_debug == debug for message in call.messages}


def look_alikes(calls: list[LoggingCall]) -> Iterator[str]:
    """Lines that would raise source_blind: new forms of a kind, or neighbours to list apart."""
    for call in calls:
        events = [read_line(message, logger=call.logger) for message in sorted(call.messages)]
        if not call.is_debug and not any(event.kind for event in events):
            alike = ((event.message, kind) for event in events if (kind := resembles(event)))
            for message, kind in islice(alike, 1):
                yield f"unlisted, and like {kind.__name__}: {message[:160]}"


def is_logged(entry: CatalogueEntry, messages: set[str]) -> bool:
    matches = filter(None, map(entry.pattern.match, messages))
    return any(entry.fields_in(found) is not None for found in matches)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--since", type=Path, help="list only what this older tree still logs")
    args = parser.parse_args()
    calls, reasons = read_tree(args.tree)
    shown, hidden = messages_of(calls, debug=False), messages_of(calls, debug=True)
    lost = [entry for entry in CATALOGUE if not is_logged(entry, shown)]
    if args.since:
        before = messages_of(read_tree(args.since)[0], debug=False)
        lost = [entry for entry in lost if is_logged(entry, before)]
    found = [
        f"{'only at DEBUG' if is_logged(entry, hidden) else 'not logged'}:"
        f" {entry.kind.__name__} {entry.form.wording}"
        for entry in lost
    ]
    found += [f"unknown end reason: {reason}" for reason in sorted(reasons - END_REASONS)]
    found += look_alikes(calls)
    print(*found, f"{len(found)} to look at, with {len(CATALOGUE)} forms checked", sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
