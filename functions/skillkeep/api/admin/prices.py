"""What a model's tokens cost, by the list that comes with genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

from skillkeep.store.runs.runs import Tariff

# The list does not date itself. For each release of it, this is the latest day that it reports on.
RELEASE, AS_OF = "0.4.2", "2026-12-21"
_MILLION = 1_000_000


def cost_of(tariff: Tariff, day: str, tokens: dict[str, int]) -> float | None:
    """Returns the cost in dollars at that day's prices, or None if the list lacks the model."""
    rates = _rates(tariff, day)
    if rates is None:
        return None
    return float(sum(rate * tokens[kind] for kind, rate in rates.items()) / _MILLION)


@lru_cache(maxsize=1_000)
def _rates(tariff: Tariff, day: str) -> dict[str, Decimal] | None:
    """Returns the price of a million tokens of each kind.

    The library's own sum would take a day's tokens for one long prompt, which may cost more.
    """
    # Loading the list takes longer than most admin calls do.
    from genai_prices import data_snapshot, types

    provider, url = (None, f"https://{tariff.host}/") if tariff.host else ("aws", None)
    try:
        _, model = data_snapshot.get_snapshot().find_provider_model(
            tariff.model, None, provider, url
        )
    except LookupError:
        return None
    prices = model.get_prices(datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC))
    if not (prices.input_mtok and prices.output_mtok):
        return None
    listed = {
        "uncachedInputTokens": prices.input_mtok,
        "cacheReadTokens": prices.cache_read_mtok,
        "cacheWriteTokens": prices.cache_write_mtok,
        "outputTokens": prices.output_mtok,
    }
    return {
        kind: types.calc_unit_price(
            prices.input_mtok if price is None else price, 1, tariff.prompt_over + 1, 1
        )
        for kind, price in listed.items()
    }
