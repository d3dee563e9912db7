"""What to tell the user when an HTTP request gets no answer."""

SETUP_ERRORS = (ImportError, OSError, ValueError)
"""What httpx raises when the proxy or certificate variables are ones that it cannot use."""


def setup_advice(error: Exception) -> str:
    """Never quotes the error, since a proxy's address may hold its password."""
    if isinstance(error, ImportError):
        return "a SOCKS proxy is set: run `pip install 'httpx[socks]'` beside flaketui, or unset it"
    if isinstance(error, OSError):
        return "SSL_CERT_FILE or SSL_CERT_DIR names no certificates: correct it, or unset it"
    return "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY is no http:// or socks5:// address: correct it"


def is_untrusted_certificate(error: Exception) -> bool:
    """httpx reports it as a plain ConnectError."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


def connection_advice(error: Exception) -> str:
    if is_untrusted_certificate(error):
        return "its certificate is not trusted, so set SSL_CERT_FILE to your CA's PEM file"
    return "check the network and try again"
