import pytest

from dagmux.base.files import MAX_BYTES, read_json, read_text, read_toml
from dagmux.errors import Invalid


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    (tmp_path / "f").write_bytes(b"\xef\xbb\xbfa\r\nb\rc\n")
    assert read_text(tmp_path / "f") == "a\nb\nc\n"


@pytest.mark.parametrize(
    ("read", "data", "message"),
    [
        (read_text, b"a\ncaf\xe9", "f:2: not UTF-8"),
        (read_text, "a = 1".encode("utf-16-le"), "f:1: holds a NUL byte"),
        (read_text, b" " * (MAX_BYTES + 1), "limit of 20 MB"),
        (read_toml, b"a = 1\nb = \n", "f:2: not valid TOML"),
        (read_toml, b'a = 1\nb = """x\n', "f:2: not valid TOML"),
        (read_toml, b"a = " + b"[" * 100_000, "nested more than 100"),
        (read_toml, b"a." * 100_000 + b"a = 1", "nested more than 100"),
        (read_toml, b"a = { " + b"a." * 100_000 + b"a = 1 }", "nested more than 100"),
        (read_json, b'{"a":\n\n}', "f:3: not valid JSON"),
        (read_json, b"[" * 100_000, "nested more than 100"),
        (read_json, b"[" * 200 + b"]" * 200, "nested more than 100"),
        (read_json, b"1" * 5000, "thousands of digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_its_place_and_a_remedy(tmp_path, read, data, message):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(Invalid, match=message) as raised:
        read(tmp_path / "f")
    assert raised.value.hint


def test_a_look_alike_character_is_named(tmp_path):
    (tmp_path / "f").write_text("a = “b”", encoding="utf-8")
    with pytest.raises(Invalid, match="left double quotation mark"):
        read_toml(tmp_path / "f")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(Invalid, match=path.name):
            read_text(path)
