import json

import pytest

from roost.cli.editor_files import find_servers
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
        lambda servers: {"projects": {"/work": {"mcpServers": servers}, "/other": {}}},
        lambda servers: servers,
    ],
)
def test_servers_are_found_wherever_an_editor_keeps_them(tmp_path, around):
    text = json.dumps(around({"s": {"Command": "uvx 'a b' ${X:-c}", "autoApprove": ["x"]}}))
    [table] = tables(tmp_path / "any.json", text).values()
    assert (table["command"], "agents" in table) == (["uvx", "a b", "c"], False)


def test_a_variable_that_the_program_expands_itself_is_left_to_it(tmp_path):
    server = {"command": "npx", "args": ["Authorization:${AUTH}"], "env": {"AUTH": "Bearer x"}}
    assert tables(tmp_path / "a.json", json.dumps({"s": server}))["s"]["command"][1].endswith(
        "${AUTH}"
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is not valid JSON"),
        ('{\n"mcpServers": {\n"a": {} "b": {}}}', "is not valid JSON: .* on line 3"),
        ("[" * 5000, "is not valid JSON"),
        ('{"mcpServers": {}}', "has no MCP servers"),
        ('{"inputs": 1, "servers": {"s": {"command": "x", "args": "y"}}}', "args: is a string"),
        ('{"servers": {"s": {"command": "x", "args": [{}]}}}', "where a string must be"),
        ('{"servers": {"s": {"command": "x ${UNSET}"}}}', "needs UNSET"),
        ('{"servers": {"s": {"command": "${command:pick}"}}}', "only its editor"),
        # For a file in the home, that would hand the server all of the home.
        ('{"servers": {"s": {"command": "x ${workspaceFolder}"}}}', "has no project"),
    ],
)
def test_an_error_names_its_cause(tmp_path, text, problem):
    with pytest.raises(Malformed, match=problem):
        tables(tmp_path / "mcp.json", text)
