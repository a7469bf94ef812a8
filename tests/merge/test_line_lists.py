"""The merge of files that are plain lists, with either side as ours."""

import pytest

from dagmux.merge.structured import merge
from tests.merge.joins import assert_joined

GO_MOD = "module m\n\ngo 1.22\n\nrequire (\n\ta.io/a v1.0.0\n@@)\n"


def maven(artifact, version=1):
    fields = f"<groupId>g</groupId>\n<artifactId>{artifact}</artifactId>\n<version>{version}</version>"
    return f"<dependency>\n{fields}\n</dependency>\n"


def nuget(package, version=1):
    return f'  <PackageReference Include="{package}" Version="{version}" />\n'


def submodule(name, host="h"):
    return f'[submodule "{name}"]\n\tpath = {name}\n\turl = https://{host}/{name}\n'


# The file's path, its text with a hole, and what fills the hole in the base, ours, theirs and the result.
# Without a result, the two sides' additions follow one another.
JOINED = {
    "authors": (
        "AUTHORS.rst",
        "People\n======\n\n- Z\n- A\n@@",
        "",
        "- C <c@example.com>\n",
        "- B (`@b`_)\n",
    ),
    "sorted requirements": (
        "requirements.txt",
        "attrs\n@@",
        "",
        "rich>=13\n",
        "Flask\n",
        "Flask\nrich>=13\n",
    ),
    "unsorted requirements": ("requirements/dev.in", "-r base.in\nz\na\n@@", "", "rich\n", "flask[async]\n"),
    "no final newline": ("dev-requirements.txt", "a@@", "", "\nc", "\nb", "\nb\nc"),
    "a shared addition": ("requirements.txt", "a\n@@", "", "b\nd\n", "c\nd\n", "b\nc\nd\n"),
    "an addition beside an upgrade": ("requirements.txt", "@@", "a==1\n", "a==2\n", "a==1\nb\n", "a==2\nb\n"),
    "modules": (
        "go.mod",
        GO_MOD,
        "",
        "\tc.io/c v1.0.0\n",
        "\tb.io/b v0.1.0 // indirect\n",
        "\tb.io/b v0.1.0 // indirect\n\tc.io/c v1.0.0\n",
    ),
    "ignored files": ("web/.gitignore", "z\n!keep\nb/\na/\n@@", "", "*.log\n", "dist/\n"),
    "ignored files in new groups": (".gitignore", "a\n@@", "", "\n# Python\n*.pyc\n", "\n# Node\ndist/\n"),
    "an item stays in its group": (".gitignore", "a\n@@", "", "\n# Python\nb\n", "c\n", "c\n\n# Python\nb\n"),
    "both create the list": (".gitignore", "@@", "", "b\n", "a\n", "a\nb\n"),
    "submodules": (".gitmodules", submodule("z") + "@@", "", submodule("c"), submodule("b")),
    "NuGet": ("A.csproj", f"<ItemGroup>\n{nuget('Z')}@@</ItemGroup>\n", "", nuget("C"), nuget("B")),
    "Maven": ("pom.xml", f"<dependencies>\n{maven('z')}@@</dependencies>\n", "", maven("c"), maven("b")),
    "Gradle": (
        "build.gradle.kts",
        'dependencies {\n  api("g:z:1")\n  api("g:a:1")\n@@}\n',
        "",
        '  implementation("g:c:1")\n',
        "  testImplementation(libs.b)\n",
    ),
}
REFUSED = {
    "one author, two addresses": ("AUTHORS", "@@", "", "B <b@example.com>\n", "B <b@example.org>\n"),
    "one package, two versions": ("requirements.txt", "a\n@@", "", "PyYAML>=6\n", "pyyaml<6\n"),
    "one package at two places": ("requirements.txt", "@@", "m\nn\n", "a_b\nm\nn\nx\n", "m\nn\na.b\n"),
    "neighbouring upgrades": ("requirements.txt", "@@", "a==1\nb==1\n", "a==2\nb==1\n", "a==1\nb==2\n"),
    "upgraded and removed": ("requirements.txt", "@@z\n", "a==1\n", "a==2\n", ""),
    "moved and removed": ("requirements.txt", "@@", "a\nb\nc\n", "b\nc\na==2\n", "b\nc\nd\n"),
    "replaced and removed": ("requirements.txt", "@@", "a\nb\nc\n", "b\nc\nz\n", "b\nc\nd\n"),
    "an option": ("requirements.txt", "a\n@@", "", "--index-url https://x\n", "b\n"),
    "a compiled list": ("requirements.txt", "a==1\n    # via b\n@@", "", "c==1\n", "d==1\n"),
    "hashes": ("requirements.txt", "a==1 \\\n  --hash=x\n@@", "", "c==1\n", "d==1\n"),
    "a pattern that takes back": (".gitignore", "a\n@@", "", "*.log\n", "!keep.log\n"),
    "a pattern that takes back, in a group": (".gitignore", "a\n@@", "", "*.log\n", "\nb/*\n!b/x.log\n"),
    "one pattern in two groups": (".gitignore", "a\n@@", "", "\n# IDE\n.idea\n", "\n# Tools\n.idea\n"),
    "one module, two versions": ("go.mod", GO_MOD, "", "\tb.io/b v1.0.0\n", "\tb.io/b v1.1.0\n"),
    "two directives": ("go.mod", "module m\n@@", "", "go 1.22\n", "go 1.23\n"),
    "checksums": ("go.sum", "a v1 h1:x\n@@", "", "b v1 h1:x\n", "c v1 h1:x\n"),
    "one submodule, two sources": (".gitmodules", "@@", "", submodule("a"), submodule("a", "other")),
    "NuGet versions": ("A.csproj", "<ItemGroup>\n@@</ItemGroup>\n", "", nuget("A"), nuget("a", 2)),
    "Maven versions": ("pom.xml", "<dependencies>\n@@</dependencies>\n", "", maven("a"), maven("a", 2)),
    "Maven plugins": (
        "pom.xml",
        "<plugins>\n@@</plugins>\n",
        "",
        "<plugin>a</plugin>\n",
        "<plugin>b</plugin>\n",
    ),
    "Gradle statements": ("build.gradle", "test {\n@@}\n", "", "  a()\n", "  b()\n"),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", JOINED)
def test_entries_are_joined(name, newline):
    assert_joined(JOINED[name], newline)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    path, template, *parts = REFUSED[name]
    base, ours, theirs = (template.replace("@@", part).encode() for part in parts)
    assert merge(path, base, ours, theirs) is None
    assert merge(path, base, theirs, ours) is None
