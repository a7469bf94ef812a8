"""Each language as a table of tree-sitter's node kinds. `table.py` explains the columns."""

from collections.abc import Mapping

from dagmux.merge.table import Language, Listing, Member

Members = Mapping[str, tuple[Member, ...]]


def _each(kinds: str, *rules: Member) -> Members:
    return dict.fromkeys(kinds.split(), rules)


def _lists(kinds: str, *listings: Listing) -> dict[str, tuple[Listing, ...]]:
    return dict.fromkeys(kinds.split(), listings)


def _commas(members: Members, under: str = "", after: str = "", having: str = "") -> Listing:
    return Listing(members, b",", under=under, after=after, having=having)


_DEFINITION = Member("definition")
_STATEMENT = Member("statement", "")
_KEY = Member("key", "key")
_ITEM = Member("key", ".")
_PACKAGE = Member("key", when=r"""(?:- +)?["']?(@?\w[\w./-]*)[^\n]*\Z""")
"""A requirement such as `"requests>=2"`, which is named by its package."""
_CODE = r"\A(?:[a-z][\w()]* )*([A-Z][A-Z\d]*_)[A-Z\d_]+(?:: *\w+)? *(=) *(\d+);?\Z"
"""Constants with one prefix, such as `EXIT_USAGE = 2`, are often the variants of an enum."""

# Python

_PYTHON_IMPORTS = _each(
    "import_statement import_from_statement future_import_statement", Member("import", "name/~")
)
_PYTHON_TOP = {
    **_PYTHON_IMPORTS,
    **_each("function_definition class_definition", _DEFINITION),
    "type_alias_statement": (Member("definition", when=r"type\s+(\w+)"),),
    "assignment": (Member("variable", "left/~"),),
}
_PYTHON_CLASS = Listing(_PYTHON_TOP, opens=(":",), inline=("block",), declarations=True)
_ENUM_HEAD = r"class \w+\([^:]*(?:Enum|Flag|Choices)\b"
_PYTHON_ENUM = {
    **_PYTHON_TOP,
    "assignment": (
        Member("statement", "left", when=r"(?s).*\b(?:auto|next)\(|[^=]*=\s*\(\s*\)"),
        Member("key", "left", value="right"),
    ),
}
_PYTHON_DATACLASS = {
    **_PYTHON_TOP,
    "assignment": (
        Member("field", "left", when=r"(?s)\w+\s*:(?:[^=]*\Z|[^=]*=\s*[\w.]*field\((?!.*default))"),
        Member("variable", "left"),
    ),
}
_PYTHON_SETS = (
    r"(?:\b(?:__all__|__slots__|\w*_requires?|dependencies)\s*(?::[^=]*)?\+?=|\b(?:frozen)?set\()\s*[\[(]\Z"
)
PYTHON = Language(
    "python",
    "python",
    {
        "module": (Listing(_PYTHON_TOP, opens=(), declarations=True),),
        "class_definition": (
            _PYTHON_CLASS._replace(
                after=r"class \w+[^:]*\b(?:NamedTuple|\w*Structure)\b",
                members={**_PYTHON_TOP, "assignment": (Member("statement", "left"),)},
            ),
            _PYTHON_CLASS._replace(after=_ENUM_HEAD, having=r"\bauto\(", members=_PYTHON_ENUM, numbered=True),
            _PYTHON_CLASS._replace(after=_ENUM_HEAD, members=_PYTHON_ENUM),
            _PYTHON_CLASS._replace(
                after=r"@[\w.]*(?:dataclass|define|frozen|attrs?\.s)\b|class \w+\([^:]*\bStruct\b",
                members=_PYTHON_DATACLASS,
                positional=r"(?<!class )\bNAME\((?!\s*(?:\w+\s*=[^=]|\)|\*\*)).*",
            ),
            _PYTHON_CLASS,
        ),
        "block": (Listing(_PYTHON_IMPORTS, opens=()),),
        **_lists(
            "import_statement import_from_statement future_import_statement",
            Listing(_each("dotted_name aliased_import", Member("key", "alias .")), b",", opens=("import",)),
        ),
        "dictionary": (_commas({"pair": (_KEY,)}),),
        "set": (_commas({"*": (_ITEM,)}),),
        **_lists(
            "list tuple",
            _commas({"string": (_PACKAGE,)}, after=r"(?:_requires?|dependencies)\s*=\s*[\[(]\Z"),
            _commas(_each("string identifier attribute integer", _ITEM), after=_PYTHON_SETS),
        ),
        "argument_list": (_commas({"keyword_argument": (Member("key"),)}),),
        **_lists("subscript type_parameter", _commas({"*": (_ITEM,)}, after=r"\bLiteral\[\Z"), _commas({})),
    },
    wrappers=("decorated_definition", "expression_statement"),
    open_scopes=(
        *("if_statement", "elif_clause", "else_clause", "with_statement", "block"),
        *("try_statement", "except_clause", "finally_clause"),
    ),
    # `import a.b` binds `a`, and a decorator such as `@app.websocket("/a")` takes a route.
    claims=(r"\Aimport (\w+)\.[\w.]+\Z", r"""\A(@[\w.]+\(["']/.*)""", _CODE),
    wildcard=r"\s*from \S+ import \*",
    docstring=r"""r?["']""",
    indented=True,
)

