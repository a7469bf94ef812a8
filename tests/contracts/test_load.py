from pathlib import Path

import pytest
import regex

from dagmux.contracts.load import load_contracts
from dagmux.contracts.patterns import domains, translate
from dagmux.errors import Invalid

SHOP = (Path(__file__).parent / "shop.yml").read_text()
RULE = "rules:\n  non_negotiable:\n    - behavior:\n        forbidden_patterns:\n          - pattern: %s\n"


def load(folder, content):
    (folder / "c.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_contracts(folder, ["*.yml"])


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    clean = load(tmp_path, SHOP)
    assert load(tmp_path, "\ufeff" + SHOP.replace("\n", "  \r\n")) == clean
    assert load(tmp_path, f"# Title\n---\n{SHOP}---\n") == clean
    assert load_contracts(tmp_path, [".", "c.yml", "**/*.{yml,yaml}"]) == clean


def test_scalars_stay_text_and_aliases_work(tmp_path):
    text = "x: &why {reason: 1.10}\nanti_patterns: {libraries: {forbidden: [no, {name: on, <<: *why}]}}"
    (contract,) = load(tmp_path, text)
    assert [(library.name, library.reason) for library in contract.libraries] == [("no", ""), ("on", "1.10")]


def test_a_contract_that_is_switched_off_has_no_rules(tmp_path):
    (contract,) = load(tmp_path, SHOP.replace("enforce: true", "enforce: false"))
    assert not (contract.libraries or contract.forbidden or contract.consolidation)


@pytest.mark.parametrize(
    ("content", "place", "said"),
    [
        (RULE % '"\\.a"', ":5", "single quotes"),
        (RULE % "/a: b/", ":5", "single quotes"),
        (RULE % "/a #b/", ":5", "opens a comment"),
        (RULE % '"/\\beval/"', ":5", "backspace"),
        (RULE % "/(a/", ":5", "missing )"),
        (RULE % "/a|/", ":5", "matches every file"),
        (RULE % "/(a{9999}){9999}/", ":5", "a million"),
        (RULE % "[a]", ":5", "must be text"),
        (RULE % "", ":5", "has no `pattern`"),
        (RULE.replace("forbidden", "forbiden") % "/a/", ":4", "Did you mean `forbidden_patterns`?"),
        ("anti-patterns: {}", ":1", "Did you mean `anti_patterns`?"),
        ("rules: {}\nrules: {}", ":2", "twice"),
        ("rules:\n\tsoft: []", ":2", "not tabs"),
        ("rules:\n\xa0\xa0soft: []", ":2", "no-break space"),
        ("```yaml\nrules: {}\n```", ":1", "code fence"),
        ("# Nothing.\n", "", "holds no contract"),
        ("Just prose.", ":1", "must be a table"),
        ("a: 1\nb: \x07", ":2", "control character"),
        ("rules: &a {<<: *a}", ":1", "must be a table"),
        ("rules: [{scope: '{1..99999}'}]", ":1", "1,000"),
        pytest.param("[" * 5000, "", "nested too deeply", id="deep"),
        (b"a: 1\nb: \xe9", ":2", "UTF-8"),
    ],
)
def test_bad_input_names_place_and_remedy(tmp_path, content, place, said):
    with pytest.raises(Invalid) as caught:
        load(tmp_path, content)
    assert caught.value.message.startswith(f"{tmp_path}/c.yml{place}: ")
    assert said in str(caught.value) and caught.value.hint


def test_a_glob_that_matches_nothing_would_enforce_nothing(tmp_path):
    with pytest.raises(Invalid, match="no contract file matches"):
        load_contracts(tmp_path, ["docs/*.yml"])


@pytest.mark.parametrize(
    ("written", "matches", "not_this"),
    [
        (r"/a\/b/gi", "A/B", "ab"),
        (r"/(?<q>['`])x\k<q>/", "'x'", "'x`"),
        (r"/(?<!safe\.\w*)run/", "a.run", "safe.dry_run"),
        (r"/a[^]b/", "a\nb", "ab"),
        (r"/^b$/m", "a\nb\nc", "ab"),
        (r"/use{e}/", "use{e}", "usa"),
        (r"/\d{2}[[\w]/", "12[", "١٢["),
        (r"/\u{1F600}\p{Lu}\cI\A/u", "😀É\tA", "😀é\tA"),
        ("useToast()", "useToast()", "useToast"),
        ("db.from(", "db.from('a')", "mydb.from('a')"),
        ("a || b", "a || b", "a "),
        (r"\.first|\.last", "user.last", "at last"),
        ("color: '#...'", "color: '#fff'", "color: 'red'"),
        ("{...props}", "{...props}", "{a, props}"),
        ("/api/users", "get('/api/users')", "api"),
    ],
)
def test_patterns_mean_what_their_author_meant(written, matches, not_this):
    pattern = regex.compile(translate(written, loose=True))
    assert pattern.search(matches)
    assert not pattern.search(not_this)


def test_allowed_domains():
    urls = ["https://a.test/x", "http://www.a.test:80", "https://a.test.b.test", "wss://ba.test"]
    assert [bool(regex.search(domains(["a.test"], True), url)) for url in urls] == [False, False, True, True]


def test_the_keys_of_specflow_s_older_templates(tmp_path):
    older = """
    llm_edit_policy: {enforce_contract: true, llm_may_modify_non_negotiables: false}
    non_negotiable_rules:
      - {id: A, title: No eval, scope: src/**, behavior_spec: {forbidden_patterns: [/eval/]}}
      - {id: B, rule: Log in, required_patterns: [{pattern: auth, in_files: api/**, description: Needed}]}
    soft_rules: [{id: C, title: Be brief}]
    """
    (contract,) = load(tmp_path, older)
    assert [(one.why, one.scope) for one in (*contract.forbidden, *contract.required, *contract.advice)] == [
        ("A No eval", ("src/**",)),
        ("B Log in: Needed", ("api/**",)),
        ("C Be brief", ()),
    ]
    assert [shared.path for shared in contract.consolidation] == ["c.yml"]
    assert not load(tmp_path, older.replace("contract: true", "contract: false"))[0].forbidden
