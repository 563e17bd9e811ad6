"""TLS for every hop, from one certificate, its key and one authority."""

import ssl
from typing import Any

from fourtell.errors import SetupError
from fourtell.settings import Settings


def _pem(settings: Settings, name: str) -> bytes | None:
    path = getattr(settings, name)
    return path.read_bytes() if path else None


def check_tls(settings: Settings) -> None:
    """Raises a clear error for bad TLS files, where gRPC would only say that it cannot listen or connect."""
    if not settings.uses_tls:
        return
    try:
        client_context(settings)
    except OSError as error:
        raise SetupError(f"FOURTELL_TLS_CERT, _KEY and _CA must be PEM files that belong together: {error}") from None


def check_server_tls(settings: Settings) -> None:
    """Also refuses an authority without a certificate, with which a server would serve in the clear."""
    if settings.uses_tls and not settings.tls_cert:
        raise SetupError("FOURTELL_TLS_CA is set, so a server needs FOURTELL_TLS_CERT and FOURTELL_TLS_KEY")
    check_tls(settings)


def client_pems(settings: Settings) -> tuple[bytes | None, bytes | None, bytes | None]:
    return _pem(settings, "tls_ca"), _pem(settings, "tls_key"), _pem(settings, "tls_cert")


def channel_credentials(settings: Settings) -> Any:
    # Imported late, since `up` and most commands need only the rest of this module.
    import grpc

    return grpc.ssl_channel_credentials(*client_pems(settings)) if settings.uses_tls else None


def server_credentials(settings: Settings) -> Any:
    import grpc

    authority, key, certificate = client_pems(settings)
    if not (key and certificate):
        return None
    return grpc.ssl_server_credentials(
        [(key, certificate)], authority if settings.tls_mutual else None, settings.tls_mutual
    )


def client_context(settings: Settings) -> ssl.SSLContext:
    """For HTTP calls. It trusts the system's authorities too, since an ingress may have a public certificate."""
    context = ssl.create_default_context()
    if settings.tls_ca:
        context.load_verify_locations(settings.tls_ca)
    if settings.tls_cert:
        context.load_cert_chain(settings.tls_cert, settings.tls_key)
    return context
