"""What an agent below `yolo` may not see or change. The file tools and the sandbox share it."""

import os
import pwd
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ...state.errors import Malformed
from ...state.files import open_regular, read_text

# Shells' start-up files are here because that is where people export their keys.
_IN_HOME = """
    .ssh .gnupg .password-store .pki .netrc .git-credentials .pgpass .my.cnf .vault-token
    .aws .azure .kube .docker .oci .terraform.d .terraformrc .s3cfg .boto
    .npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties
    .cache/huggingface/token .cache/huggingface/stored_tokens
    .claude .claude.json .codex .gemini .opentool .rho
    .mozilla .thunderbird .local/share/keyrings .local/share/fish .local/state/rho
    .local/state/roost Library/Keychains
    .profile .bashrc .bash_profile .bash_history .zshrc .zshenv .zprofile .zsh_history
    .python_history .psql_history
""".split()  # noqa: SIM905
_IN_CONFIG = """
    gh hub glab-cli git/credentials gcloud doctl rclone op sops containers/auth.json rho fish
    google-chrome chromium BraveSoftware microsoft-edge
""".split()  # noqa: SIM905
_ELSEWHERE = ("/proc", "/run/user", "/run/secrets", "/run/credentials", "/etc/shadow")
_VARIABLES = ("GNUPGHOME", "KUBECONFIG", "RHO_STATE_DIR", "OPENTOOL_HOST_TOKEN_FILE")

INSTALLATION = Path(os.path.realpath(sys.prefix))
"""Read-only, because Roost runs what is in it with no sandbox."""


def user_homes(environ: Mapping[str, str]) -> set[Path]:
    homes = {environ.get("HOME", "")}
    with suppress(KeyError):
        homes.add(pwd.getpwuid(os.getuid()).pw_dir)
    return {Path(os.path.realpath(home)) for home in homes if home}


def credential_paths(environ: Mapping[str, str]) -> Iterator[Path]:
    configs = {home / ".config" for home in user_homes(environ)}
    configs |= {Path(folder) for folder in [environ.get("XDG_CONFIG_HOME")] if folder}
    yield from (home / name for home in user_homes(environ) for name in _IN_HOME)
    yield from (config / name for config in configs for name in _IN_CONFIG)
    named = ":".join(environ.get(name, "") for name in _VARIABLES).split(":")
    yield from (Path(path) for path in (*_ELSEWHERE, *named) if path)


def resolved(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths}


def git_data(folder: Path) -> set[Path]:
    """Its `.git`, if it has one, and wherever that leads."""
    entry = folder / ".git"
    if not os.path.exists(entry):
        return set()
    found = [entry]
    with suppress(OSError, Malformed):  # It is a file in a worktree or a submodule.
        pointer = read_text(open_regular(entry))
        if pointer.startswith("gitdir:") and "\0" not in pointer:
            found.append(folder / pointer.removeprefix("gitdir:").strip())
    return resolved(found)
