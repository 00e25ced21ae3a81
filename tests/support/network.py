"""Fixtures for a host called crm.test, which is always one of the test's own loopback servers."""

import datetime
import socket

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from skillkeep import addresses


@pytest.fixture
def resolver(monkeypatch):
    """Its answers for crm.test, in turn. Any other name is unknown."""
    real, answers = socket.getaddrinfo, []

    def resolve(host, *arguments, **options):
        if host == "127.0.0.1":
            return real(host, *arguments, **options)
        if host != "crm.test" or not answers:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return answers


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """A trusted one for crm.test, in a file with its key. 127.0.0.1 passes for a public address."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=crm.test"), datetime.timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("crm.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "crm.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(signed.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    return file