# JavaScript and TypeScript

_SCRIPT_TESTS = {
    "call_expression": (
        Member("definition", when=r"""(?:it|test|describe)(?:\.\w+)?\(\s*(["'`].*?["'`]),"""),
    )
}
_SCRIPT_TOP = {
    **_SCRIPT_TESTS,
    "import_statement": (
        Member("statement", "", when=r"""import\s*["']"""),
        Member("import", "import_clause/~ import_require_clause/identifier"),
    ),
    "export_statement": (
        Member("import", "export_clause/~ namespace_export/identifier", when=r"export\s*(?:type\s*)?[{*]"),
    ),
    **_each(
        "function_declaration generator_function_declaration function_signature class_declaration "
        "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration "
        "internal_module module",
        _DEFINITION,
    ),
    **_each("lexical_declaration variable_declaration", Member("variable", "variable_declarator/name/~")),
    "assignment_expression": (Member("variable", "left"),),
}
_SCRIPT_MEMBERS = {
    **_each("method_definition method_signature abstract_method_signature", _DEFINITION),
    **_each("field_definition public_field_definition", Member("variable", "name property")),
    "property_signature": (Member("key"),),
}
_SCRIPT_LISTS = {
    "program": (Listing(_SCRIPT_TOP, opens=(), declarations=True),),
    "statement_block": (
        Listing(_SCRIPT_TOP, after=r"\b(?:namespace|module|global)\b[^{(=]*\{\Z", declarations=True),
        Listing(_SCRIPT_TESTS),
    ),
    **_lists("class_body interface_body object_type", Listing(_SCRIPT_MEMBERS)),
    **_lists("named_imports export_clause", _commas({"*": (Member("key", "alias name"),)})),
    "object": (_commas({"pair": (_KEY,), "shorthand_property_identifier": (_ITEM,), **_SCRIPT_MEMBERS}),),
    "object_pattern": (
        _commas(
            _each(
                "shorthand_property_identifier_pattern pair_pattern object_assignment_pattern",
                Member("key", "~"),
            )
        ),
    ),
    "array": (
        _commas(
            _each("string identifier number member_expression", _ITEM),
            after=r"\bnew Set(?:<.*>)?\(\s*\[\Z",
        ),
    ),
    **_lists(
        "jsx_opening_element jsx_self_closing_element",
        Listing({"jsx_attribute": (Member("key", "property_identifier"),)}, opens=("name",)),
    ),
    "enum_body": (Listing({"enum_assignment": (Member("key", value="value"),)}, b",", numbered=True),),
    "union_type": (Listing({"*": (_ITEM,)}, b"|", opens=(), inline=("union_type",)),),
}
JAVASCRIPT = Language(
    "javascript",
    "javascript",
    _SCRIPT_LISTS,
    wrappers=("export_statement", "ambient_declaration", "expression_statement"),
    prefixes=("decorator",),
    claims=(r"\Aexport\s+(default\b|=)", _CODE),
)
TYPESCRIPT = JAVASCRIPT._replace(name="typescript", grammar="typescript")
TSX = JAVASCRIPT._replace(name="typescript", grammar="tsx")

# Go

