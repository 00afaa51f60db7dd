"""Read, Write, Edit and LS, as a model uses them."""

import os
import stat

import pytest

from tests.support.model import KEY, call, script


def read(path, **arguments):
    return call("Read", path=str(path), **arguments)


def write(path, content):
    return call("Write", path=str(path), content=content)


def edit(path, old, new, **arguments):
    return call("Edit", path=str(path), old_string=old, new_string=new, **arguments)


def test_a_long_file_is_read_a_page_at_a_time(use, folder):
    (folder / "f").write_text("".join(f"line {n}\n" for n in range(1, 3001)))
    first, part, past = use(read("f"), read("f", offset=2999, limit=5), read("f", offset=3001))
    assert first.text.endswith("line 2000\n[The file goes on. For more, Read it with offset 2001.]")
    assert part.text == "2999\tline 2999\n3000\tline 3000"
    assert past == ("The offset is past the end: f has 3,000 lines.", True)


def test_a_huge_line_is_cut_and_the_next_is_still_found(use, folder):
    (folder / "f").write_text("x" * 40_000_000 + "\nafter\n")
    first, second = use(read("f"), read("f", offset=2))
    assert ("the rest of this line is cut" in first.text, len(first.text) < 51_000) == (True, True)
    assert second.text == "2\tafter"


def test_what_cannot_be_read_gets_advice(use, folder):
    (folder / "README.md").touch()
    (folder / "image").write_bytes(b"\x89PNG\0")
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    told = {
        "README.md": "[The file is empty.]",
        "readme.txt": "does not exist. Did you mean README.md?",
        ".": "is a folder. Use LS",
        "image": "is binary",
        "pipe": "Not a regular file",
        "loop": "Too many levels of symbolic links",
        "README.md/x": "Not a directory",
        "a\0b": "cannot have a NUL",
        "n" * 5000: "File name too long",
    }
    for result, advice in zip(use(*map(read, told)), told.values(), strict=True):
        assert advice in result.text


def test_the_argument_names_of_other_agents_are_understood(use, folder):
    (folder / "f").write_text("Text")
    grep = {"call": "grep", "arguments": {"pattern": "text", "-i": True, "-n": True}}
    assert [r.text for r in use(call("Read", file_path="f"), grep)] == ["1\tText", "f:1:Text"]


def test_ls_marks_folders_and_links_and_survives_any_name(use, folder):
    (folder / "src").mkdir()
    (folder / "link").symlink_to("src")
    (folder / os.fsdecode(b"caf\xe9")).touch()
    listing, empty = use(call("LS"), call("LS", path="link"))
    assert (listing.text, empty.text) == ("caf\ufffd\nlink@\nsrc/", "[The folder is empty.]")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\nc", "a\nb\n", "A\nx\nb\n", b"\xef\xbb\xbfA\r\nx\r\nb\r\nc"),
        (b"caf\xe9 = 1\nb = 2\n", "b = 2", "b = 3", b"caf\xe9 = 1\nb = 3\n"),
        (b"x = caf\xe9;\n", "x = caf\ufffd;", "y = caf\ufffd!", b"y = caf\xe9!\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nC", b"A\r\nb\nC\r\n"),
    ],
)
def test_an_edit_changes_no_other_byte_and_not_the_mode(use, folder, before, old, new, after):
    (file := folder / "f").write_bytes(before)
    file.chmod(0o751)
    _, edited = use(read("f"), edit("f", old, new))
    assert not edited.is_error, edited
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (after, 0o751)
    assert list(folder.iterdir()) == [file]


def test_an_edit_replaces_the_file_at_once_and_keeps_a_link_to_it(use, folder):
    (folder / "f").write_text("old")
    (folder / "link").symlink_to("f")
    with (folder / "f").open() as reader:
        use(edit("link", "old", "new"))
        assert reader.read() == "old"
    assert ((folder / "link").is_symlink(), (folder / "f").read_text()) == (True, "new")


@pytest.mark.parametrize("change", [edit("f", "one", "1"), write("f", "1")], ids=["Edit", "Write"])
def test_a_file_that_changed_since_an_earlier_prompt_read_it_is_refused(roost, use, folder, change):
    (file := folder / "f").write_text("one two")
    session_id = roost.chat(script([read("f")]), workspace=str(folder))["session_id"]
    times = file.stat()
    file.write_text("one TWO")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    [refused] = use(change, session_id=session_id)
    assert refused == ("f has changed since you read it. Read it again first.", True)
    assert file.read_text() == "one TWO"
    assert not use(read("f"), change, session_id=session_id)[1].is_error


def test_the_models_own_changes_do_not_make_a_file_stale(use, folder):
    results = use(write("a/b/f", "1\n"), edit("a/b/f", "1", "2"), edit("a/b/f", "2", "3"))
    assert not any(result.is_error for result in results)
    assert (folder / "a/b/f").read_text() == "3\n"


def test_write_loses_nothing_that_the_model_has_not_seen(use, folder):
    files = {"unread": b"work", "key": f"KEY={KEY}".encode(), "latin": b"caf\xe9", "locked": b"x"}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "locked").chmod(0o444)
    shown, _, _, *refusals = use(
        *map(read, ["key", "latin", "locked"]),
        write("unread", "new"),
        write("key", "KEY=[redacted]\nMORE=1"),
        write("latin", "caf\ufffd!"),
        write("locked", "y"),
    )
    assert shown.text == "1\tKEY=[redacted]"
    assert all(result.is_error for result in refusals)
    assert {name: (folder / name).read_bytes() for name in files} == files


def test_write_replaces_a_long_file_only_once_it_has_been_read_to_its_end(use, folder):
    (folder / "f").write_text("line\n" * 3000)
    ends, middle = [read("f"), read("f", offset=2990)], read("f", offset=2001)
    results = use(*ends, write("f", "short"), middle, write("f", "short"))
    assert [each.is_error for each in results] == [False, False, True, False, False]


def test_write_keeps_the_line_ends_and_mark_that_read_does_not_show(use, folder):
    (folder / "f").write_bytes(b"\xef\xbb\xbfa\r\n")
    shown, written = use(read("f"), write("f", "b\nc\n"))
    assert (shown.text, "CRLF" in written.text) == ("1\ta", True)
    assert (folder / "f").read_bytes() == b"\xef\xbb\xbfb\r\nc\r\n"


def test_a_read_sees_the_write_before_it_and_not_the_one_after(use):
    results = use(write("f", "1"), read("f"), read("f"), write("f", "2"), read("f"))
    assert [results[place].text for place in (1, 2, 4)] == ["1\t1", "1\t1", "1\t2"]


def test_a_session_whose_workspace_has_gone_still_answers(roost, folder):
    session_id = roost.chat("hi", workspace=str(folder))["session_id"]
    folder.rmdir()
    [result] = roost.use(call("LS"), session_id=session_id)
    assert result == (f"The workspace {folder} no longer exists.", True)
