"""What the clients of a unicap service and of a large model's server both need."""

from collections.abc import Mapping
from ipaddress import ip_address

import httpx

from unicap.model.contract.errors import UnicapError

# It stands in for httpx's own message, which may quote the proxy's password.
UNUSABLE_PROXY = (
    "The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. Correct it, or set NO_PROXY='*'. "
    "A socks5:// proxy needs `pip install httpx[socks]`."
)


def base_url(url: str, flag: str = "--url") -> httpx.URL:
    refusal = UnicapError(f"{flag} {url} is not an address. Write it as http://host:port.")
    try:
        base = httpx.URL((url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/caption"))
    except (httpx.InvalidURL, UnicodeError) as error:
        raise refusal from error
    if base.scheme not in ("http", "https") or not base.host or not 0 <= (base.port or 0) <= 65535:
        raise refusal
    return base


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bearer(api_key: str | None) -> dict[str, str]:
    if not (key := (api_key or "").strip()):
        return {}
    if not (key.isascii() and key.isprintable()):
        raise UnicapError("The API key has characters that HTTP cannot carry. Copy it again.")
    return {"Authorization": f"Bearer {key}"}


def retry_after(headers: Mapping[str, str]) -> int:
    asked = headers.get("Retry-After", "")
    return int(asked) if asked.isdecimal() else 1