_GO_SPECS = {
    "import_spec": (
        Member("import", "path", when=r"[_.]\s"),
        # A package is named by the end of its path, less any version and `go-`.
        Member("import", when=r'"(?:[^"]*/)?(?:go-)?(?!v\d+")(\w+)(?:[.-]go)?(?:[./]v\d+)?"'),
        Member("import", "name path"),
    ),
    "const_spec": (Member("statement", when=r"(?s).*\biota\b|[^=]*\Z"), Member("key", value="value")),
    "var_spec": (Member("variable"),),
    **_each("type_spec type_alias", _DEFINITION),
}
_GO_TOP = {
    "import_declaration": (Member("import", "import_spec/path import_spec_list/import_spec/path"),),
    "function_declaration": (Member("statement", "", when=r"func init\("), _DEFINITION),
    "method_declaration": (Member("definition", owner="receiver/parameter_declaration/type"),),
    "type_declaration": (Member("definition", "*/name"),),
    "const_declaration": (Member("definition", "*/name"),),
    "var_declaration": (
        Member("definition", ".", when=r"var _\s"),
        Member("variable", "var_spec/name var_spec_list/var_spec/name"),
    ),
}
_GO_GROUP = Listing(_GO_SPECS, opens=("import", "var", "type", "const"))
_GO_UNKEYED = r"\bNAME\{(?:\s*(?:[^{}\n]*:\s*)?\{)?+(?!\s*(?:\w+\s*:|\}|//))\s*.*"
"""A literal without keys, such as `T{1, 2}` or the first item of `[]T{{1, 2}}`."""
GO = Language(
    "go",
    "go",
    {
        "source_file": (Listing(_GO_TOP, opens=(), declarations=True),),
        **_lists(
            "import_declaration var_declaration type_declaration",
            _GO_GROUP._replace(inline=("import_spec_list", "var_spec_list"), having=r"\A\w+\s*\("),
        ),
        "const_declaration": (_GO_GROUP._replace(numbered=True, having=r"\Aconst\s*\("),),
        "field_declaration_list": (
            Listing({"field_declaration": (Member("key", "name type"),)}, positional=_GO_UNKEYED),
        ),
        "interface_type": (Listing({"method_elem": (Member("key"),), "type_elem": (_ITEM,)}),),
        "literal_value": (_commas({"keyed_element": (_KEY,)}),),
    },
    claims=(r'\A[^`\n]*`[^`]*\b(json:"\w+)',),
    wildcard=r'\s*(?:import )?\. "',
)

# Rust

_RUST_ITEMS = {
    "use_declaration": (Member("import", "argument/~"),),
    "extern_crate_declaration": (Member("import", "alias name"),),
    **_each(
        "function_item function_signature_item struct_item enum_item union_item trait_item type_item "
        "associated_type const_item static_item mod_item macro_definition",
        _DEFINITION,
    ),
    "impl_item": (Member("definition", "trait type", owner="type"),),
}
_RUST_ORDERED = r"#\[(?:repr\(|derive\([^)]*(?:Ord\b|Borsh|Anchor|Encode\b|Decode\b)|serde\([^)]*untagged)"
RUST = Language(
    "rust",
    "rust",
    {
        **_lists("source_file declaration_list", Listing(_RUST_ITEMS, declarations=True)),
        "use_list": (_commas({"*": (Member("key", "~ ."),)}),),
        "field_declaration_list": (
            _commas({}, after=_RUST_ORDERED),
            _commas({"field_declaration": (Member("key"),)}),
        ),
        "field_initializer_list": (
            _commas(
                {"field_initializer": (Member("key", "field"),), "shorthand_field_initializer": (_ITEM,)}
            ),
        ),
        "struct_pattern": (_commas({"field_pattern": (Member("key"),)}),),
        "enum_variant_list": (
            # An enum whose variants hold data cannot be cast to a number.
            _commas(
                {"enum_variant": (Member("key"),)},
                after=rf"(?s)\A(?!.*{_RUST_ORDERED})",
                having=r"(?ms)\A(?!.*/\*).*?(?:^|\A\{|^[^/#\n]*,)[ \t]*[A-Z]\w*\s*[({]",
            ),
            Listing(
                {"enum_variant": (Member("key", when=r"\w+\s*=", value="value"), Member("statement"))},
                b",",
                numbered=True,
            ),
        ),
    },
    prefixes=("attribute_item",),
    claims=(_CODE,),
    wildcard=r"\s*(?:pub\S* )?use .*(?:\*| as _)",
    traits=r"\s*use ",
)

# Java

