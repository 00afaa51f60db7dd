"""What a child may inherit. A list of what to hide could never name every secret."""

from collections.abc import Collection, Mapping

_PREFIXES = ("LC_", "XDG_")
# Toolchain settings are named one by one: beside them sit CARGO_REGISTRY_TOKEN and its like.
_NAMES = frozenset(
    """
    PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE TERM COLORTERM NO_COLOR
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
    CC CXX CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH
    VIRTUAL_ENV PYENV_ROOT PYENV_VERSION CONDA_PREFIX
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_CERT PIP_CONFIG_FILE
    UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_CACHE_DIR UV_NATIVE_TLS
    NVM_DIR VOLTA_HOME PNPM_HOME NPM_CONFIG_PREFIX NPM_CONFIG_REGISTRY npm_config_registry
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOCACHE GOMODCACHE GOPROXY GOPRIVATE
    JAVA_HOME MAVEN_HOME GRADLE_USER_HOME GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT
    """.split()  # noqa: SIM905
)


def clean_environment(environ: Mapping[str, str], also: Collection[str] = ()) -> dict[str, str]:
    return {
        name: value
        for name, value in environ.items()
        if name in _NAMES or name in also or name.startswith(_PREFIXES)
    }
