"""Reading one Specflow contract: its rules and the three extensions."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from dagmux.contracts import patterns
from dagmux.contracts.document import QUOTE_IT, Value
from dagmux.contracts.model import Consolidation, Contract, Library, Pattern, RequiredFile
from dagmux.contracts.scope import matcher

TESTS = ("**/*.{test,spec}.*", "**/{test,tests,__tests__}/**", "**/test_*.py", "**/*_test.*")
_IMPORTED = re.compile(
    r"""\b(?:from|import|require)[\s(]*['"]([^'"]+)['"]"""
    r"""|^\s*(?:from|import) (\w[\w.]*)(?: import| as |\s*$)""",
    re.MULTILINE,
)
_BEHAVIOR = ("forbidden_patterns", "required_patterns", "forbidden_domains", "allowed_domains")


def read_contract(document: Value, path: str) -> Contract:
    """Return the contract in `document`, which was read from `path` in the repository."""
    top = document.table(
        *("contract_meta", "journey_meta", "llm_policy", "rules", "test_quality"),
        *("anti_patterns", "completion_verification", "parallel_coordination"),
        *("non_negotiable_rules", "soft_rules"),
        llm_edit_policy="llm_policy",
    )
    name = (top["contract_meta"] or top["journey_meta"]).table("id")["id"].text() or PurePosixPath(path).stem
    policy = top["llm_policy"].table("enforce", "llm_may_modify_non_negotiables", enforce_contract="enforce")
    if _is_off(policy["enforce"]):
        return Contract(name, path)

    if top["rules"].is_table or not top["rules"]:
        hard, soft = (rules.entries() for rules in top["rules"].table("non_negotiable", "soft").values())
    else:
        hard, soft = top["rules"].entries(), []
    hard += top["non_negotiable_rules"].entries()
    soft += top["soft_rules"].entries()
    found: dict[str, list[Pattern]] = {"forbidden": [], "required": [], "advice": []}
    for kind, pattern in (pair for rule in hard for pair in _rule(rule)):
        found[kind].append(pattern)
    found["advice"] += map(_soft_rule, soft)

    anti = top["anti_patterns"].table("libraries", "patterns", "data_access")
    for section in (anti["patterns"], anti["data_access"]):
        lists = section.table("forbidden", "required")
        found["forbidden"] += (_pattern(entry, loose=True) for entry in lists["forbidden"].entries())
        # These name no files, so code cannot tell where the pattern should be.
        found["advice"] += (_advice(_pattern(entry, loose=True)) for entry in lists["required"].entries())
    weak_tests = top["test_quality"].table("forbidden_test_patterns")["forbidden_test_patterns"]
    found["forbidden"] += (_pattern(entry, scope=TESTS) for entry in weak_tests.entries())

    completion = top["completion_verification"].table("required_files")
    shared = top["parallel_coordination"].table("consolidation_files")["consolidation_files"]
    consolidation = [_consolidation(entry) for entry in shared.entries()]
    if _is_off(policy["llm_may_modify_non_negotiables"]):
        consolidation.append(Consolidation(path, "The contract does not let an agent change its rules."))
    return Contract(
        name,
        path,
        libraries=tuple(map(_library, anti["libraries"].table("forbidden")["forbidden"].entries())),
        forbidden=tuple(found["forbidden"]),
        required=tuple(found["required"]),
        required_files=tuple(map(_required_file, completion["required_files"].entries())),
        consolidation=tuple(consolidation),
        advice=tuple(found["advice"]),
    )


def _is_off(value: Value) -> bool:
    return value.text().lower() in ("false", "no", "off")


def _rule(value: Value) -> Iterator[tuple[str, Pattern]]:
    if not value.is_table:
        yield "advice", Pattern("", "", value.text())
        return
    rule = value.table("id", "title", "scope", "behavior", *_BEHAVIOR, rule="title", behavior_spec="behavior")
    inner = rule["behavior"].table(*_BEHAVIOR) if rule["behavior"].is_table else rule
    behavior = {key: inner[key] or rule[key] for key in _BEHAVIOR}
    title, scope = f"{rule['id'].text()} {rule['title'].text()}".strip(), _scope(rule["scope"])
    if not any(behavior.values()):
        said = "" if rule["behavior"].is_table else "; ".join(rule["behavior"].texts())
        yield "advice", Pattern("", "", said, rule=title, scope=scope)
    for kind in ("forbidden", "required"):
        for entry in behavior[f"{kind}_patterns"].entries():
            yield kind, _pattern(entry, rule=title, scope=scope)
    for key, words in (("forbidden_domains", "a URL at"), ("allowed_domains", "a URL outside")):
        if names := list(behavior[key].texts()):
            regex = patterns.domains(names, allowed=key == "allowed_domains")
            yield "forbidden", Pattern(f"{words} {', '.join(names)}", regex, rule=title, scope=scope)


def _scope(value: Value) -> tuple[str, ...]:
    scope = tuple(re.sub(r"^(!?)\.?/", r"\1", glob) for glob in value.texts())
    try:
        matcher(scope)
    except ValueError as error:
        raise value.invalid(str(error), "Use fewer alternatives in braces.") from None
    return scope


def _soft_rule(value: Value) -> Pattern:
    if not value.is_table:
        return Pattern("", "", value.text())
    rule = value.table("id", "title", "suggestion")
    return Pattern(
        "", "", rule["suggestion"].text(), rule=f"{rule['id'].text()} {rule['title'].text()}".strip()
    )


def _advice(pattern: Pattern) -> Pattern:
    return Pattern("", "", pattern.reason or f"Follow the pattern {pattern.written}")


def _pattern(value: Value, loose: bool = False, rule: str = "", scope: tuple[str, ...] = ()) -> Pattern:
    entry = value.record(
        "pattern", "message", "reason", "correct", "scope", description="reason", in_files="scope"
    )
    written = entry["pattern"].text()
    try:
        regex = patterns.translate(written, loose)
    except ValueError as error:
        hint = f"Write it as /regex/flags. {QUOTE_IT}"
        raise entry["pattern"].invalid(f"cannot use the pattern `{written}`: {error}", hint) from None
    reason = (entry["message"] or entry["reason"]).text()
    return Pattern(written, regex, reason, entry["correct"].text(), rule, _scope(entry["scope"]) or scope)


def _library(value: Value) -> Library:
    entry = value.record("name", "reason", "wrong", "correct")
    instead = entry["correct"].text()
    # An example with several imports does not say which of them is the wrong one.
    shown = [script or python for script, python in _IMPORTED.findall(entry["wrong"].text())]
    aliases = tuple(shown) if len(shown) == 1 and shown[0] not in instead else ()
    return Library(entry["name"].text(), aliases, entry["reason"].text(), instead)


def _required_file(value: Value) -> RequiredFile:
    entry = value.record("path", "must_contain")
    return RequiredFile(entry["path"].text().removeprefix("./"), entry["must_contain"].texts())


def _consolidation(value: Value) -> Consolidation:
    entry = value.record("path", "rule", "reason", "agent_instruction")
    (path,) = _scope(entry["path"])
    return Consolidation(path, (entry["reason"] or entry["rule"]).text(), entry["agent_instruction"].text())
