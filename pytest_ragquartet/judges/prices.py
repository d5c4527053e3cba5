"""List prices, from the table that ships with genai-prices. Nothing is fetched."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def list_price(vendor: str, model: str, input_tokens: int, output_tokens: int) -> float | None:
    """The dollars for one request, or None if the table lacks the model."""
    # Slow to import, and a cached run needs no price.
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_id=vendor).total_price)
    except LookupError:
        return None
