"""Three process managers behind one face."""

import json
import shlex
import subprocess
import xmlrpc.client
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from attrs import frozen

from .daemon import ROOST, run_roost
from .harness import PEERS, PROGRAMS, Http, environment, free_port, running

Programs = Mapping[str, Sequence[str]]


@frozen
class Manager:
    """It has started every program."""

    order: Callable[[str, str], Callable[[], object]]
    """Sends `start` or `stop` for a name, and gives a function that waits for the answer."""
    status_command: Sequence[object]
    env: Mapping[str, str]


@contextmanager
def roost(folder: Path, programs: Programs) -> Iterator[Manager]:
    def order(verb: str, name: str) -> Callable[[], object]:
        daemon.http.send("POST", f"/v1/tools/{name}/{verb}")
        return lambda: daemon.http.response().read()

    tools = {name: {"protocol": "process", "command": argv} for name, argv in programs.items()}
    with run_roost(folder, {"tools": tools}) as daemon:
        yield Manager(order, [ROOST, "status"], daemon.env)


@contextmanager
def pm2(folder: Path, programs: Programs) -> Iterator[Manager]:
    def order(verb: str, subject: object) -> Callable[[], object]:
        print(json.dumps([verb, subject]), file=client.stdin, flush=True)
        return wait_answer

    def wait_answer() -> None:
        if (answer := client.stdout.readline()) != "ok\n":
            raise RuntimeError(f"pm2 answered {answer!r}")

    offline = "PM2_DISCRETE_MODE", "PM2_DISABLE_VERSION_CHECK", "PM2_NO_INTERACTION"
    env = environment(
        folder,
        NODE_PATH=str(PEERS / "node_modules"),
        PM2_PROGRAMMATIC="true",
        **dict.fromkeys(offline, "true"),
    )
    command, pipe = PEERS / "node_modules/.bin/pm2", subprocess.PIPE
    subprocess.run([command, "ping"], env=env, capture_output=True, check=True)
    try:
        with running(
            ["node", PROGRAMS / "pm2_client.js"], folder, env, stdin=pipe, stdout=pipe
        ) as client:
            for name, (program, *arguments) in programs.items():
                app = {"name": name, "script": program, "args": arguments, "interpreter": "none"}
                order("start", app)()
            del env["PM2_PROGRAMMATIC"]
            yield Manager(order, [command, "list"], env)
    finally:
        # It ends the daemon of this home, and that daemon's own children.
        subprocess.run([command, "kill"], env=env, capture_output=True, check=True)


@contextmanager
def supervisor(folder: Path, programs: Programs) -> Iterator[Manager]:
    def order(verb: str, name: str) -> Callable[[], object]:
        http.send("POST", "/RPC2", xmlrpc.client.dumps((name,), f"supervisor.{verb}Process"))
        return lambda: xmlrpc.client.loads(http.response().read())

    port = free_port()
    sections = [
        f"[supervisord]\nnodaemon=true\nchildlogdir={folder}",
        f"[inet_http_server]\nport=127.0.0.1:{port}",
        f"[supervisorctl]\nserverurl=http://127.0.0.1:{port}",
        "[rpcinterface:supervisor]\n"
        "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface",
        *(
            f"[program:{name}]\ncommand={shlex.join(argv)}\n"
            "startsecs=0\nautorestart=true\nstopasgroup=true\nkillasgroup=true"
            for name, argv in programs.items()
        ),
    ]
    (config := folder / "supervisord.conf").write_text("\n".join(sections))
    commands, env = PEERS / "supervisor/bin", environment(folder)
    with (
        running([commands / "supervisord", "-c", config], folder, env),
        closing(Http(port)) as http,
    ):
        http.wait_listening()
        yield Manager(order, [commands / "supervisorctl", "-c", config, "status"], env)
