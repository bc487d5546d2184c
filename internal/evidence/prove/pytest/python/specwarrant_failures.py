"""Tells a failed assertion from a crash."""

from __future__ import annotations

import ast
import traceback
from pathlib import Path

import pytest

TYPE_CHECKS = {"isinstance", "issubclass", "callable", "hasattr", "assertIsInstance", "assertIsNotNone"}


def asserted_in(error: BaseException, root: Path) -> str:
    """Returns the repository's file whose assertion of a value failed, or "" for any other failure."""
    if not isinstance(error, (AssertionError, pytest.fail.Exception)):
        return ""
    # pytest-timeout stops a test with pytest.fail.
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("Timeout"):
        return ""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename).resolve()
        is_library = "site-packages" in path.parts or "dist-packages" in path.parts
        if is_library or root not in path.parents or not path.is_file():
            continue
        check = check_at(path, frame.lineno or 0)
        reports_a_crash = error.__context__ is not None and always_fails(check)
        # A mutant that fails a check of a type did not keep the types, as when a negated guard returns None.
        if reports_a_crash or checks_a_type(check):
            return ""
        return path.relative_to(root).as_posix()
    return ""


def check_at(path: Path, line: int) -> ast.expr | None:
    """Returns what the assert statement on a line tests, or the call that is there."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, (ast.Assert, ast.Expr)) and node.lineno <= line <= (node.end_lineno or node.lineno):
            return node.test if isinstance(node, ast.Assert) else node.value
    return None


def called(node: ast.expr | None) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "attr", "") or getattr(node.func, "id", ""))


def always_fails(check: ast.expr | None) -> bool:
    return called(check) == "fail" or isinstance(check, ast.Constant)


def checks_a_type(check: ast.expr | None) -> bool:
    if isinstance(check, ast.BoolOp):
        return all(checks_a_type(part) for part in check.values)
    if isinstance(check, ast.Compare):
        right = check.comparators[0]
        is_not_none = isinstance(check.ops[0], (ast.IsNot, ast.NotEq)) and isinstance(right, ast.Constant) and right.value is None
        return is_not_none or "type" in (called(check.left), called(right))
    if isinstance(check, ast.Call) and check.args and called(check) in ("all", "assertTrue", "assertIs", "assertEqual"):
        first = check.args[0]
        return called(first) == "type" or checks_a_type(first.elt if isinstance(first, (ast.GeneratorExp, ast.ListComp)) else first)
    return called(check) in TYPE_CHECKS
