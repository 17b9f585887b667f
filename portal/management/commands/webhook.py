import ssl
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from portal.webhook.server import WebhookServer


class Command(BaseCommand):
    help = "Serve the admission webhook for Tenants over TLS. It is needed with PORTAL_CROWNLABS."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="0.0.0.0:9443", help="Address and port (default: %(default)s).")
        parser.add_argument("--cert", required=True, help="The server's certificate, as PEM.")
        parser.add_argument("--key", required=True, help="Its private key.")
        parser.add_argument("--client-ca", help="Accept only callers with a client certificate from this authority.")

    def handle(self, *args: Any, bind: str, cert: str, key: str, client_ca: str | None, **options: Any) -> None:
        if not settings.PORTAL_WEBHOOK_SECRET:
            raise CommandError("Set PORTAL_WEBHOOK_SECRET, here and for `manifests`. `openssl rand -hex 32` makes one.")
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_ca).load_cert_chain(cert, key)
        except OSError as error:
            files = ", ".join(filter(None, (cert, key, client_ca)))
            raise CommandError(f"Cannot use {files} for TLS: {error}") from error
        connections.close_all()  # the worker is forked
        callers = ssl.CERT_REQUIRED if client_ca else ssl.CERT_NONE
        WebhookServer(bind=bind, certfile=cert, keyfile=key, ca_certs=client_ca, cert_reqs=callers).run()
