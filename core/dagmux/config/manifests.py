"""The files from which package installers read what to install."""

MANIFESTS = (
    "package.json", "package-lock.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", "bun.lock*",
    ".npmrc", "pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt",
    "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock", "environment.y*ml", "Cargo.toml", "Cargo.lock",
    "go.mod", "go.sum", "Gemfile", "Gemfile.lock", "*.gemspec", "composer.json", "composer.lock",
)  # fmt: skip
"""Each glob holds in any folder."""
