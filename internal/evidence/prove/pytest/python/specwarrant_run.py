"""Runs pytest, measuring lines or with one mutant in place. Usage: specwarrant_run.py REQUEST.json ANSWER.json"""

from __future__ import annotations

import ast
import builtins
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import TypedDict, TypeVar

import pytest
from specwarrant_failures import asserted_in
from specwarrant_lines import widen
from specwarrant_values import BUILTIN, Changer

Hook = TypeVar("Hook", bound="Callable[..., Iterator[None]]")


class Request(TypedDict):
    root: str
    # Node ids, from the current folder.
    tests: list[str]
    # The changed files, from the root.
    files: list[str]
    # The file that source replaces, or "" to measure the code as it is.
    mutated: str
    source: str
    cache: str


class Problem(TypedDict):
    # One of the Outcome values of the Go package prove.
    outcome: str
    detail: str
    asserted_in: str


class Answer(TypedDict):
    problems: list[Problem]
    ran: dict[str, list[int]]
    # Whether the mutant was imported, and changed a value if that is what it does.
    applied: bool


def hook_wrapper(hook: Hook) -> Hook:
    """Marks a hook that runs around the others. With an older pluggy, pytest's own decorator loses the hook's type."""
    pytest.hookimpl(hookwrapper=True)(hook)
    return hook


class Recorder:
    """A pytest plugin that notes each test that does not pass."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: list[Problem] = []
        self.collecting = False

    def note(self, outcome: str, detail: str, file: str = "") -> None:
        self.problems.append(Problem(outcome=outcome, detail=detail, asserted_in=file))

    @hook_wrapper
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        # The project's own --cov would replace the tracer, and write reports.
        early_config.known_args_namespace.no_cov = True
        yield

    @hook_wrapper
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        # The project's options may ask for report files, or for workers in other processes, which would have no mutant.
        vars(config.option).update(no_cov=True, xmlpath=None, htmlpath=None, basetemp=None, numprocesses=0, dist="no", maxfail=0)
        yield

    def pytest_collection(self) -> None:
        self.collecting = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.note("unbuilt", f"{report.nodeid}: {last_error(report.longreprtext)}")
        elif report.skipped:
            self.note("skipped", f"{report.nodeid} was skipped")

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            self.note("skipped", f"{item.nodeid} was deselected by the project's pytest options")

    @hook_wrapper
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Iterator[None]:
        # pytest's own hooks first put a unittest failure in call.
        yield
        if call.excinfo is not None and not call.excinfo.errisinstance((pytest.skip.Exception, pytest.xfail.Exception)):
            self.note("failed", f"{item.nodeid}: {call.excinfo.exconly()}", asserted_in(call.excinfo.value, self.root))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped or hasattr(report, "wasxfail"):
            self.problems = [problem for problem in self.problems if not problem["detail"].startswith(report.nodeid + ": ")]
            self.note("skipped", f"{report.nodeid} was skipped, or is expected to fail")


def last_error(text: str) -> str:
    errors = re.findall(r"^E +(.*)", text, re.MULTILINE)
    return str(errors[-1]) if errors else text


class Meter:
    """A pytest plugin that measures the lines that tests run, apart from those that an import runs."""

    def __init__(self, files: dict[str, str]) -> None:
        # A mutant's run measures nothing, and starts sooner without this import.
        import coverage  # type: ignore

        self.files = files
        self.context = "import"
        patterns = [re.sub(r"[\[\]*]", "?", path) for path in files]
        self.coverage = coverage.Coverage(data_file=None, config_file=False, include=patterns or [os.devnull])

    @contextmanager
    def within(self, context: str) -> Iterator[None]:
        outer, self.context = self.context, context
        if context != outer:
            self.coverage.switch_context(context)
        try:
            yield
        finally:
            self.context = outer
            if context != outer:
                self.coverage.switch_context(outer)

    @hook_wrapper
    def pytest_runtest_protocol(self) -> Iterator[None]:
        with self.within("test"):
            yield

    @contextmanager
    def measuring(self) -> Iterator[None]:
        execute = SourceFileLoader.exec_module

        # A test or a fixture may itself import a module.
        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            with self.within("import"):
                execute(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore
        self.coverage.start()
        yield
        self.coverage.stop()

    def ran(self) -> dict[str, list[int]]:
        data = self.coverage.get_data()
        data.set_query_contexts(["^test$"])
        seen = {path: set(data.lines(path) or []) for path in self.files}
        return {self.files[path]: sorted(widen(ast.parse(Path(path).read_bytes()).body, lines)) for path, lines in seen.items() if lines}


class Overlay:
    """Compiles the changed files afresh, and the mutant in its file's place, however the project is installed."""

    def __init__(self, files: dict[str, str], mutated: str, source: str) -> None:
        self.loaded = False
        cached = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            file = files.get(os.path.realpath(loader.path))
            if file is None:
                return cached(loader, name)
            self.loaded = self.loaded or file == mutated
            code: CodeType = compile(source if file == mutated else Path(loader.path).read_bytes(), loader.path, "exec", dont_inherit=True)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore


def run(request: Request) -> Answer:
    root, here = Path(request["root"]).resolve(), Path.cwd()
    # The working tree comes before any installed copy of the project.
    has_src_layout = (here / "src").is_dir() and not (here / "src" / "__init__.py").exists()
    sys.path[:0] = [str(here / "src"), str(here)] if has_src_layout else [str(here)]
    files = {os.path.realpath(root / name): name for name in request["files"]}
    arguments = ["-q", "--color=no", "--tb=short", "-o", "cache_dir=" + request["cache"], "-o", "log_file=", *request["tests"]]
    recorder, changer, overlay = Recorder(root), Changer(), Overlay(files, request["mutated"], request["source"])
    setattr(builtins, BUILTIN, changer.different)
    ran: dict[str, list[int]] = {}
    if request["mutated"]:
        code = pytest.main(arguments, [recorder])
    else:
        meter = Meter(files)
        with meter.measuring():
            code = pytest.main(arguments, [recorder, meter])
        ran = meter.ran()
    if code != pytest.ExitCode.OK and not recorder.problems:
        is_absent = recorder.collecting and code in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.NO_TESTS_COLLECTED)
        # With no detail, the caller quotes pytest's output.
        recorder.note("skipped" if is_absent else "failed" if recorder.collecting else "unbuilt", "")
    applied = overlay.loaded and (changer.changed or BUILTIN not in request["source"])
    return Answer(problems=recorder.problems, ran=ran, applied=applied)


if __name__ == "__main__":
    request_file, answer_file = Path(sys.argv[1]), Path(sys.argv[2])
    answer_file.write_text(json.dumps(run(json.loads(request_file.read_bytes()))))
