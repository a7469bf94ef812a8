"""Reading JUnit XML, vitest's and jest's JSON, and `incidents.json`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.files import parse_json, read_text
from dagmux.base.text import one_line, plain
from dagmux.errors import Invalid
from dagmux.formats.shared.fields import typed
from dagmux.formats.shared.paths import declared, is_outside
from dagmux.incidents.files import Files, is_test
from dagmux.incidents.model import Incident

_KNOWN = "Give JUnit XML (`pytest --junitxml`), `vitest --reporter=json` output, or an `incidents.json`."
_FRAME = re.compile(r'File "([^"\n]++)", line \d|(?<![^\s(\'"])((?:file://|[A-Za-z]:)?[^\s():\'"]++):\d')
_KIND = re.compile(r"^(?:E +)?(?:\w+\.)*(\w*(?:Error|Exception|Failed|Timeout))\b(.*)", re.MULTILINE)
_MODULE = re.compile(r"(?:cannot import name '\w+' from|AttributeError: module) '([\w.]+)'")
_MAX_TRACE = 20_000


class _Assertion(Struct, rename="camel"):
    status: Literal["passed", "failed", "skipped", "pending", "todo", "disabled", "focused"]
    title: str = ""
    full_name: str = ""
    failure_messages: list[str] | None = None


class _Suite(Struct, rename="camel"):
    name: str
    status: str = ""
    message: str | None = None
    assertion_results: list[_Assertion] = []


class _JestReport(Struct, rename="camel"):
    test_results: list[_Suite]


def read_reports(paths: Iterable[Path], files: Files) -> list[Incident]:
    """Return the failures in all reports. Repeats, such as a test's parameters, count as one incident."""
    merged: dict[Incident, Incident] = {}
    for path in paths:
        for incident in _read(path, files):
            same = replace(incident, count=0, message="")
            first = merged.get(same)
            merged[same] = replace(first, count=first.count + incident.count) if first else incident
    return [incident for incident in merged.values() if incident.count]


def _read(path: Path, files: Files) -> Iterator[Incident]:
    text = read_text(path).strip()
    if text.startswith("<"):
        return _junit(text, path, files)
    if not text.startswith(("{", "[")):
        raise Invalid(f"{path}: {'is neither XML nor JSON' if text else 'is empty'}", _KNOWN)
    data = parse_json(text, path)
    if isinstance(data, dict) and "testResults" in data:
        return _jest(typed(data, _JestReport, path), files)
    listed = data.get("incidents") if isinstance(data, dict) else data
    if not isinstance(listed, list):
        raise Invalid(f"{path}: holds neither `testResults` nor a list of incidents", _KNOWN)
    return (_listed(entry, f"{path}: incident {number}", files) for number, entry in enumerate(listed, 1))


def _listed(entry: Any, place: str, files: Files) -> Incident:
    incident = typed(entry, Incident, place)
    own = []
    for written in (incident.file or "", incident.test_file):
        bare = re.sub(r"(?::\d+)+$", "", written.strip())
        path = files.find(bare) or "".join(declared([bare], files.root)[:1])
        if is_outside(path) or "*" in path or not path.isprintable():
            raise Invalid(
                f"{place}: `{one_line(written)}` is no file of this repository", "Correct its path."
            )
        own.append(path.rstrip("/"))
    return replace(incident, file=own[0], test_file=own[1] or (own[0] if is_test(own[0]) else ""))


def _junit(text: str, path: Path, files: Files) -> Iterator[Incident]:
    from junitparser import Error, Failure, JUnitXml, JUnitXmlError

    if re.search(r"<!ENTITY", text.partition("<testsuite")[0]):
        raise Invalid(f"{path}: declares XML entities, which no test report needs", "Remove its DOCTYPE.")
    try:
        # Some tools leave colour codes in their reports, which XML forbids.
        suites = JUnitXml.fromstring(re.sub(r"^<\?xml[^>]*>", "", plain(text)))
        cases = [case for suite in suites for case in suite]
    except SyntaxError as error:
        raise Invalid(
            f"{path}: not valid XML: {error}", "Was the test run cut short? Run it again."
        ) from None
    except JUnitXmlError:
        raise Invalid(f"{path}: this XML holds no `testsuite`", _KNOWN) from None
    except RecursionError:
        raise Invalid(f"{path}: its suites are nested hundreds of levels deep", _KNOWN) from None
    for case in cases:
        for result in case.result:
            if isinstance(result, Failure | Error):
                trace = f"{result.message or ''}\n{result.text or ''}"
                classname, name = case.classname or "", case.name or ""
                test, symbol = _go_test(classname, trace, files), name
                if not test:
                    test, symbol = _test(case._elem.get("file") or "", classname, name, files)
                kind = result.type or type(result).__name__.lower()
                yield _incident("junit", test, symbol, trace, files, kind)


def _test(file: str, classname: str, name: str, files: Files) -> tuple[str, str]:
    """Return a JUnit case's file and name. pytest names a file that it cannot import by `name` alone."""
    if path := files.find(classname):
        return path, name
    path, classes = files.of_class(classname or name)
    if path.endswith(".py"):
        return path, "::".join([*classes, name.partition("[")[0]]) if classname else ""
    path = files.find(file) or path
    return path, name if path else f"{classname} {name}".strip()


def _go_test(package: str, trace: str, files: Files) -> str:
    """Go prints a test's file without its folder, so the package decides between files of one name."""
    name = re.search(r"(?<!\S)([\w-]++\.go):\d", trace[:_MAX_TRACE])
    return files.find(name[1], f"{package}/") if name and is_test(name[1]) else ""


def _jest(report: _JestReport, files: Files) -> Iterator[Incident]:
    for suite in report.test_results:
        test = files.find(suite.name)
        source = "jest" if files.uses_jest(test) else "vitest"
        failed = [one for one in suite.assertion_results if one.status == "failed"]
        for one in failed:
            trace = plain("\n".join(one.failure_messages or ()))
            yield _incident(source, test, (one.full_name or one.title).strip(), trace, files, "failure")
        if suite.status == "failed" and not failed:
            yield _incident(
                source, test, "" if test else suite.name, plain(suite.message or ""), files, "error"
            )


def _incident(source: str, test: str, symbol: str, trace: str, files: Files, kind: str) -> Incident:
    """Blame the innermost frame that is not a test, or else the module that the test is about."""
    if len(trace) > 2 * _MAX_TRACE:
        trace = f"{trace[:_MAX_TRACE]}\n{trace[-_MAX_TRACE:]}"
    written = [quoted or bare for quoted, bare in _FRAME.findall(trace)]
    # Python prints the innermost frame last, and other languages first.
    frames = [path for one in written if (path := files.find(one, test))][
        :: -1 if test.endswith(".py") else 1
    ]
    test = test or next(filter(is_test, frames), "")
    modules = [files.of_module(name, test) for name in _MODULE.findall(trace)]
    culprit = next((path for path in (*frames, *modules) if path and path != test and not is_test(path)), "")
    first = trace.strip().partition("\n")[0]
    error = _KIND.search(trace.replace("ImportError while importing", ""))
    asserts = first.startswith("assert ")
    return Incident(
        source="pytest" if test.endswith(".py") else source,
        file=culprit or files.subject(test) or files.only_import(test) or test,
        symbol=symbol,
        kind="AssertionError" if asserts else error[1] if error else kind.rpartition(".")[2],
        test_file=test,
        message=one_line(error[1] + error[2] if error and not asserts else first, 300),
    )
