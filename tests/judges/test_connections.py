"""Certificates, proxies and workspaces, against servers on loopback."""

import ipaddress
import ssl
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from judge_server import api_error
from project import distinct, row
from provider_server import answer_as_openai

# pytester forgets the modules that an in-process run imports, and this is slow to import again.
import pytest_ragquartet.judges.llm.providers.openai_api  # noqa: F401


@pytest.fixture
def certificate(judge, monkeypatch, tmp_path):
    """Makes the judge's server speak TLS, with a certificate that it signed itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(signed.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    accept = judge.get_request

    def accept_tls():
        connection, client = accept()
        return context.wrap_socket(connection, server_side=True), client

    judge.get_request = accept_tls
    for variable in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(variable, judge.url.replace("http", "https"))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    return path


def assert_stopped(result, cure):
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"*cannot be used. *{cure}*", "*ragquartet stopped the run*"])


@pytest.mark.parametrize("name", ["claude-haiku-4-5", "openai:m"])
def test_a_private_authority_needs_ssl_cert_file(project, judge, monkeypatch, certificate, name):
    project.golden(*distinct(3))
    if name == "openai:m":
        answer_as_openai(judge)
    assert_stopped(project.gate(f"--rag-judge={name}"), "Set SSL_CERT_FILE")
    assert project.report["usage"]["requests"] <= 3
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    assert_stopped(project.gate(f"--rag-judge={name}"), "SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    project.gate(f"--rag-judge={name}").assert_outcomes(passed=3)


@pytest.mark.parametrize(("scheme", "cure"), [("socks5", "install socksio"), ("socks", "is a URL")])
def test_a_proxy_that_cannot_be_used_stops_the_run(project, judge, monkeypatch, scheme, cure):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", judge.url.replace("http", scheme))
    project.golden(*distinct(3))
    assert_stopped(project.gate(), cure)


def test_a_key_that_needs_its_workspace(project, judge, monkeypatch):
    project.golden(*distinct(20))
    judge.always(api_error(400, "anthropic-workspace-id is required when authenticating"))
    assert_stopped(project.gate(), "Set ANTHROPIC_WORKSPACE_ID")
    assert len(judge.requests) <= 16
    judge.reply_first()
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    project.golden(row("a"))
    project.gate().assert_outcomes(passed=1)
    assert judge.headers[-1]["anthropic-workspace-id"] == "wrkspc_1"