_JAVA_MEMBERS = {
    "import_declaration": (Member("import", "", when=r"[^;]*\*"), Member("import", "scoped_identifier/name")),
    **_each(
        "class_declaration interface_declaration enum_declaration record_declaration method_declaration "
        "constructor_declaration annotation_type_declaration annotation_type_element_declaration",
        _DEFINITION,
    ),
    **_each("field_declaration constant_declaration", Member("variable", "declarator/name")),
}
_REQUIRED_FIELD = Member("statement", "declarator/name", when=r"(?s)(?!.*\bstatic\b).*\b(?:final|NonNull)\b")
JAVA = Language(
    "java",
    "java",
    {
        **_lists(
            "program class_body interface_body annotation_type_body",
            # Lombok makes a constructor of all fields, or of the required ones, in their order.
            Listing(
                {**_JAVA_MEMBERS, "field_declaration": (_STATEMENT,)},
                after=r"@(?:lombok\.)?(?:AllArgsConstructor|Value)\b",
            ),
            Listing(
                {
                    **_JAVA_MEMBERS,
                    "field_declaration": (_REQUIRED_FIELD, *_JAVA_MEMBERS["field_declaration"]),
                },
                after=r"@(?:lombok\.)?(?:RequiredArgsConstructor|Data)\b",
                declarations=True,
            ),
            Listing(_JAVA_MEMBERS, declarations=True),
        ),
        "enum_body_declarations": (Listing(_JAVA_MEMBERS, opens=(";",), declarations=True),),
        "enum_body": (
            Listing(
                {
                    "enum_constant": (
                        Member("key", when=r"\w+\s*\(", value="arguments/*"),
                        Member("statement"),
                    )
                },
                b",",
                numbered=True,
            ),
        ),
        "argument_list": (_commas({"*": (_ITEM,)}, after=r"\b(?:Enum|Immutable)?Set\.of\(\Z"),),
    },
    claims=(_CODE,),
    wildcard=r"import .*\*",
)

# C#

_CSHARP_MEMBERS = {
    "using_directive": (Member("import", "name qualified_name identifier"),),
    **_each(
        "namespace_declaration class_declaration struct_declaration interface_declaration enum_declaration "
        "record_declaration delegate_declaration method_declaration constructor_declaration "
        "property_declaration event_declaration",
        _DEFINITION,
    ),
    **_each(
        "field_declaration event_field_declaration",
        Member("variable", "variable_declaration/variable_declarator/name"),
    ),
    **_each(
        "preproc_region preproc_endregion preproc_pragma preproc_nullable "
        "preproc_if preproc_elif preproc_else preproc_endif",
        Member("heading", ""),
    ),
}
CSHARP = Language(
    "c#",
    "c_sharp",
    {
        "compilation_unit": (Listing(_CSHARP_MEMBERS, opens=(), declarations=True),),
        "file_scoped_namespace_declaration": (Listing(_CSHARP_MEMBERS, opens=(";",), declarations=True),),
        "declaration_list": (
            Listing({**_CSHARP_MEMBERS, "field_declaration": (_STATEMENT,)}, after=r"\bStructLayout\b"),
            Listing(_CSHARP_MEMBERS, declarations=True),
        ),
        "enum_member_declaration_list": (
            Listing(
                {
                    "enum_member_declaration": (
                        Member("key", when=r"(?s)(?:\[.*\]\s*)?\w+\s*=", value="value"),
                        Member("statement"),
                    )
                },
                b",",
                numbered=True,
            ),
        ),
        "initializer_expression": (
            _commas({"*": (_ITEM,)}, after=r"\bnew \w*Set<[^{]*\{\Z"),
            _commas({"initializer_expression": (Member("key", when=r"\{\s*([^,]+),"),)}, after="Dictionary<"),
            _commas({"assignment_expression": (Member("key", "left"),)}),
        ),
    },
    # A serializer knows a member by the number in such an attribute.
    claims=(r"\A(?:\[.*\]\s*)*?\[((?:Key|ProtoMember|Id)\(\d+)", _CODE),
    wildcard=r"\s*(?:global )?using [\w. ]+;",
)

# Ruby

