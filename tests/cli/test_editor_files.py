import json

import pytest

from roost.cli.editor_files import find_servers
from roost.cli.editor_servers import LeftOut
from roost.state.errors import Malformed

VS_CODE = """// Shared with the team
{
    "inputs": [{"type": "promptString", "id": "region", "default": "eu"},],
    "servers": {
        /* "old": {"command": "gone"}, */
        "files": {
            "type": "stdio",
            "command": "npx",
            "args": ["-y", "server", "${workspaceFolder}/src", "--port", 80, "${env:MODE}",],
            "env": {"REGION": "${input:region}", "KEY": "${env:KEY}", "ON": true, "NO": null},
            "envFile": "${workspaceFolder}/.env",
        },
        "io.github/remote": {
            "type": "sse",
            "url": "https://example.com/events?a=//b",
            "headers": {"Authorization": "Bearer ${input:api-token}"}
        },
    },
}
"""


def tables(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text.encode())
    found = find_servers(file, {"MODE": "fast"}, lambda id, about: about.get("default"))
    return {server.name: server.table() for server in found}


@pytest.mark.parametrize("saved", [VS_CODE, "\ufeff" + VS_CODE.replace("\n", "\r\n\r\n")])
def test_vs_codes_file_with_its_comments_variables_and_inputs(tmp_path, saved):
    (tmp_path / ".env").write_text("export A='x ${y}'\r\nREGION=overridden\r\n")
    assert tables(tmp_path / ".vscode" / "mcp.json", saved) == {
        "files": {
            "protocol": "mcp",
            "command": ["npx", "-y", "server", f"{tmp_path}/src", "--port", "80", "fast"],
            "cwd": str(tmp_path),
            "env": {"A": "x $${y}", "REGION": "eu", "KEY": "${KEY}", "ON": "true"},
        },
        "io.github-remote": {
            "protocol": "mcp",
            "url": "https://example.com/events?a=//b",
            "headers": {"Authorization": "Bearer ${API_TOKEN}"},
            "transport": "sse",
        },
    }


@pytest.mark.parametrize(
    "around",
    [
        lambda servers: {"mcpServers": servers, "theme": "dark"},
        lambda servers: {"MCPServers": servers},
        lambda servers: {"mcp": {"servers": servers}},
        lambda servers: {"mcp.servers": servers},
        lambda servers: {"settings": {"mcp": {"servers": servers}}},
        lambda servers: {"projects": {"/": {"mcpServers": servers}, "/other": {}}},
        lambda servers: servers,
    ],
)
def test_servers_are_found_wherever_an_editor_keeps_them(tmp_path, around):
    text = json.dumps(around({"s": {"Command": "uvx 'a b' ${env:X:-c}", "autoApprove": ["x"]}}))
    [table] = tables(tmp_path / "any.json", text).values()
    assert (table["command"], "agents" in table) == (["uvx", "a b", "c"], False)


@pytest.mark.parametrize(
    ("file", "expanded"), [(".mcp.json", "fast 80"), ("cursor.json", "${MODE} ${PORT:-80}")]
)
def test_a_variable_in_a_command_is_left_to_whoever_expands_it(tmp_path, file, expanded):
    server = {"command": "npx", "args": ["${AUTH} ${MODE} ${PORT:-80}"], "env": {"AUTH": "x"}}
    [table] = tables(tmp_path / file, json.dumps({"s": server})).values()
    assert table["command"][1] == "${AUTH} " + expanded


def test_claude_codes_file_with_its_projects_and_its_history(tmp_path):
    (tmp_path / "My App").mkdir()
    (program := tmp_path / "My App" / "server").touch()
    servers = {"mcpServers": {"db": {"command": "${workspaceFolder}/server"}}}
    projects = {
        str(program.parent): servers,
        str(tmp_path): servers | {"disabledMcpServers": ["db"]},
        str(tmp_path / "gone"): servers,
    }
    data = {"mcpServers": {"db": {"url": "http://h"}}, "projects": projects, "history": "\ud83d"}
    (file := tmp_path / ".claude.json").write_text(json.dumps(data))
    _, own, disabled, gone = find_servers(file, {}, None)
    assert (own.name, own.table()["command"]) == ("db-My-App", [str(program)])
    for server, reason in ((disabled, "disabled"), (gone, "is gone")):
        with pytest.raises(LeftOut, match=reason):
            server.table()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is not valid JSON"),
        ('{\n"mcpServers": {\n"a": {} "b": {}}}', "is not valid JSON: .* line 3 column 9"),
        ("[" * 5000, "is not valid JSON"),
        ('{"mcpServers": {}}', "has no MCP servers"),
        ('{"inputs": 1, "servers": {"s": {"command": "x", "args": "y"}}}', "args: is a string"),
        ('{"servers": {"s": {"command": "x", "args": [{}]}}}', "where a string must be"),
        ('{"servers": {"s": {"command": "x ${env:UNSET}"}}}', "needs UNSET"),
        ('{"servers": {"s": {"command": "${command:pick}"}}}', "only its editor"),
        ('{"servers": {"s": {"command": "x ${cwd}"}}}', "only its editor"),
        ('{"statusLine": {"type": "command", "command": "x"}}', "is of the type 'command'"),
        ('{"name": "a package", "bugs": {"url": "http://h"}}', "has no MCP servers"),
        # For a file in the home, that would hand the server all of the home.
        ('{"servers": {"s": {"command": "x ${workspaceFolder}"}}}', "has no project"),
    ],
)
def test_an_error_names_its_cause(tmp_path, text, problem):
    with pytest.raises(Malformed, match=problem):
        tables(tmp_path / "mcp.json", text)
