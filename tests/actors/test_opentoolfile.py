"""What an Opentoolfile means: the commands that it builds with, and the one that it launches."""

import json
import os
import shlex
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roost.actors.build.plan import make_plan
from roost.actors.errors import BadOpentoolfile
from roost.state.artifacts.manifest import Manifest
from roost.state.errors import FileError, FileMissing
from tests.support.archives import HOST

ENVIRON = {"HOME": "/home/me", "PATH": os.environ["PATH"], "SPACED": "a b"}
END = "WORKDIR build\nENTRYPOINT tool\n"
CLEAN = """\
# The names.
ARG NAME=café
ENV PROGRAM=$NAME GREETING="hello, world"
RUN echo $NAME \\
    "$GREETING"
WORKDIR build
ENTRYPOINT ["$PROGRAM", "serve"]
CMD ["--say \\"$GREETING\\"", "-v"]
"""


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    file = tmp_path_factory.mktemp("project") / "Opentoolfile"

    def plan(content):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return make_plan(file, "tool", "1", HOST, ENVIRON)

    return plan


def launch(plan):
    """Through the manifest's bytes, as a launch reads it."""
    manifest = Manifest.decode(plan.manifest.encode())
    variables = manifest.variables(ENVIRON)
    return variables.words(manifest.run.command), variables.envs


def output(plan):
    def run(step):
        command = ["bash", "-c", step.script]
        return subprocess.check_output(command, env=ENVIRON | plan.env, cwd=plan.project, text=True)

    return "".join(map(run, plan.steps))


def test_a_clean_file(plan):
    made = plan(CLEAN)
    assert output(made) == "café hello, world\n"
    assert launch(made) == (
        ["café", "serve", "--say", "hello, world", "-v"],
        {"PROGRAM": "café", "GREETING": "hello, world"},
    )
    assert (made.manifest.workdir(), made.warnings) == ("build", [])


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace("\n", "\n  # A comment's mark: \"\n"),
        CLEAN.replace("\n", "  # It's so.\n"),
        CLEAN.rstrip(),
        CLEAN.replace("RUN ", "run\t").replace("ENV", "  Env").replace("CMD [", "cmd["),
        CLEAN.replace('"-v"]', '"-v",]'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(plan, saved):
    assert plan(saved).manifest == plan(CLEAN).manifest


def test_a_folder_may_spell_the_file_in_any_case(tmp_path):
    with pytest.raises(FileMissing, match="no Opentoolfile in"):
        make_plan(tmp_path, "tool", "1", HOST, {})
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FileError, match="Not a regular file"):
        make_plan(tmp_path / "pipe", "tool", "1", HOST, {})
    (tmp_path / "opentoolFile").write_text(END)
    assert make_plan(tmp_path, "tool", "1", HOST, {}).file.name == "opentoolFile"


