"""A YAML file as values that know their line, so that each complaint can name its place."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from dagmux.base.files import read_text
from dagmux.errors import Invalid

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 200_000
"""Values are counted as they are read, since aliases let a small file stand for a huge one."""
QUOTE_IT = "Put a pattern, or any text with `: `, ` #` or a backslash in it, in single quotes."


def read_documents(path: Path) -> list[Value]:
    """Return the documents in a YAML file. Scalars stay text, so `no` and `1.10` mean what they say."""
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"{path}: larger than the limit of 1 MB", "Split it into several contracts.")
    # YAML reads a no-break space as a letter, which would quietly move a rule out of its section.
    if pasted := re.search(r"(?m)^[ -]*(?:\w+:)?\xa0", text):
        line = text.count("\n", 0, pasted.start()) + 1
        raise Invalid(f"{path}:{line}: laid out with a no-break space", "Replace those with plain spaces.")
    try:
        nodes = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else QUOTE_IT
        hint = "Remove the Markdown code fence." if text.lstrip().startswith("```") else hint
        raise Invalid(f"{path}:{line}: not valid YAML: {error.problem}", hint) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Invalid(f"{path}:{line}: holds a control character", "Remove it.") from None
    except RecursionError:
        raise Invalid(f"{path}: nested too deeply", "Flatten it; no contract needs 100 levels.") from None
    except ValueError:
        raise Invalid(f"{path}: not valid YAML: an escape names no character", QUOTE_IT) from None
    budget = iter(range(MAX_VALUES))
    documents = [value for node in nodes if (value := Value(path, "contract", node, budget))]
    if not documents:
        raise Invalid(f"{path}: holds no contract", "Write its rules, or remove the file.")
    return documents


class Value:
    """A value is a node of the document, or the absence of one."""

    def __init__(self, path: Path, name: str, node: yaml.Node | None, budget: Iterator[int]) -> None:
        self._path, self._name, self._node, self._budget = path, name, node, budget
        if next(budget, None) is None:
            raise self.invalid(f"more than {MAX_VALUES:,} values", "Use fewer rules or aliases.")

    def __bool__(self) -> bool:
        return self._node is not None and not self._node.tag.endswith(":null")

    @property
    def is_table(self) -> bool:
        return isinstance(self._node, yaml.MappingNode)

    def invalid(self, problem: str, hint: str) -> Invalid:
        line = self._node.start_mark.line + 1 if self._node else 1
        return Invalid(f"{self._path}:{line}: {problem}", hint)

    def table(self, *keys: str, **aliases: str) -> dict[str, Value]:
        """Return the values of `keys`. Each of `aliases` is another spelling of the key that it maps to.

        Other keys are Specflow's own, but a near miss would switch a rule off.
        """
        found = dict.fromkeys(keys, self._child("", None))
        for name, (key, node) in self._pairs().items():
            if name in keys:
                found[name] = self._child(name, node)
            elif name in aliases:
                found[aliases[name]] = found[aliases[name]] or self._child(name, node)
            elif near := difflib.get_close_matches(name.lower(), keys, n=1, cutoff=0.87):
                raise self._child(name, key).invalid(f"unknown key `{name}`", f"Did you mean `{near[0]}`?")
        return found

    def entries(self) -> list[Value]:
        """Return the items of a list; a lone value counts as a list of one."""
        if isinstance(self._node, yaml.SequenceNode):
            return [entry for node in self._node.value if (entry := self._child(self._name, node))]
        return [self] if self else []

    def record(self, first: str, *others: str, **aliases: str) -> dict[str, Value]:
        """Return a table that must have the key `first`. Bare text is short for that key alone."""
        if not self.is_table:
            found = dict.fromkeys(others, self._child("", None)) | {first: self}
        else:
            found = self.table(first, *others, **aliases)
        if not found[first].text():
            raise self.invalid(
                f"this entry of `{self._name}` has no `{first}`", "Add one, or remove the entry."
            )
        return found

    def text(self) -> str:
        if not self or self._node is None:
            return ""
        if not isinstance(self._node, yaml.ScalarNode):
            raise self.invalid(f"`{self._name}` must be text", QUOTE_IT)
        # PyYAML leaves an escaped pair, as JSON writes an emoji, as two halves that cannot be stored.
        return str(self._node.value).strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def texts(self) -> tuple[str, ...]:
        return tuple(text for entry in self.entries() if (text := entry.text()))

    def _child(self, name: str, node: yaml.Node | None) -> Value:
        return Value(self._path, name, node, self._budget)

    def _pairs(self, depth: int = 0) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if not self:
            return {}
        if not isinstance(self._node, yaml.MappingNode) or depth > 100:
            raise self.invalid(f"`{self._name}` must be a table", "Write it as indented `key: value` lines.")
        inherited, own = dict[str, tuple[yaml.Node, yaml.Node]](), dict[str, tuple[yaml.Node, yaml.Node]]()
        for key, node in self._node.value:
            name = self._child("a key", key).text()
            if name == "<<":
                for parent in self._child(name, node).entries():
                    inherited = parent._pairs(depth + 1) | inherited
            elif name in own:
                raise self._child(name, key).invalid(f"`{name}` stands here twice", "Join the two into one.")
            else:
                own[name] = key, node
        return inherited | own
