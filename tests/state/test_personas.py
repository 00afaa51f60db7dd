import pytest

from roost.state.errors import UnknownPersona
from roost.state.personas import Persona, find_persona

CLEAN = (
    "---\nname: reviewer\ndescription: a: b\nmodel: p/m\n---\nFind faults.\n\n---\nAll of them.\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n\n" + CLEAN.replace("---\nname", "--- \n\nName").replace("model", "MODEL"),
        CLEAN.replace("reviewer", '"reviewer"').replace("p/m", "p/m  # the cheap one"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (tmp_path / "File.MD").write_bytes(saved.encode())
    expected = Persona("reviewer", "Find faults.\n\n---\nAll of them.", "p/m")
    assert find_persona([tmp_path], "Reviewer") == expected


@pytest.mark.parametrize("text", ["---\nmodel: inherit\n---\nHi", "Hi"])
def test_the_name_is_the_files_and_the_model_is_optional(tmp_path, text):
    (tmp_path / "plain.md").write_text(text)
    assert find_persona([tmp_path / "missing", tmp_path], "plain") == Persona("plain", "Hi")


def test_a_broken_file_spoils_no_other_and_is_named_when_it_is_asked_for(tmp_path):
    (tmp_path / "broken.md").write_text("---\nname: x\nNo end.")
    (tmp_path / "folder.md").mkdir()
    (tmp_path / "good.md").write_text(CLEAN)
    with pytest.raises(UnknownPersona, match=r"broken\.md: has no --- line"):
        find_persona([tmp_path], "broken")
    with pytest.raises(UnknownPersona, match=r"no persona '\.\./x'; use reviewer, or add"):
        find_persona([tmp_path], "../x")