_RUBY_TESTS = Member(
    "definition", when=r"""(?:RSpec\.)?(?:it|test|specify|should|describe|context)[ (]+(["'].*["'])"""
)
_GEM = Member("key", when=r"(?:gem|\w+\.add_\w*dependency)[ (]+([^\s,)]+)")
_RUBY_MEMBERS = {
    **_each("if_modifier unless_modifier", _GEM),
    **_each("method class module alias", _DEFINITION),
    "singleton_method": (Member("definition", owner="object"),),
    "assignment": (Member("variable", "left", when=r"[A-Z]"),),
    "identifier": (Member("heading", "", when=r"(?:private|protected|public|module_function)\Z"),),
    "call": (
        Member("import", when=r"""(?:require|require_relative|autoload)[ (]+([^\s,)]+)"""),
        _GEM,
        Member("definition", "arguments/simple_symbol", when=r"attr_(?:reader|writer|accessor)\b"),
        Member("definition", "arguments/method/name", when=r"(?:private|protected) def "),
        _RUBY_TESTS,
    ),
}
_RUBY_BODY = Listing(
    _RUBY_MEMBERS, opens=("name", "superclass", "value"), inline=("body_statement",), declarations=True
)
RUBY = Language(
    "ruby",
    "ruby",
    {
        "program": (Listing(_RUBY_MEMBERS, opens=(), declarations=True),),
        **_lists("class module singleton_class", _RUBY_BODY),
        "do_block": (
            Listing(
                {kind: _RUBY_MEMBERS[kind] for kind in ("call", "method", "if_modifier", "unless_modifier")},
                opens=("do", "parameters"),
                inline=("body_statement",),
            ),
        ),
        "hash": (
            # A keyword argument that counts from 0 is an enum, as in Rails.
            _commas(
                {"pair": (Member("key", "key", value="value"),)},
                under=r"/\?/\w+\Z",
                having=r"\A\{\s*\w+: 0\b",
            ),
            _commas({"pair": (_KEY,)}),
        ),
        "argument_list": (
            _commas({"simple_symbol": (_ITEM,)}, after=r"\battr_(?:reader|writer|accessor)[ (]*\Z"),
            _commas({"pair": (_KEY,)}),
        ),
        "array": (_commas({"*": (_ITEM,)}, after=r"\bSet\.new\(\[\Z"),),
    },
    suffixes=("heredoc_body",),
    claims=(_CODE,),
    wildcard=r"\s*require(?:_relative)?\b",
)

# JSON, TOML and YAML

_DEPENDENCIES = (
    r"(?i)/(?:[\w.-]*(?:dependencies|requires|requirements)|deps|needs|depends[_-]on"
    r"|(?:[\w.-]*optional-dependencies|dependency-groups|[\w.]*extras)/[^/]*)\Z"
)
_WORD_ITEM = Member("key", ".", when=r"""["'][^!]""")
"""A pattern that opens with `!` takes back those above it, so it is no item of a set."""
_SETS = (
    r"/(?:[\w.]*\.)?(?:keywords|classifiers|categories|required|tags|labels|(?:extend-)?select|members|markers"
    r"|features(?:/[^/]*)?|workspaces|lib|types|words)\Z"
)
JSON = Language(
    "json",
    "json",
    {
        "object": (
            # Node takes the first condition that fits, so `default` above `require` would hide it.
            _commas(
                {"pair": (Member("key", "key", when=r'"[.#]'), Member("statement", "key"))},
                under=r"\Apackage\.json/(?:exports|imports)\b",
            ),
            Listing({"pair": (_KEY,)}, b","),
        ),
        "array": (
            _commas({"string": (_PACKAGE,)}, under=_DEPENDENCIES),
            _commas({"string": (_WORD_ITEM,)}, under=_SETS),
        ),
    },
    content="data",
)

_TOML_KEY = "bare_key dotted_key quoted_key"
_TOML_MEMBERS = {"pair": (Member("key", _TOML_KEY),), "table": (Member("section", _TOML_KEY),)}
TOML = Language(
    "toml",
    "toml",
    {
        **_lists("document table table_array_element", Listing(_TOML_MEMBERS, opens=("]", "]]"))),
        "inline_table": (_commas(_TOML_MEMBERS),),
        "array": (
            _commas({"string": (_PACKAGE,)}, under=_DEPENDENCIES),
            _commas({"string": (_WORD_ITEM,)}, under=_SETS),
        ),
    },
    indented=True,
    content="data",
)

