import re
import tomllib
from pathlib import Path

import pytest
from msgspec import inspect

from dagmux.config.load import commands, consent_digest, load_config, user_config_path
from dagmux.config.model import Config
from dagmux.errors import Invalid
from dagmux.plan.model import Plan

CHECKOUT = Path(__file__).parents[2]
DIGEST_OF_RELEASE_0_1 = "88f9870fab12d6b67fc360a86d104e28f8514c4500dea70fbb4652c8361a2689"


@pytest.fixture
def load(tmp_path):
    def load(user="", repository="", plan=None, flags=None, **env):
        env["XDG_CONFIG_HOME"] = str(tmp_path / "xdg")
        user_config_path(env).parent.mkdir(parents=True, exist_ok=True)
        user_config_path(env).write_text(user)
        (tmp_path / "dagmux.toml").write_text(repository)
        return load_config(tmp_path, Plan("p", "p.toml", "toml", (), config=plan or {}), flags or {}, env)

    return load


def test_no_file_gives_the_defaults(tmp_path):
    assert load_config(None, env={"HOME": str(tmp_path)}) == Config()
    assert user_config_path({"HOME": "/h", "XDG_CONFIG_HOME": ""}) == Path("/h/.config/dagmux/config.toml")


def test_the_later_layer_wins_key_by_key(load):
    config = load(
        user='agent = "a"\nscope = "strict"\n[gates]\nlint = "x"\nslow = "y"\n[worktree]\ncopy = ["1"]',
        repository='agent = "b"\nreview = "agent"\n[gates]\ntests = "z"\nslow = ""\n[worktree]\ncopy = ["2"]',
        plan={"agent": "c", "review": "human"},
        flags={"review": "auto", "agent": None, "slots": 3},
    )
    assert (config.agent, config.review, config.scope) == ("c", "auto", "strict")
    assert list(config.gates.items()) == [("lint", "x"), ("tests", "z")]
    assert config.worktree.copy == ("2",)


def test_the_lowest_max_slots_wins(load):
    assert load("max_slots = 4", "max_slots = 9", {"max_slots": 6}).max_slots == 4
    assert load("max_slots = 4", DAGMUX_MAX_SLOTS="3", LO_MAX_SESSIONS="7").max_slots == 3
    assert load(LO_MAX_SESSIONS="2", DAGMUX_MAX_SLOTS="").max_slots == 2
    assert load("agents.x.max_slots = 1", "agents.x.max_slots = 5").agents["x"].max_slots == 1
    with pytest.raises(Invalid, match="LO_MAX_SESSIONS must be a positive integer"):
        load(LO_MAX_SESSIONS="0")


@pytest.mark.parametrize(
    "text",
    [
        'agents.claude.permission_mode = "bypassPermissions"',
        'agents.claude.args = ["--dangerously-skip-permissions"]',
        'agents.claude.command = ["claude", "--dangerously-skip-permissions"]',
        'agents.codex = { command = ["codex"], wrap = [] }',
        'agents.theirs.args = ["--yes"]',
        'alerts.command = ["notify"]',
    ],
)
def test_permissions_and_alerts_come_from_the_user_alone(load, text):
    assert load(user=text) != Config()
    for layer in ({"repository": text}, {"plan": tomllib.loads(text)}):
        with pytest.raises(Invalid, match="only in your own configuration file"):
            load(**layer)


def test_a_repository_cannot_lift_the_users_sandbox(load):
    repository = 'agents.mine = { command = ["mine"], wrap = [] }'
    assert load(repository=repository).agents["mine"].command == ("mine",)
    with pytest.raises(Invalid, match=r"agents\.mine\.wrap"):
        load('agents.mine.wrap = ["bwrap"]', repository)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("\nmax_slot = 2", "dagmux.toml:2: unknown key `max_slot`\nDid you mean `max_slots`?"),
        ('[agents."my agent"]\n\ncomand = []', "dagmux.toml:3: unknown key `comand` in `agents.my agent`"),
        ("max_slots = 0", "`max_slots` must be a whole number from 1 up, not 0"),
        ("max_slots = true", "not true"),
        ("silence_minutes = inf", "must be a number above 0"),
        ('[worktree]\nsetup = "npm ci"', "square brackets"),
        ("[gates]\ntests = 2020-01-01", "dagmux.toml:2: `gates.tests` must be text"),
        ('[locks]\ndb = ["a | b"]', "dagmux.toml:2: "),
        ("agents = 1", "must be a table"),
        ('merge.history = "liner"', 'must be one of "linear", "merge", not "liner"\nDid you mean `linear`?'),
        ('[worktree]\ncaches = ["../x"]', "dagmux.toml:2: [worktree] caches: '../x' is not a path inside"),
        ('worktree.setup_inputs = ["/x"]', "dagmux.toml:1: [worktree] setup_inputs: '/x' is not a path"),
        ('worktree.copy = [".git/config"]', "dagmux.toml:1: [worktree] copy: '.git/config' is not a path"),
    ],
)
def test_a_mistake_gets_its_place_and_remedy(load, text, error):
    with pytest.raises(Invalid) as raised:
        load(repository=text)
    assert error in str(raised.value)


def test_consent_follows_the_commands(load, tmp_path):
    def digest(text):
        load(repository=text)
        return consent_digest(tmp_path, {"HOME": str(tmp_path)})

    assert digest('merge.history = "merge"\nworktree.setup_inputs = ["a"]') == ""
    assert digest('gates.t = "a"') == DIGEST_OF_RELEASE_0_1
    assert digest('gates.t = "a"') == digest('max_slots = 2 # note\ngates.t = "a"')
    texts = ['gates.t = "a"', 'gates.t = "b"', 'worktree.setup = ["a"]', 'worktree.teardown = ["a"]']
    texts += ['merge.regenerate.x = "a"', 'agents.x.command = ["a"]', 'contracts = ["a"]']
    assert len({"", *map(digest, texts)}) == len(texts) + 1


def test_commands_are_listed_as_they_would_run(load):
    config = load(
        'agents.claude.wrap = ["bwrap", "a b"]', 'gates.tests = "make"\nworktree.setup = ["npm ci"]'
    )
    assert commands(config) == [
        ("set-up", "npm ci"),
        ("gate tests", "make"),
        ("agent claude", "bwrap 'a b' claude"),
    ]


def keys_of(struct, prefix=""):
    for field in struct.fields:
        kind = field.type.value_type if isinstance(field.type, inspect.DictType) else field.type
        if isinstance(kind, inspect.StructType):
            yield from keys_of(kind, f"{field.name}.")
        else:
            yield prefix + field.name


def test_the_example_is_harmless_as_it_stands_and_shows_every_key(load):
    example = (CHECKOUT / "config.example.toml").read_text()
    assert load(user=example) == Config()
    uncommented = re.sub(r'^# (?=[\w"*.-]+ = |\[)', "", example, flags=re.MULTILINE)
    load(user=uncommented)
    tables = tomllib.loads(uncommented)
    for named in ("agents", "hosts"):
        tables[named] = {key: None for table in tables[named].values() for key in table}
    shown = {*tables, *(f"{name}.{key}" for name, t in tables.items() if isinstance(t, dict) for key in t)}
    assert set(keys_of(inspect.type_info(Config))) - shown == set()
