"""Glob and Grep, as a model uses them."""

import subprocess

import psutil
import pytest

from tests.support.model import KEY, call, script
from tests.support.programs import is_alive
from tests.support.waiting import until


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def lines(results):
    return [result.text.split("\n") for result in results]


@pytest.mark.parametrize("is_repository", [True, False])
def test_gitignore_is_honoured_at_every_depth(use, folder, is_repository):
    names = "a.py a.log keep.log build/b.py src/c.py src/gen.py .hidden/d.py".split()  # noqa: SIM905
    make(folder, dict.fromkeys(names, "needle"))
    rules = {".gitignore": "\ufeff*.log\r\n\r\n!keep.log\r\nbuild/\r\n", "src/.gitignore": "gen.py"}
    make(folder, rules)
    if is_repository:
        make(folder.parent, {".gitignore": "*"})
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
        make(folder, {".git/notes.py": "needle"})
    assert lines(
        use(
            call("Grep", pattern="needle", output_mode="files_with_matches"),
            call("Glob", pattern="*.py"),
            call("Glob", pattern="*", path="src"),
            call("Glob", pattern="build/*.py"),
        )
    ) == [
        ["a.py", "keep.log", ".hidden/d.py", "src/c.py"],
        ["a.py", ".hidden/d.py", "src/c.py"],
        ["src/.gitignore", "src/c.py"],
        ["build/b.py"],
    ]


def test_what_is_ignored_is_searched_only_if_it_is_named_or_asked_for(use, folder):
    make(folder.parent, {".gitignore": "*"})
    make(folder, {".gitignore": "node_modules\ndist/\n*.env"})
    make(folder, dict.fromkeys(["node_modules/p/dist/a", "keys/a.env", "src/a"], "needle"))
    named, unnamed, asked, usual = use(
        call("Glob", pattern="a", path="node_modules/p"),
        call("Grep", pattern="needle", path="keys"),
        call("Glob", pattern="keys/*", include_ignored=True),
        call("Glob", pattern="a*"),
    )
    assert (named.text, asked.text, usual.text) == ("node_modules/p/dist/a", "keys/a.env", "src/a")
    assert unnamed.text.endswith("unless you set include_ignored.")


def test_braces_in_a_pattern_are_text_unless_they_count(use, folder):
    make(folder, {"f": "error: {e}\nerror: other\n/users/{id}\naaa é\n", "empty": ""})
    patterns = ["error: {e}", "/users/{id}", r"^a{2,3} \p{L}", "^$"]
    found = [
        each.text.partition(". ")[0] for each in use(*(call("Grep", pattern=p) for p in patterns))
    ]
    assert found == ["f:1:error: {e}", "f:3:/users/{id}", "f:4:aaa é", "No match"]


def test_a_pattern_that_could_run_on_over_lines_takes_no_longer_than_by_line(use, folder):
    make(folder, {"f": "some words on a line\n" * 50_000 + '"x1'})
    assert use(call("Grep", pattern='[^"]+[0-9]'))[0].text == 'f:50001:"x1'


def test_globs_mean_what_they_do_elsewhere(use, folder):
    make(folder, dict.fromkeys(["a.ts", "src/b.ts", "src/c.tsx", "src/x/d.ts", "[id]/e.js"], ""))
    expected = {
        "src/*.ts": ["src/b.ts"],
        "src/**/*.{ts,tsx}": ["src/b.ts", "src/c.tsx", "src/x/d.ts"],
        "./*.ts": ["a.ts"],
        "d.ts": ["src/x/d.ts"],
        "!*.ts": ["[id]/e.js", "src/c.tsx"],
        "[id]/e.js": ["[id]/e.js"],
        "*.js,*.tsx": ["No file matches. Write a choice of globs as {a,b}."],
        f"{folder}/*/x/*": ["src/x/d.ts"],
    }
    assert lines(use(*(call("Glob", pattern=each) for each in expected))) == [*expected.values()]


def test_grep_reads_files_as_people_save_them(use, folder):
    make(
        folder,
        {"crlf": "\ufeffÉnd\r\n", "latin": b"\xe9\n\xc3\xa9nd\n", "binary": b"\0\n\xc3\xa9nd"},
    )
    [found] = use(call("Grep", pattern="^énd[[:space:]]*$", ignore_case=True))
    assert found.text == "crlf:1:Énd\nlatin:2:énd"


def test_grep_has_context_counts_filters_and_a_limit(use, folder):
    make(folder, {"a.py": "0\nx\nx\n3\n4\n5\nx\n", "b.md": "x"})
    around, counted, limited, across = use(
        call("Grep", pattern="x", glob="*.py", context=1),
        call("Grep", pattern="x", output_mode="count"),
        call("Grep", pattern="x", path="a.py", limit=1),
        call("Grep", pattern=r"0\sx"),
    )
    assert around.text.split() == "a.py-1-0 a.py:2:x a.py:3:x a.py-4-3 a.py-6-5 a.py:7:x".split()  # noqa: SIM905
    assert counted.text == "a.py:3\nb.md:1"
    assert limited.text == "a.py:2:x\n[Only the first 1 are shown. Narrow it, or raise limit.]"
    assert across.text.startswith("No match.")


def test_a_long_line_is_shown_around_its_match_and_no_cut_shows_part_of_a_key(use, folder):
    padded = (f"{'x' * n}needle{'x' * n}" for n in range(100, 900, 7))
    make(folder, {"f": "".join(f"{'x' * 999}{KEY}{middle}{KEY}{'x' * 999}\n" for middle in padded)})
    [found] = use(call("Grep", pattern="needle"))
    assert all(part in found.text for part in ("characters cut", ":[...]x", "xneedlex", "x[...]\n"))
    assert not any(KEY[n : n + 6] in found.text for n in range(len(KEY) - 5))


def test_a_bad_search_is_explained(use, folder):
    make(folder, {"wide": "text".encode("utf-16")})
    wide, pattern, path, braces = use(
        call("Grep", pattern="text", path="wide"),
        call("Grep", pattern="total("),
        call("Glob", pattern="nowhere/*.py"),
        call("Glob", pattern="{1..999999999}"),
    )
    assert (pattern.text.startswith("The pattern is not valid"), pattern.is_error) == (True, True)
    assert wide == ("Cannot search wide: It is binary or UTF-16.", True)
    assert "nowhere does not exist" in path.text
    assert ("limit" in braces.text, braces.is_error) == (True, True)


def test_endless_searches_run_side_by_side_block_nothing_and_are_cancelled(roost, folder):
    make(folder, {"f": "a" * 60 + "!"})
    endless = call("Grep", pattern=r"^(a|aa|a?)+\1\1$")

    def searches():
        children = psutil.Process(roost.process.pid).children()
        found = [each.pid for each in children if "search_program" in str(each.cmdline())]
        return found if len(found) == 2 else None

    with roost.stream(script([endless, endless]), workspace=str(folder)) as stream:
        pids = until(searches)
        assert roost.chat("meanwhile")["response"] == "You said: meanwhile"
        roost.cancel(stream.session_id)
        assert not any(map(is_alive, pids))
        assert stream.stop_reason() == "cancelled"
