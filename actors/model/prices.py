"""What a model's tokens cost: by the configuration, the provider's word or genai-prices."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

import trio
from attrs import frozen

from ...state.addresses import is_loopback
from ...state.config import Price, ProviderConfig
from ...state.records import Usage

# Nobody else can serve these, so behind any proxy their maker's price is the best guess.
_CLOSED_MODEL = re.compile(r"claude-|gemini-|gpt-\d|o\d(-|$)", re.IGNORECASE)
_TERMS = ["speed", "service_tier"]
"""The members of a request that choose between a model's rates."""


@frozen
class Tariff:
    context_window: int | None = None
    _configured: Price | None = None
    _listed: Callable[[Usage], float] | None = None

    @property
    def is_known(self) -> bool:
        return bool(self._configured or self._listed)

    @property
    def is_free(self) -> bool:
        return self.cost(Usage(1000, 1000)) == 0

    def cost(self, usage: Usage) -> float | None:
        if self._configured:
            return _cost_at(self._configured, usage)
        if usage.cost_usd is None and self._listed:
            return self._listed(usage)
        return usage.cost_usd


async def find_tariff(
    provider: str, name: str, config: ProviderConfig, prices: Mapping[str, Price]
) -> Tariff:
    configured = prices.get(f"{provider}/{name}") or prices.get(provider)
    is_local = is_loopback(urlsplit(config.base_url or "//localhost").hostname or "")
    if is_local and not _CLOSED_MODEL.match(name):
        return Tariff(None, configured)  # The list would take 25 MB, and has nothing to add.
    return await trio.to_thread.run_sync(_look_up, name, config, configured, abandon_on_cancel=True)


def _look_up(name: str, config: ProviderConfig, configured: Price | None) -> Tariff:
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    extra = config.extra_body
    terms = {key: str(extra[key]) for key in _TERMS if key in extra}
    caches_for_an_hour = "1h" in str(extra.get("cache_control"))
    own_url = config.base_url or "http://localhost"
    for url in (own_url, None) if _CLOSED_MODEL.match(name) else (own_url,):  # None goes by name.
        with suppress(LookupError):
            seller, model = get_snapshot().find_provider_model(name, None, None, url)
            break
    else:
        return Tariff(None, configured)

    def listed(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.tokens_in,
            output_tokens=usage.tokens_out,
            cache_read_tokens=usage.tokens_cache_read,
            cache_write_tokens=usage.tokens_cache_write,
            cache_write_1h_tokens=usage.tokens_cache_write * caches_for_an_hour,
        )
        return float(model.calc_price(counts, seller, price_context=terms).total_price)

    return Tariff(model.context_window, configured, listed)


def _cost_at(price: Price, usage: Usage) -> float:
    hits, stored = usage.tokens_cache_read, usage.tokens_cache_write
    per_million = (
        (usage.tokens_in - hits - stored) * price.input
        + hits * (price.input if price.cache_read is None else price.cache_read)
        + stored * (price.input if price.cache_write is None else price.cache_write)
        + usage.tokens_out * price.output
    )
    return per_million / 1_000_000
