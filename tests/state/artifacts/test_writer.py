import os
import shutil
import zipfile

import pytest

from roost.state.artifacts.manifest import Manifest
from roost.state.artifacts.reader import open_archive
from roost.state.artifacts.writer import Packer
from roost.state.errors import BadArchive
from roost.state.strict import structure
from tests.support.archives import manifest


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/build").mkdir(parents=True)
    return (tmp_path / "project").resolve()


def pack(project, workdir="build", home=None):
    (path := project.with_suffix(".ots")).unlink(missing_ok=True)
    Packer(project, workdir, home or project / "home").pack(structure(manifest(), Manifest), path)
    return path


def names(path):
    with zipfile.ZipFile(path) as archive:
        return archive.namelist()


def test_the_same_content_gives_the_same_bytes_and_an_execute_bit_is_content(tmp_path):
    def make(name, order, mode):
        (folder := tmp_path / name / "build").mkdir(parents=True)
        for number, file in enumerate(order):
            (folder / file).write_text(file)
            (folder / file).chmod(mode)
            os.utime(folder / file, (number, number))
        return pack(folder.parent.resolve()).read_bytes()

    assert make("one", "abc", 0o644) == make("two", "cba", 0o600) != make("three", "abc", 0o755)


def test_a_tree_comes_back_as_it_was(project, tmp_path):
    build = project / "build"
    (build / "empty").mkdir()
    (build / "lib").mkdir()
    (build / "lib/run").write_text("program")
    (build / "lib/run").chmod(0o700)
    (build / "relative").symlink_to("lib/run")
    (build / "lib/absolute").symlink_to(build / "empty")
    (build / "dangling").symlink_to("nowhere")
    os.mkfifo(build / "pipe")
    with open_archive(pack(project)) as archive:
        archive.unpack(tmp_path / "out")
    out = tmp_path / "out/build"
    assert sorted(path.name for path in out.iterdir()) == ["empty", "lib", "relative"]
    assert [str((out / n).readlink()) for n in ("relative", "lib/absolute")] == [
        "lib/run",
        "../empty",
    ]
    assert os.access(out / "relative", os.X_OK)


def test_a_link_to_the_rest_of_the_project_or_to_a_program_is_packed_as_a_copy(project):
    (project / "assets").mkdir()
    (project / "assets/a").touch()
    (project / "build/assets").symlink_to("../assets")
    (project / "build/true").symlink_to(shutil.which("true"))
    assert names(pack(project)) == ["Opentoolfile.json", "build/assets/a", "build/true"]


def test_a_link_into_such_a_copy_stays_a_link_as_npm_needs(project, tmp_path):
    (project / "package").mkdir()
    (project / "package/cli.js").touch()
    (project / "build/.bin").mkdir()
    (project / "build/a").symlink_to("../package")
    (project / "build/.bin/a").symlink_to("../a/cli.js")
    with open_archive(pack(project)) as archive:
        archive.unpack(tmp_path / "out")
    assert (tmp_path / "out/build/.bin/a").resolve(strict=True).parts[-2:] == ("a", "cli.js")


@pytest.mark.parametrize("target", ["../../secret", "../../secrets", ".."])
def test_a_link_to_anything_else_is_refused(project, tmp_path, target):
    (tmp_path / "secret").touch()
    (tmp_path / "secrets").mkdir()
    (project / "build/link").symlink_to(target)
    with pytest.raises(BadArchive, match=r"build/link is a link to .* outside the project"):
        pack(project)


def test_a_workdir_must_be_a_folder_of_the_project(project, tmp_path):
    (project / "out").symlink_to(tmp_path)
    with pytest.raises(BadArchive, match="outside the project"):
        pack(project, "out")
    with pytest.raises(BadArchive, match="there is no folder dist"):
        pack(project, "dist")


def test_the_whole_project_leaves_out_roosts_home_and_an_old_manifest(project):
    (project / "home").mkdir()
    for name in ("home/key", "Opentoolfile.json", "tool"):
        (project / name).touch()
    assert names(pack(project, ".")) == ["Opentoolfile.json", "build/", "tool"]
    assert "tool" in names(pack(project, ".", home=project.parent))
    with pytest.raises(BadArchive, match="is Roost's own"):
        pack(project, ".", home=project)


def test_a_tree_past_the_limit_is_refused_before_it_is_read(project):
    with (project / "build/large").open("wb") as sparse:
        sparse.truncate(2**31 + 1)
    with pytest.raises(BadArchive, match="more than the limit"):
        pack(project)
    assert not project.with_suffix(".ots").exists()
