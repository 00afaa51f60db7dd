import os

from roost.state.files import remove_tree


def test_any_tree_is_removed_and_nothing_that_it_links_to_is_touched(tmp_path):
    (kept := tmp_path / "kept").mkdir(0o755)
    (root := tmp_path / "root/locked").mkdir(parents=True)
    (root / "link").symlink_to(kept)
    folder = os.open(root, os.O_RDONLY)
    for _ in range(3000):
        os.mkdir("deep", dir_fd=folder)
        parent, folder = folder, os.open("deep", os.O_RDONLY, dir_fd=folder)
        os.close(parent)
    os.close(folder)
    root.chmod(0)
    before = kept.stat().st_mode
    remove_tree(root.parent)
    assert (list(tmp_path.iterdir()), kept.stat().st_mode) == ([kept], before)
