import errno
import json
import os
import stat
import struct
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roost.state.artifacts.reader import open_archive
from roost.state.errors import BadArchive, BadManifest
from tests.support.archives import entry, link, manifest, write_archive, write_zip

MANIFEST = ("Opentoolfile.json", json.dumps(manifest()))


def unpack(path, folder):
    with open_archive(path) as archive:
        archive.verify()
        archive.unpack(folder)
    return archive.manifest


def compressed(name, method):
    info = entry(name)
    info.compress_type = method
    return info


def test_modes_links_and_empty_folders_come_out_and_special_bits_do_not(tmp_path):
    entries = [
        ("./Opentoolfile.json", "\ufeff" + json.dumps(manifest(tag=None, later={}))),
        (entry("bin/é", stat.S_IFREG | 0o6755), "program"),
        (entry("secret", stat.S_IFREG | 0o000), "data"),
        (entry("device", stat.S_IFCHR | 0o666), ""),
        ("empty/", ""),
        (link("lib/run"), "../bin/é"),
    ]
    out = tmp_path / "out"
    assert unpack(write_zip(tmp_path / "a", entries), out).tag == "latest"
    assert ((out / "lib/run").read_text(), (out / "empty").is_dir()) == ("program", True)
    modes = [(out / name).stat().st_mode & ~0o077 for name in ("bin/é", "secret", "device")]
    assert modes == [stat.S_IFREG | 0o700, stat.S_IFREG | 0o600, stat.S_IFREG | 0o600]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([("../x", "")], "leads outside"),
        ([("a/../../x", "")], "leads outside"),
        ([("/x", "")], "leads outside"),
        ([("a\\b", "")], "backslash"),
        ([("a\0b", "")], "NUL"),
        ([("a", ""), ("./a", "")], "appears twice"),
        ([("a", ""), ("a/b", "")], "both a file and a folder"),
        ([("a/b", ""), (link("a"), ".")], "both a link and a folder"),
        ([(link("a"), "."), ("a/b", "")], "both a link and a folder"),
        ([(link("a"), "/tmp")], "leads outside"),
        ([(link("a/b"), "../..")], "leads outside"),
        ([(link("a"), "."), (link("b"), "a/..")], "leads outside"),
        ([("x" * 256, "")], "255 in one name"),
        ([("a/" * 101 + "b", "")], "100 folders deep"),
        ([(compressed("a", zipfile.ZIP_BZIP2), "")], "other than by deflate"),
        ([(str(n), "") for n in range(50_000)], "50,000 entries"),
        ([(f"{n}/" + "a/" * 98 + "b", "") for n in range(600)], "50,000 folders"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_harmful_archive_is_refused_before_anything_is_written(tmp_path, entries, cause):
    with pytest.raises(BadArchive, match=cause):
        unpack(write_zip(tmp_path / "a", [MANIFEST, *entries]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("stated", "cause"), [(2**31 + 1, "2,147,483,648 bytes"), (5, "Bad CRC")])
def test_a_file_cannot_expand_past_the_limit_whatever_size_it_states(tmp_path, stated, cause):
    path = write_zip(
        tmp_path / "a", [MANIFEST, (compressed("a", zipfile.ZIP_DEFLATED), "0" * 9999)]
    )
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, stated)
    path.write_bytes(data)
    with pytest.raises(BadArchive, match=cause):
        unpack(path, tmp_path / "out")


def test_a_huge_index_is_refused_unread(tmp_path):
    size = 1_000_000_000
    with (tmp_path / "a").open("wb") as sparse:
        sparse.seek(size)
        sparse.write(struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, size, 0, 0))
    with pytest.raises(BadArchive, match="its index is over the limit"):
        unpack(tmp_path / "a", tmp_path / "out")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([], "no Opentoolfile.json"),
        ([("Opentoolfile.json", " " * (2**20 + 1))], "manifest is over"),
    ],
)
def test_the_manifest_must_be_there_and_small(tmp_path, entries, cause):
    with pytest.raises(BadArchive, match=cause):
        unpack(write_zip(tmp_path / "a", entries), tmp_path / "out")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cpuArch": None}, "cpuArch: is missing"),
        ({"name": "a\nb"}, "name: must be 1 to 200 printable"),
        ({"run": {"workdir": "../x"}}, "must be a relative path"),
        ({"run": {"workdir": "$W"}, "build": {"args": {"W": "/x"}}}, "must be a relative path"),
        ({"run": {"entrypoint": "/bin/sh"}}, "must be a relative path"),
        ({"run": {"entrypoint": "bin\\tool"}}, "backslash"),
        ({"run": {"entrypoint": "./missing"}}, "is not in the workdir"),
        ({"run": {"entrypoint": "a/" * 400_000 + "x"}}, "over the limit of 1024 bytes"),
        ({"run": {"cmds": ["'open"]}}, "never closed"),
        ({"run": {"cmds": ["$A " * 999]}, "build": {"args": {"A": "a" * 9999}}}, "expand past"),
    ],
)
def test_a_manifest_that_cannot_be_run_is_refused(tmp_path, fields, cause):
    with pytest.raises(BadManifest, match=cause):
        unpack(write_archive(tmp_path / "a", **fields), tmp_path / "out")


def unpack_or_refuse(write):
    with tempfile.TemporaryDirectory() as name, suppress(BadArchive, BadManifest):
        root = Path(name).resolve()
        write(root / "archive")
        unpack(root / "archive", out := root / "out")
        assert sorted(root.iterdir()) == [root / "archive", out]
        for folder, folders, files in os.walk(out):
            for path in (Path(folder, name) for name in folders + files):
                assert is_loop(path) or Path(os.path.realpath(path)).is_relative_to(out)


def is_loop(path):
    """It leads nowhere, whatever `realpath` makes of it."""
    try:
        path.stat()
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


PATHS = st.lists(st.sampled_from(["a", "b", "a", "b", "..", ".", ""]), min_size=1, max_size=3).map(
    "/".join
)


@settings(deadline=None, max_examples=400)
@given(st.lists(st.tuples(PATHS.map(entry) | PATHS.map(link), PATHS), max_size=4))
def test_no_mix_of_names_and_links_reaches_outside(entries):
    unpack_or_refuse(lambda path: write_zip(path, [MANIFEST, *entries]))


@settings(deadline=None, max_examples=600)
@given(st.dictionaries(st.integers(0, 999), st.integers(0, 255), max_size=4), st.integers(0, 999))
def test_any_damage_is_refused_as_such_or_does_no_harm(damage, length):
    def write(path):
        files = [(compressed("a/b", zipfile.ZIP_DEFLATED), "text" * 50), (link("c"), "a/b")]
        data = bytearray(write_zip(path, [MANIFEST, *files]).read_bytes())
        for place, value in damage.items():
            data[place % len(data)] = value
        path.write_bytes(data if damage else data[:length])

    unpack_or_refuse(write)