@pytest.mark.parametrize(
    ("lines", "printed"),
    [
        # As OpenTool reads them.
        ("ARG A=1 B=2\nRUN echo $A$B", "12"),
        ("ARG A=arg\nENV A=env\nRUN echo $A", "env"),
        ("RUN echo $B\nENV B=$A\nARG A=late", "late"),
        ("ARG V=1.2\nRUN echo X | sed 's/X/$V/'", "1.2"),
        ("ARG V=$(pwd)\nRUN test $V = $PWD && echo same", "same"),
        ("ARG H=$(pwd)\nENV V=$H/x\nRUN test $V = $PWD/x && echo same", "same"),
        ("ARG A=$PWD/x B=$UID\nRUN test $A${B}y = $PWD/x${UID}y && echo same", "same"),
        ("""RUN ["bash", "-c", "'echo a b'"]""", "a b"),
        ("ARG FILES=Open*\nRUN echo $FILES", "Opentoolfile"),
        ("RUN for x in a; do echo $x $HOME; done", "a /home/me"),
        ("RUN echo a #b", "a"),
        ('RUN ["echo a b", "c"]', "a b c"),
        ("RUN [echo, a]", "a"),
        # As Docker does.
        ("ARG A=1\nRUN echo ${A}0 ${B:-2} ${A:+3}", "10 2 3"),
        ('ARG A="x  y"\nRUN printf "<%s>" $A "$A"', "<x><y><x  y>"),
        ('ARG A=\'$(echo no); "\'\nRUN echo "$A" $A', '$(echo no); " $(echo no); "'),
        ("ENV URL=http://h/?a=1&b=2\nRUN echo $URL", "http://h/?a=1&b=2"),
        ("ENV A some words\nRUN printenv A", "some words"),
        ("ENV A=1 \\\n    B=2\nRUN echo $A \\\n  # between\n  && echo $B", "1\n2"),
        ('ENV A=a\nENV A=${A}b\nENV A="$A \'c\'"\nRUN echo "$A"', "ab 'c'"),
        ("ARG A=1\nARG B=${A}x\nENV C=~/$B\nRUN echo $C", "/home/me/1x"),
        ("ARG A=1\nRUN echo \\$A '${A}'", "$A ${A}"),
        ("ARG HOME\nRUN echo $HOME", "/home/me"),
        ("RUN echo \"a # b\" 'c#' \\# $# ${#HOME}  # d", "a # b c# # 0 8"),
        ('RUN echo "$(echo "#")" "a \\\n  b # c"', "# a   b # c"),
        ("RUN echo 'a\\' # it's a comment", "a\\"),
        ('RUN echo "a   b"', "a   b"),
        ('RUN ["sh", "-c", "echo a; echo b"]', "a\nb"),
        ('RUN ["env", "bash", "-euo", "pipefail", "-c", "echo a b"]', "a b"),
        ('ENV PATH="$PWD/bin:$PATH"\nRUN test ${PATH%%:*} = $PWD/bin && echo same', "same"),
        ("ENV PATH=a:$PATH\nRUN echo $PATH", f"a:{ENVIRON['PATH']}"),
        ("ARG A=$UNSET\nARG B=${A:-default}\nRUN echo $B", "default"),
        ("RUN [ -d / ] && [ -d . ] && echo yes || [ -d / ]", "yes"),
    ],
)
def test_what_a_run_does(plan, lines, printed):
    assert output(plan(f"{lines}\n{END}")).rstrip("\n") == printed


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        # As OpenTool reads them.
        ('ARG N=t\nENV P=$N V=1\nENTRYPOINT ["$P"]\nCMD ["--a $V", "--b $V"]', "t --a 1 --b 1"),
        ('ENTRYPOINT ["python3 -u t.py"]', "python3 -u t.py"),
        ('ENTRYPOINT t\nCMD --name "a b" $HOME ~/x', "t --name 'a b' /home/me /home/me/x"),
        ("ENTRYPOINT [t]\nCMD [--a, 'b c', , 8]", "t --a 'b c' 8"),
        ("ARG V=1\nENTRYPOINT t\nCMD ['v$V']", "t v1"),
        ("ENTRYPOINT a\nCMD a\nENTRYPOINT t\nCMD b#c", "t b"),
        ('ENTRYPOINT t\nCMD ["", "$UNSET", "$SPACED"]', "t a b"),
        # As Docker does.
        ("ENTRYPOINT python3 -m 'a b'\nCMD c", "python3 -m 'a b' c"),
        ('ENTRYPOINT ["sh", "-c", "x \\"$@\\" $HOME", ""]', """sh -c 'x "$@" $HOME' ''"""),
        ('ENV F="a b.py"\nENTRYPOINT ["python3", "${F}"]', "python3 'a b.py'"),
        ('ENTRYPOINT t\nCMD ["--hosts", "a,b", "\'#1\'", 80]', "t --hosts a,b '#1' 80"),
        ('ENTRYPOINT t\nCMD ["${PORT:-80}", "\\"$SPACED\\""]', "t 80 'a b'"),
        ("ENTRYPOINT ['python3', 't.py']", "python3 t.py"),
        ('ENTRYPOINT ["sh", "-c"]\nCMD ["t \\"$@\\"", "--"]', """sh -c 't "$@"' --"""),
        ('ENTRYPOINT python3 t.py\nCMD ["-c", "a b"]', "python3 t.py -c a b"),
        ('ARG L=1\nENTRYPOINT bash\nCMD ["-e", "t.sh", "--level ${L}"]', "bash -e t.sh --level 1"),
        ('ENTRYPOINT node\nCMD ["-e", "a(1, 2)"]', "node -e 'a(1, 2)'"),
        ("ENTRYPOINT exec t a", "t a"),
        ("ENTRYPOINT A=1 t", "env A=1 t"),
        ("ENTRYPOINT t\nCMD a\nCMD []", "t"),
        ('ENTRYPOINT ["/usr/bin/python3", "t.py"]', "env /usr/bin/python3 t.py"),
        ("ENTRYPOINT t\nCMD $(id) `id` a;b *", "t '$(id)' '`id`' 'a;b' '*'"),
    ],
)
def test_what_is_launched(plan, lines, command):
    assert launch(plan(f"WORKDIR .\n{lines}"))[0] == shlex.split(command)


