"""Which setting puts a proxy between a client and the service. Its value may hold a password."""

import os
from urllib.request import getproxies, proxy_bypass

import httpx

from model.errors import UnicapError


def proxy_for(url: httpx.URL) -> str | None:
    """The name of the setting, if one applies."""
    scheme = next((scheme for scheme in (url.scheme, "all") if getproxies().get(scheme)), None)
    if scheme is None or proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    return _setting(scheme)


def unusable_proxy(url: httpx.URL) -> UnicapError:
    """httpx refuses to start if it cannot use any one of the proxies, needed or not."""
    proxies = {scheme: value for scheme, value in getproxies().items() if scheme in ("http", "https", "all")}
    odd = [scheme for scheme, value in proxies.items() if not value.startswith(("http://", "https://"))]
    names = " and ".join(map(_setting, odd or proxies))
    return UnicapError(
        f"The proxy in {names} cannot be used. Unset it, or set NO_PROXY={url.host}. "
        "A socks5:// proxy needs `pip install httpx[socks]`."
    )


def _setting(scheme: str) -> str:
    names = (name for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY") if os.environ.get(name))
    return next(names, "the system's settings")
