"""Proposes mutants of Python source. Usage: specwarrant_mutants.py REQUEST.json ANSWER.json"""

from __future__ import annotations

import ast
import json
import sys
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from importlib.util import decode_source
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypedDict

from specwarrant_values import BUILTIN

MAX_MUTANTS = 40

COMPARISONS: dict[type[ast.cmpop], tuple[str, str]] = {
    ast.Lt: ("<", "<="),
    ast.LtE: ("<=", "<"),
    ast.Gt: (">", ">="),
    ast.GtE: (">=", ">"),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
}

# No pair here turns an int into a float, as / and ** can.
OPERATORS: dict[type[ast.operator], tuple[str, str]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "+"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "*"),
}


class Kind(IntEnum):
    """The kinds of mutant, those that a test is likeliest to notice first."""

    RESULT = 0
    STORE = 1
    CONDITION = 2
    ARGUMENT = 3
    OPERATOR = 4
    LOCAL = 5
    CONSTANT = 6


class Edit(NamedTuple):
    """Replaces the bytes from start to end."""

    kind: Kind
    start: int
    end: int
    text: bytes


class Mutant(TypedDict):
    file: str
    line: int
    before: str
    after: str
    source: str


class Source:
    """A file in UTF-8, in which ast counts its columns."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.tree = ast.parse(text)
        self.data = text.encode()
        self.starts = [0]
        for line in self.data.split(b"\n"):
            self.starts.append(self.starts[-1] + len(line) + 1)

    def span(self, node: ast.expr) -> tuple[int, int]:
        start = self.starts[node.lineno - 1] + node.col_offset
        return start, self.starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)

    def wrap(self, kind: Kind, node: ast.expr, before: str, after: str) -> Edit:
        start, end = self.span(node)
        gap = b" " if self.data[start - 1 : start].isalpha() else b""
        return Edit(kind, start, end, gap + before.encode() + self.data[start:end] + after.encode())

    def value(self, kind: Kind, node: ast.expr | None) -> Iterator[Edit]:
        """Changes what an expression gives. Only a literal's type is known before it runs."""
        if isinstance(node, ast.Constant) and isinstance(node.value, (bool, int, float)):
            other = not node.value if isinstance(node.value, bool) else node.value + 1
            yield Edit(kind, *self.span(node), repr(other).encode())
        elif isinstance(node, ast.Constant) and node.value is None:
            return
        elif isinstance(node, (ast.Tuple, ast.Yield, ast.YieldFrom)):
            yield self.wrap(kind, node, BUILTIN + "((", "))")
        elif node is not None and not isinstance(node, (ast.Starred, ast.GeneratorExp, ast.Lambda)):
            yield self.wrap(kind, node, BUILTIN + "(", ")")

    def operator(self, left: ast.expr, right: ast.expr, swap: tuple[str, str] | None) -> Iterator[Edit]:
        start, end = self.span(left)[1], self.span(right)[0]
        if swap is None or b"#" in self.data[start:end]:
            return
        at = self.data.index(swap[0].encode(), start, end)
        yield Edit(Kind.OPERATOR, at, at + len(swap[0]), swap[1].encode())

    def edits(self, node: ast.AST) -> Iterator[Edit]:
        if isinstance(node, (ast.Return, ast.Yield)):
            yield from self.value(Kind.RESULT, node.value)
        elif isinstance(node, ast.Lambda):
            yield from self.value(Kind.LOCAL, node.body)
        elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield from self.value(Kind.STORE if isinstance(target, (ast.Attribute, ast.Subscript)) else Kind.LOCAL, node.value)
        elif isinstance(node, (ast.If, ast.IfExp)):
            yield self.wrap(Kind.CONDITION, node.test, "not (", ")")
        elif isinstance(node, ast.comprehension):
            yield from (self.wrap(Kind.CONDITION, test, "not (", ")") for test in node.ifs)
        elif isinstance(node, ast.Call):
            for argument in [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg)]:
                yield from self.value(Kind.ARGUMENT, argument)
        elif isinstance(node, ast.Compare):
            yield from self.operator(node.left, node.comparators[0], COMPARISONS.get(type(node.ops[0])))
        elif isinstance(node, ast.BinOp):
            yield from self.operator(node.left, node.right, OPERATORS.get(type(node.op)))
        elif isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
            yield from self.value(Kind.CONSTANT, node)

    def line_of(self, edit: Edit) -> int:
        return self.data.count(b"\n", 0, edit.start) + 1

    def mutant(self, edit: Edit) -> Mutant:
        line = self.line_of(edit)
        text = (self.data[: edit.start] + edit.text + self.data[edit.end :]).decode()
        before = self.data.decode().split("\n")[line - 1].strip()
        after = text.split("\n")[line - 1].strip().replace(BUILTIN, "different")
        return Mutant(file=self.name, line=line, before=before, after=after, source=text)


def mutable_nodes(node: ast.AST, in_function: bool = False, in_while: bool = False) -> Iterator[tuple[ast.AST, bool]]:
    """Yields the nodes inside functions, each with whether it is in a while loop."""
    # Before Python 3.12, the nodes inside an f-string have the wrong positions.
    if isinstance(node, (ast.Assert, ast.JoinedStr)):
        return
    if in_function or isinstance(node, ast.Lambda):
        yield node, in_while
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list", "pattern"):
            continue
        is_body = field == "body" and isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda))
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from mutable_nodes(child, in_function or is_body, in_while or isinstance(node, ast.While))


def propose(root: Path, lines: dict[str, list[int]]) -> Iterator[Mutant]:
    """Takes one mutant of each kind in turn, so that the first few differ. Those that may loop forever come last."""
    ranked: list[tuple[tuple[bool, int, Kind], Source, Edit]] = []
    for name in sorted(lines):
        source, wanted = Source(name, decode_source((root / name).read_bytes())), set(lines[name])
        found: dict[tuple[int, bytes], tuple[Edit, bool]] = {}
        for node, in_while in mutable_nodes(source.tree):
            first = getattr(node, "lineno", 0)
            if first and wanted.isdisjoint(range(first, getattr(node, "end_lineno", first) + 1)):
                continue
            for edit in source.edits(node):
                if source.line_of(edit) in wanted:
                    found.setdefault((edit.start, edit.text), (edit, in_while and edit.kind != Kind.RESULT))
        taken: Counter[tuple[bool, Kind]] = Counter()
        # A function's main result tends to follow its guards, and a file's main function its helpers.
        for edit, may_loop in sorted(found.values(), key=lambda pair: -pair[0].start):
            ranked.append(((may_loop, taken[may_loop, edit.kind], edit.kind), source, edit))
            taken[may_loop, edit.kind] += 2 if edit.kind > Kind.CONDITION else 1
    for _, source, edit in sorted(ranked, key=lambda entry: entry[0]):
        yield source.mutant(edit)


if __name__ == "__main__":
    request = json.loads(Path(sys.argv[1]).read_bytes())
    mutants = islice(propose(Path(request["root"]), request["lines"]), MAX_MUTANTS)
    Path(sys.argv[2]).write_text(json.dumps(list(mutants)))
