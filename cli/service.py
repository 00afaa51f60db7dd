"""`roost service`."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from ..state.home import Home
from ..state.presets import FILE_SUFFIX
from .errors import CommandError

_UNIT = """\
# Save this as ~/.config/systemd/user/roost.service, and then:
#   roost stop
#   systemctl --user daemon-reload
#   systemctl --user enable --now roost
#   loginctl enable-linger    # so that it runs while you are logged out

[Unit]
Description=Roost, which supervises AI agents and their tools

[Service]
Type=notify
ExecStart={start}
ExecReload={reload}
Environment={home}
Environment={path}
# For providers' keys, as NAME=VALUE on each line.
EnvironmentFile=-{secrets}
Restart=on-failure
RestartSec=2
# The daemon stops its tools in order, and restarts one that runs out of memory.
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec=120

[Install]
WantedBy=default.target
"""


def print_unit(
    home: Home, config_file: Path | None, model: str | None, environ: Mapping[str, str]
) -> None:
    if model and model.lower().endswith(FILE_SUFFIX):
        model = str(Path(model).expanduser().absolute())
    given = {"--config": config_file and str(config_file.absolute()), "--model": model}
    options = [word for name, value in given.items() if value for word in (name, value)]
    program, secrets = os.path.abspath(sys.argv[0]), home.path / "environment"  # noqa: PTH100
    if not all(each.isprintable() for each in (program, str(secrets), *options)):
        raise CommandError("a unit cannot hold a path with a control character in it")
    if config_file and not config_file.is_file():
        raise CommandError(f"{config_file}: there is no such file")
    folders = [each for each in environ.get("PATH", os.defpath).split(":") if each.startswith("/")]
    unit = _UNIT.format(
        start=_command(program, "start", *options),
        reload=_command(program, "reload"),
        home=_quoted(f"ROOST_HOME={home.path}"),
        path=_quoted(f"PATH={':'.join(dict.fromkeys(filter(str.isprintable, folders)))}"),
        secrets=str(secrets).replace("%", "%%"),
    )
    print(unit, end="")


def _command(program: str, *arguments: str) -> str:
    """Variables are expanded in the arguments, but not in the program."""
    return " ".join([_quoted(program), *(_quoted(each.replace("$", "$$")) for each in arguments)])


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"' if re.search(r"""[\s'"\;]""", word) else escaped
