import pytest

from steps_py.errors import UserError
from steps_py.files import read_fields
from steps_py.kaldi.tables import format_table, read_table


@pytest.mark.parametrize(
    "text", ["a x y\nb é\n", "\ufeffa x y\r\nb é\r\n", "\n b\té \n\n\na  x y", "a x y\nb é\na x y\n", "a x y\rb é\r"]
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode())
    assert read_table(tmp_path / "t") == {"a": "x y", "b": "é"}


@pytest.mark.parametrize(
    ("content", "message"), [(b"a 1\nb 2\na 3\n", "line 3: a is there twice"), (b"a 1\nb \xe9\n", "line 2: not UTF-8")]
)
def test_ambiguous_files_are_refused(tmp_path, content, message):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "t")


def test_keys_are_written_in_byte_order():
    keys = [
        line.split()[0].encode()
        for line in format_table(dict.fromkeys(["é", "a-1", "a", "B", "a_1", "z", "😀"], 1)).splitlines()
    ]
    assert keys == sorted(keys)


@pytest.mark.parametrize("space", [chr(code) for code in range(0x3001) if chr(code).isspace()])
def test_only_kaldis_white_space_ends_a_word(tmp_path, space):
    (tmp_path / "t").write_bytes(f"a{space}b c\nd e{space}".encode())
    if space in " \t\f\v":
        assert read_table(tmp_path / "t") == {"a": "b c", "d": "e"}
        assert read_fields(tmp_path / "t") == [["a", "b", "c"], ["d", "e"]]
    elif space in "\r\n":
        assert read_table(tmp_path / "t") == {"a": "", "b": "c", "d": "e"}
    else:
        assert read_table(tmp_path / "t") == {f"a{space}b": "c", "d": f"e{space}"}
        assert read_fields(tmp_path / "t") == [[f"a{space}b", "c"], ["d", f"e{space}"]]


def test_utf16_is_refused(tmp_path):
    (tmp_path / "t").write_bytes("a 1\n".encode("utf-16-le"))
    with pytest.raises(UserError, match="line 1: not text"):
        read_table(tmp_path / "t")
