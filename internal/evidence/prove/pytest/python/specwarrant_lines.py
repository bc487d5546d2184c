"""Widens the lines that coverage.py saw to whole statements, and to the headers above them."""

from __future__ import annotations

import ast

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def first_line(statement: ast.stmt) -> int:
    decorators = statement.decorator_list if isinstance(statement, DEFINITIONS) else []
    return min([statement.lineno, *(decorator.lineno for decorator in decorators)])


def blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    """Returns a compound statement's blocks in order, those of its except and case clauses included."""
    clauses = [*getattr(node, "handlers", []), *getattr(node, "cases", [])]
    blocks = [getattr(node, "body", []), *(clause.body for clause in clauses), getattr(node, "orelse", []), getattr(node, "finalbody", [])]
    return [block for block in blocks if block]


def widen(block: list[ast.stmt], seen: set[int]) -> set[int]:
    ran: set[int] = set()
    # Python runs nothing for a docstring or a declaration, so these count with the rest of their block.
    silent: set[int] = set()
    for statement in block:
        start, blocks = first_line(statement), blocks_of(statement)
        if not blocks:
            lines = range(start, (statement.end_lineno or start) + 1)
            is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            is_declaration = isinstance(statement, ast.AnnAssign) and statement.value is None
            if not seen.isdisjoint(lines):
                ran.update(lines)
            elif is_constant or is_declaration or isinstance(statement, (ast.Global, ast.Nonlocal)):
                silent.update(lines)
        for inner in blocks:
            header, body = range(start, first_line(inner[0])), widen(inner, seen)
            if body or not seen.isdisjoint(header):
                ran.update(header, body)
            start = (inner[-1].end_lineno or start) + 1
    return ran | silent if ran else ran
