import re

import pytest

from roost.state.config import ServerConfig
from roost.state.config_file import load_config
from roost.state.errors import ConfigError
from tests.support.programs import CHECKOUT

CLEAN = """\
pass_env = ["EDITOR"]
[agent]
model = "local/Smol"
max_autonomy = "yolo"
[providers.local]
base_url = "http://127.0.0.1:8080/v1"
extra_body = { Temperature = 0 }
[tools.Files]
protocol = "process"
command = ["python", "Café.py"]
env = { Token = "a ${SECRET} b", Literal = "$${SECRET} $SECRET" }
restart = "on-failure"
cwd = "sub"
"""
MCP = '[tools.t]\nprotocol = "mcp"\n'
TOOL = '[tools.t]\nprotocol = "process"\ncommand = ["x"]\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "roost.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path, {"SECRET": "s3${cret}"}, required=True)

    return load


def test_a_file_is_read_with_its_defaults(load, tmp_path):
    config = load(CLEAN)
    tool = config.tools["Files"]
    assert tool.env == {"Token": "a s3${cret} b", "Literal": "${SECRET} $SECRET"}
    assert (tool.cwd, tool.start) == (str(tmp_path / "sub"), "boot")
    assert config.providers["local"].extra_body == {"Temperature": 0}
    assert (config.server.port, config.server.opentool_port) == (4590, 19627)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n\t"),
        CLEAN.rstrip(),
        CLEAN.replace("[agent]", "[Agent]").replace("command", "COMMAND"),
        CLEAN.replace('"yolo"', '"YOLO"').replace("on-failure", "On_Failure"),
        CLEAN.replace("max_autonomy", "max-autonomy"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[agent\n", "not valid TOML: .* line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("[agnet]", "agnet: is not a known key; did you mean agent"),
        ("[agent]\nxyz = 1", "agent.xyz: is not a known key; use model, "),
        ("[agent]\nmodel = 4", "agent.model: is a whole number, but must be a string; put it in"),
        ('[agent]\nmodel = "gpt"', 'agent.model: must be a .gguf file or "provider/model"'),
        ('[agent]\nmodel = "other/gpt"', r"agent.model: .*\[providers.NAME\]"),
        ('[agent]\nmax_autonomy = "ful"', 'agent.max_autonomy: must be "supervised" or'),
        ("[agent]\nmax_turns = true", "agent.max_turns: is true or false, but must be a whole"),
        ("[agent]\nmax_turns = 1\nMAX_TURNS = 2", "agent.MAX_TURNS: is given twice"),
        ('[server]\nport = "80"', "server.port: is a string, but must be a whole number"),
        ("[server]\nport = 70000", "server.port: must be from 0 to 65535"),
        ("agent = 1", "agent: is a whole number, but must be an object"),
        ("[[tools]]", "tools: is a list, but must be an object"),
        ("[providers.p]", "providers.p.base_url: is missing; add it"),
        ('[providers.p]\nbase_url = "localhost:80"', "providers.p.base_url: must be a URL"),
        ('[providers.p]\nbase_url = "http://u:p@h"', "providers.p.base_url: must be a URL"),
        ('[providers.p]\nbase_url = "http://h"\napi_key_env = "sk-1"', "providers.p.api_key_env: "),
        ('[providers.p]\nbase_url = "http://h"\nextra_body.a = nan', "providers.p.extra_body: "),
        ('[tools.t]\ncommand = ["x"]', 'tools.t.protocol: is missing; add it, such as "mcp"'),
        (TOOL.replace('["x"]', '"x y"'), "tools.t.command: is a string, but must be a list"),
        (TOOL.replace('["x"]', "[]"), "tools.t.command: must be a program"),
        (TOOL.replace('["x"]', '["x", 80]'), r"tools.t.command\[1\]: .* put it in quotes"),
        (TOOL.replace(".t]", '."../t"]'), 'tools."../t": must be 1 to 64 letters'),
        (TOOL + 'env = { A = "${UNSET}" }', "tools.t.env.A: UNSET is not set"),
        (TOOL + "stop_grace = nan", "tools.t.stop_grace: must be from 0"),
        (TOOL + 'agents = "yes"', 'tools.t.agents: must be "ask" or "allow" or "deny" or a list'),
        (TOOL + 'scope = "session"', 'tools.t.scope: needs protocol = "mcp"'),
        (TOOL + 'headers.A = "b"', "tools.t.headers: is for a server that has a url"),
        (TOOL + "probe = {}", "tools.t.probe: must have just one of"),
        (MCP, "tools.t.command: is missing; add it, or a url"),
        (MCP + 'url = "http://h"\ncwd = "."', "tools.t.cwd: is for a program"),
        (MCP + 'url = "ws://h"', "tools.t.url: must be a URL"),
        (
            MCP + 'url = "http://h"\nheaders.A = "a\\r\\nB: c"',
            "tools.t.headers.A: must be one line",
        ),
        (CLEAN.encode("utf-16"), "is not UTF-8 text; save it as UTF-8"),
        ("#" * 2_000_000, "is longer than the limit"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_names_the_file_the_key_and_the_fix(load, tmp_path, content, message):
    with pytest.raises(ConfigError, match=f"^{re.escape(str(tmp_path))}/roost.toml: {message}"):
        load(content)


def test_mistakes_in_different_tables_are_reported_together(load):
    with pytest.raises(ConfigError) as caught:
        load("[agent]\nmodel = 1\n[server]\nport = -1")
    assert len(str(caught.value).splitlines()) == 2


def test_only_a_file_that_was_asked_for_must_exist(tmp_path):
    assert load_config(tmp_path / "none.toml", {}, required=False).tools == {}
    with pytest.raises(ConfigError, match="cannot be read: No such file"):
        load_config(tmp_path / "none.toml", {}, required=True)


def test_the_example_is_valid():
    assert "manual" in load_config(CHECKOUT / "examples/roost.toml", {}, required=True).tools


OPENTOOL = """{
  "version": "0.5.0",
  "server": {"host": "localhost", "port": 20000, "prefix": "/tools"},
  "log": {"level": "FINEST"},
  "autoRestore": false
}
"""


@pytest.fixture
def load_json(tmp_path):
    def load(content):
        (path := tmp_path / "config.JSON").write_bytes(content.encode())
        return load_config(path, {}, required=True).server

    return load


@pytest.mark.parametrize(
    "saved",
    [
        OPENTOOL,
        "\ufeff" + OPENTOOL,
        OPENTOOL.replace("\n", "\r\n\r\n"),
        OPENTOOL.replace("server", "Server").replace("FINEST", "finest").replace("Rest", "rest"),
    ],
)
def test_opentools_file_is_read_however_it_was_saved(load_json, saved, caplog):
    assert load_json(saved) == ServerConfig(
        opentool_host="localhost",
        opentool_port=20000,
        opentool_prefix="/tools",
        log_level="debug",
        auto_restore=False,
    )
    assert caplog.messages == []


@pytest.mark.parametrize(
    "content",
    [
        "{}",
        '{"server": null, "log": {"level": null}, "autoRestore": null}',
        '{"log": {"level": ""}}',
    ],
)
def test_what_opentools_file_leaves_out_has_its_default(load_json, content):
    assert load_json(content) == ServerConfig()


def test_a_key_that_opentool_would_ignore_is_named(load_json, caplog):
    assert (
        load_json('{"server": {"prot": 1}, "tools": {}, "log": {"level": "x"}}') == ServerConfig()
    )
    assert [message.split()[1] for message in caplog.messages] == [
        "server.prot",
        "tools",
        "log.level",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ('{\n"server": {"port": 1,}}', "not valid JSON: .* line 2"),
        ("[]", "is a list, but must be an object"),
        ('{"autoRestore": "no"}', "autoRestore: is a string, but must be true or false"),
        ('{"server": {"host": "0.0.0.0"}}', "server.host: must be a loopback address"),
        ('{"server": {"prefix": "/<id>"}}', "server.prefix: must be a path"),
    ],
)
def test_a_mistake_in_opentools_file_is_named(load_json, content, message):
    with pytest.raises(ConfigError, match=f"config.JSON: {message}"):
        load_json(content)
