"""Finding and reading the contract files that the configuration names."""

import os
from collections.abc import Sequence
from pathlib import Path

from dagmux.contracts.model import Contract
from dagmux.errors import Invalid


def load_contracts(root: Path, globs: Sequence[str]) -> tuple[Contract, ...]:
    """Return the contracts that `globs` match under `root`. A folder stands for its YAML files."""
    if not globs:
        return ()
    from dagmux.contracts.document import read_documents
    from dagmux.contracts.specflow import read_contract

    contracts = []
    for path in dict.fromkeys(path for glob in globs for path in _files(root, glob)):
        contracts += [
            read_contract(document, os.path.relpath(path, root)) for document in read_documents(path)
        ]
    return tuple(contracts)


def _files(root: Path, pattern: str) -> list[Path]:
    from wcmatch import glob

    if (root / pattern).is_file():
        return [root / pattern]
    wanted = f"{glob.escape(pattern)}/*.{{yml,yaml}}" if (root / pattern).is_dir() else pattern
    names = glob.glob(wanted, root_dir=root, flags=glob.GLOBSTAR | glob.BRACE | glob.NODIR)
    if not names:
        raise Invalid(
            f"{root / pattern}: no contract file matches",
            "Correct `contracts` in the configuration; its globs start at the repository's root.",
        )
    return [root / name for name in sorted(names)]