def test_env_reaches_the_process_and_arg_does_not(plan):
    made = plan(f"ARG A=1\nENV PATH=bin:$PATH\nENV PATH=more:$PATH B=$A C=\nENV D=${{C}}x\n{END}")
    assert launch(made)[1] == {"PATH": f"more:bin:{ENVIRON['PATH']}", "B": "1", "C": "", "D": "x"}


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("FROM python:3", "line 1: FROM means nothing"),
        ("RUN pip install git+https://h/x#egg=x", "line 1: #egg=x is a comment"),
        ("ARG A=1\nRUN echo $A\nARG A=2", "line 3: this value of A also applies"),
        ("CMD serve > log", "line 1: no shell launches a tool, so it gets > as"),
        ("ENV A='a b' B=1\nRUN echo '$A $B $C'", "line 2: $A is not expanded between"),
        ("CMD -jar *.jar", "line 1: no shell launches a tool, so it gets * as"),
        ('ENV A="${B%.*}"', "line 1: no shell launches a tool, so it gets ${ as"),
        ('CMD ["--name", "a b"]', "line 1: 'a b' is read as a shell would"),
        ('CMD ["--prefix", ""]', "line 1: '' is read as a shell would"),
        ('\nARG A="$UNSET/x"', "line 2: UNSET is not in this file or in pass_env"),
    ],
)
def test_what_works_but_may_surprise_is_said(plan, lines, warning):
    [said] = plan(f"{lines}\n{END}").warnings
    assert said.startswith(warning)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{END}\n# a\nRUNN make", "line 5: RUNN is not an instruction; did you mean RUN?"),
        (f"RUN a \\\n  b\n  && c\n{END}", "line 3: && is not an instruction"),
        (f"RUN\n{END}", "line 1: RUN needs something"),
        (f"ENV A\n{END}", "line 1: ENV takes NAME=VALUE"),
        (f"ENV A=hello world\n{END}", "line 1: ENV takes NAME=VALUE, and world is not"),
        (f"ENV A = 1\n{END}", "line 1: ENV takes NAME=VALUE"),
        (f"ARG A 1\n{END}", "line 1: ARG takes NAME=VALUE"),
        (f'ARG A="open\n{END}', 'line 1: a " is never closed'),
        (f'{END}CMD ["it\'s"]', "line 3: a ' is never closed"),
        (f'{END}CMD ["a",\n"b"]', "line 3: the list must end with ]"),
        (f'{END}CMD ["a" "b"]', "line 3: the list needs a comma"),
        (f'{END}CMD ["\\u0000"]', "line 3: a command cannot hold a NUL"),
        (f"{END}ENTRYPOINT []", "line 3: ENTRYPOINT needs a program"),
        (f"{END}ENTRYPOINT $UNSET", "line 3: $UNSET is blank"),
        (f"{END}ENTRYPOINT ../../tool", "line 3: ../../tool must be a relative path"),
        (f"{END}ENTRYPOINT ../tool", "line 3: the entrypoint ../tool is not in the workdir"),
        (f"{END}ENTRYPOINT ./{'a' * 300}", "line 3: 'build/aaa"),
        (f"{END}ENV A={chr(39) * 128_000}\nENV B={'${A:-x}' * 16_000}", "line 4: variables expand"),
        (f"{END}# café".encode("latin-1"), "is not UTF-8 text; save it as UTF-8 (see line 3)"),
        (f"{END}WORKDIR /app", "line 3: /app must be a relative path"),
        (f"{END}WORKDIR a/../..", "line 3: a/../.. must be a relative path"),
        (f"{END}WORKDIR a\\b", "line 3: a\\b has a backslash"),
        (f"{END}WORKDIR $UNSET", "line 3: $UNSET is blank"),
        ("WORKDIR .", "has no ENTRYPOINT"),
        ("", "has no WORKDIR"),
        ("ENV A=aaaa\n" + "ENV A=$A$A\n" * 60 + END, "line 20: variables expand past the limit"),
        (END.encode("utf-16"), "is not UTF-8 text"),
        (END.encode("utf-16-le"), "line 1: has a NUL character; save the file as UTF-8"),
        ("#" * 2_000_000, "is longer than the limit"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_mistake_names_the_file_and_the_line(plan, content, message):
    with pytest.raises(BadOpentoolfile) as caught:
        plan(content)
    assert f"/Opentoolfile: {message}" in str(caught.value)


MARKS = st.sampled_from([*"\"'\\$#{}[](),=~ \n\t", "${A", "$A", ":-", "a", "é", "\\\n", "\\ud800"])
LINES = st.tuples(
    st.sampled_from(["ARG A=", "ENV A=", "ENV ", "RUN ", "WORKDIR ", "ENTRYPOINT ", "CMD [", ""]),
    st.lists(MARKS).map("".join),
).map("".join)
ANY_WORD = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n"))


@settings(deadline=None, max_examples=500)
@given(st.lists(LINES, max_size=4))
def test_any_text_is_refused_clearly_or_can_be_launched(plan, lines):
    with suppress(BadOpentoolfile):
        assert launch(plan(END + "\n".join(lines)))[0]


@settings(deadline=None, max_examples=200)
@given(st.lists(ANY_WORD, min_size=1, max_size=3), ANY_WORD)
def test_any_word_can_be_written_with_quotes(plan, words, value):
    quoted = [shlex.quote(word) for word in words]
    start = f"WORKDIR .\nENV VALUE_={shlex.quote(value)}\n"
    for command in (
        f"ENTRYPOINT t {' '.join(quoted)}",
        f"ENTRYPOINT {json.dumps(['t', *words])}",
        f"ENTRYPOINT t\nCMD {json.dumps(quoted)}",
    ):
        assert launch(plan(start + command)) == (["t", *words], {"VALUE_": value})


@settings(deadline=None, max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            ["a", " ", "''", "'$SPACED '", '"', "\\ ", "\\$", "$SPACED", "${NONE}", "${NONE:-d}"]
        )
    ).map(lambda parts: "".join(parts) + '"' * (parts.count('"') % 2) + "z")
)
def test_a_command_is_split_as_bash_would_split_it(plan, text):
    printed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' t {text}"], env=ENVIRON)
    assert launch(plan(f"WORKDIR .\nENTRYPOINT t {text}"))[0] == printed.decode().split("\0")[:-1]
