"""From a name such as `local/smol` to a provider that can be asked."""

from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from ...state.config import Config, ProviderConfig, qualify
from ..errors import ModelUnavailable, UnknownModel


@frozen
class Model:
    provider: str
    name: str
    config: ProviderConfig
    api_key: str | None = field(repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.provider}/{self.name}"


class Models:
    def __init__(self, config: Config, config_file: Path, environ: Mapping[str, str]) -> None:
        self._default = config.agent.model
        self._providers = config.providers
        self._config_name = config_file.name  # Not its path, as callers with no key see this.
        self.api_keys = {
            name: environ.get(provider.api_key_env, "").strip()
            for name, provider in config.providers.items()
            if provider.api_key_env
        }

    def resolve(self, name: str | None) -> Model:
        name = qualify(name, self._default) if name else self._default
        if name is None or "/" not in name:
            raise ModelUnavailable(
                "no model is configured: restart with `roost start --model PROVIDER/MODEL`, "
                f'or put model = "PROVIDER/MODEL" under [agent] in {self._config_name}'
            )
        provider, _, model = name.partition("/")
        if provider not in self._providers or not model:
            raise UnknownModel(
                f"the model {name!r} has no configured provider; ask for PROVIDER/MODEL "
                f"with one of {', '.join(sorted(self._providers))}"
            )
        config = self._providers[provider]
        key = self.api_keys.get(provider)
        if key is not None and not (key and key.isascii() and key.isprintable()):
            raise ModelUnavailable(
                f"{provider} needs its API key: set {config.api_key_env} and restart Roost"
            )
        return Model(provider, model, config, key)
