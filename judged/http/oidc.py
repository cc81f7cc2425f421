"""Asks an OpenID Connect provider who somebody is: the authorization code flow, with PKCE."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from judged.log import log_sparingly
from judged.services.refusals import Refusal, forbidden


class Provider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[oidc]` table of judge.toml."""

    issuer: str
    client_id: str
    client_secret: str
    claim: str  # which holds the user name or email of the class lists; users must be unable to choose it
    suffix: str = ""  # that the claim must end in, and that is cut off
    scope: str = "openid profile email"

    def __post_init__(self) -> None:
        issuer = urlsplit(self.issuer)
        if issuer.scheme != "https" and issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ValueError("the issuer must be an https address")
        if "openid" not in self.scope.split():
            raise ValueError("the scope must include openid")


async def sign_in_url(provider: Provider, back: str, secret: str) -> str:
    """Where to send a browser. Only it holds the `secret`, so nothing is stored here."""
    with _asking(provider):
        derived = {name: _derived(secret, name) for name in ("state", "nonce", "code_verifier")}
        return str((await _client(provider).create_authorization_url(back, **derived))["url"])


async def signed_in_name(provider: Provider, back: str, secret: str, state: str, code: str) -> str:
    """The name that the provider gives to whoever came back with this code."""
    if not (
        secret and hmac.compare_digest(state.encode(errors="replace"), _derived(secret, "state").encode())
    ):
        raise forbidden("this sign-in was not begun in this browser, or is over; try again")
    client = _client(provider)
    with _asking(provider):
        tokens = await client.fetch_access_token(
            back, code=code, code_verifier=_derived(secret, "code_verifier")
        )
        claims = await client.parse_id_token(tokens, _derived(secret, "nonce"))
        if provider.claim not in claims:
            more = await client.userinfo(token=tokens)
            claims = more if more["sub"] == claims["sub"] else claims
    name = claims.get(provider.claim)
    if not isinstance(name, str | int) or not str(name).lower().endswith(provider.suffix.lower()):
        ending = f" that ends in {provider.suffix}" * bool(provider.suffix)
        raise forbidden(f"the campus gave no {provider.claim}{ending} for you")
    if provider.claim == "email" and claims.get("email_verified") in (False, "false"):
        raise forbidden("the campus has not verified your email address")
    return str(name)[: len(str(name)) - len(provider.suffix)]


def _derived(secret: str, purpose: str) -> str:
    return hmac.digest(secret.encode(errors="replace"), purpose.encode(), "sha256").hex()


@contextmanager
def _asking(provider: Provider) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the network, the provider's answer and the token each fail in their own ways
        log_sparingly("sign_in_failed", provider.issuer, error=repr(error))
        raise Refusal(502, "sign_in_failed", "the campus did not confirm who you are; try again") from None


@cache
def _client(provider: Provider) -> Any:
    from authlib.integrations.base_client import BaseApp
    from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
    from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
    from authlib.integrations.httpx_client import AsyncOAuth2Client

    client = type("Client", (AsyncOAuth2Mixin, AsyncOpenIDMixin, BaseApp), {"client_cls": AsyncOAuth2Client})
    return client(
        None,
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": provider.scope, "code_challenge_method": "S256"},
    )
