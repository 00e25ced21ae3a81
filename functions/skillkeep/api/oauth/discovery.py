"""What an OpenID Connect provider says of itself."""

from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from skillkeep.api.oauth.fetching import FetchError, json_at


class Provider(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


def is_loopback(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")


def discover(issuer: str) -> Provider:
    try:
        document = json_at(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        provider = Provider.model_validate(document)
    except ValidationError:
        raise FetchError("does not describe an OpenID Connect provider") from None
    if provider.issuer.rstrip("/") != issuer.rstrip("/"):
        raise FetchError("calls itself by another issuer URL")
    # The operator chose the issuer, but the organisation may control what it points to.
    starts = (
        "https://",
        f"http://{urlsplit(issuer).netloc}/" if is_loopback(issuer) else "https://",
    )
    urls = (provider.authorization_endpoint, provider.token_endpoint, provider.jwks_uri)
    if not all(url.startswith(starts) for url in (*urls, provider.userinfo_endpoint) if url):
        raise FetchError("has endpoints that do not use https")
    return provider