_YAML_SCALAR = r"(?:- +)?((?:(?!: )[^\n!=])+)(?:=[^\n]*)?\Z"
YAML = Language(
    "yaml",
    "yaml",
    {
        "block_mapping": (Listing({"block_mapping_pair": (_KEY,)}, opens=()),),
        "flow_mapping": (_commas({"flow_pair": (_KEY,)}),),
        "block_sequence": (
            Listing({"*": (_PACKAGE,)}, opens=(), under=_DEPENDENCIES),
            Listing({"*": (Member("key", when=r"- +(\w+)=[^\n$]*\Z"),)}, opens=(), under=r"/environment\Z"),
            Listing({"*": (Member("key", when=_YAML_SCALAR),)}, opens=(), under=_SETS),
        ),
        "flow_sequence": (
            _commas({"*": (_PACKAGE,)}, under=_DEPENDENCIES),
            _commas({"*": (Member("key", when=_YAML_SCALAR),)}, under=_SETS),
        ),
    },
    claims=(r"[:-] +(&[\w-]+)",),
    indented=True,
    content="data",
)

# Markdown and changelogs

_TERM = r"`[^`\n]+`|\*\*[^*\n]+\*\*|\[[^\]\n]{2,}\](?=\()"
_BULLET = Member("key", ".", when=r"[-*+]")
_MARKDOWN_BLOCKS = {
    # An item that explains a term is named by the term. A number gives an item or a section its place.
    "list_item": (
        Member(
            "key",
            when=rf"[-*+] +({_TERM})(?:\(\S+\))?(?::| [-\u2013\u2014] )",
        ),
        _BULLET,
    ),
    "section": (
        Member("statement", when=r"#+[ \t]+(\W*(?:(?i:step|phase|part|chapter|v)\s*)?\d[^\n]*)"),
        Member("section", when=r"#+[ \t]+([^\n]*)"),
    ),
    "setext_heading": (Member("heading", "heading_content"),),
    "link_reference_definition": (Member("key", "link_label"),),
    "pipe_table_row": (Member("key", when=r"\|?\s*([^|\s\d][^|]*)"),),
}
_BLOCKS = Listing(_MARKDOWN_BLOCKS, opens=(), inline=("list", "section"), whole=r" *#")
"""The grammar makes a section under an underlined heading in some files only, so those are left out."""
MARKDOWN = Language(
    "markdown",
    "markdown",
    _lists("document section list_item pipe_table", _BLOCKS),
    content="prose",
)

CHANGELOG_HEADINGS = (
    r"(?i:\[?unreleased\]?|added|changed|deprecated|removed|fixed|security|features|fixes|bug ?fixes|other"
    r"|[^\n\d]*:)"
)
"""The headings, and the labels of lists such as `* Server:`, that mean the same whoever adds them."""
_RELEASE = r"([^\n]*(?:\d\.(?:\d|x\b)|\d{4}-\d\d-\d\d|(?i:unreleased))[^\n]*)"
_CHANGELOG_BLOCKS = {
    **_MARKDOWN_BLOCKS,
    "list_item": (Member("key", when=r"[-*+] +([^\n]*:)\n\s+[-*+] "), _BULLET),
    "setext_heading": (
        Member("release", when=rf"{_RELEASE}\n[^\n]*\Z"),
        Member("heading", "heading_content"),
    ),
    "section": (
        Member("release", when=rf"#+[ \t]+{_RELEASE}"),
        Member("section", when=r"#+[ \t]+([^\n\d]*)(?:\n|\Z)"),
        Member("statement", when=r"#+[ \t]+([^\n]*)"),
    ),
    # A changelog in plain text or reStructuredText may name a release in a line like any other.
    "paragraph": (Member("heading", ""),),
}
CHANGELOG = MARKDOWN._replace(
    name="changelog",
    listings=_lists("document section list_item", _BLOCKS._replace(members=_CHANGELOG_BLOCKS)),
)

BY_SUFFIX = {
    **dict.fromkeys((".py", ".pyi"), PYTHON),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": TSX,
    **dict.fromkeys((".json", ".jsonc"), JSON),
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
    ".cs": CSHARP,
    **dict.fromkeys((".rb", ".rake", ".gemspec"), RUBY),
    ".toml": TOML,
    **dict.fromkeys((".yaml", ".yml"), YAML),
    **dict.fromkeys((".md", ".markdown"), MARKDOWN),
}
BY_NAME = {
    **dict.fromkeys(("Gemfile", "Rakefile"), RUBY),
    "Pipfile": TOML,
    **{
        spelling + suffix: CHANGELOG
        for name in ("ChangeLog", "Changes", "History", "News", "Releases", "Release_Notes", "Release-Notes")
        for spelling in (name, name.upper(), name.lower(), name.capitalize())
        for suffix in ("", ".md", ".markdown", ".rst", ".txt", ".rdoc")
    },
}
