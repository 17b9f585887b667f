"""Keycloak from its makers' Maven artifact, prepared once in the cache so that each stack starts it quickly.

The cached folder holds the built server, a database whose schema is already made, and the JVM's class archive.
"""

import logging
import os
import secrets
import shutil
import ssl
import tarfile
import warnings
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from portal.local import tls, tools
from portal.local.errors import StackError, Unavailable
from portal.local.process import Process
from portal.local.state import HOST, free_port, write_private

log = logging.getLogger(__name__)

VERSION = "26.5.6"
ARTIFACT = f"org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz"
ADMIN = "keycloak-admin"

JVM_FLAGS = (
    # Favour start-up over peak speed.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xlog:cds*=off",
    "-Xms256m",
    "-Xmx768m",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    # Keycloak's own start script passes these.
    "-Dfile.encoding=UTF-8",
    "-Duser.language=en",
    "-Duser.country=US",
    "-Dpicocli.disable.closures=true",
    "-Djava.util.logging.manager=org.jboss.logmanager.LogManager",
    "-Djava.util.concurrent.ForkJoinPool.common.threadFactory="
    "io.quarkus.bootstrap.forkjoin.QuarkusForkJoinWorkerThreadFactory",
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("util", "util.concurrent", "security")),
)


class Build:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.server = folder / f"keycloak-{VERSION}"
        self.blank_home = folder / "blank"
        self.classes = folder / "classes.jsa"
        self.java_home = tools.JAVA.fetch() / "lib" / "jvm"

    @classmethod
    def fetch(cls) -> "Build":
        # The class archive fits one JVM only.
        folder = tools.cache_folder() / f"keycloak-{VERSION}-{tools.JAVA.fetch().name}"
        return cls(tools.cached(folder, lambda empty: cls(empty)._prepare()))

    def link_into(self, home: Path) -> None:
        """Keycloak reads the options of its build from below its home, where it also keeps its data."""
        for name in ("conf", "lib", "providers", "themes"):
            (home / name).unlink(missing_ok=True)
            (home / name).symlink_to(self.server / name)

    def start_command(self, home: Path, port: int, *jvm_flags: str) -> list[str]:
        return [
            *self._command(home, *jvm_flags),
            "start",
            "--optimized",
            "--cache=local",
            "--hostname-strict=false",
            "--http-enabled=true",
            f"--http-host={HOST}",
            f"--http-port={port}",
            # Relative, since H2 reads a semicolon in a path as an option. No write delay, so a kill loses nothing.
            "--db-url=jdbc:h2:file:./data/h2/keycloakdb;NON_KEYWORDS=VALUE;WRITE_DELAY=0",
        ]

    def _command(self, home: Path, *jvm_flags: str) -> list[str]:
        java, jar = self.java_home / "bin" / "java", self.server / "lib" / "quarkus-run.jar"
        main = "io.quarkus.bootstrap.runner.QuarkusEntryPoint"
        return [str(java), *JVM_FLAGS, *jvm_flags, f"-Dkc.home.dir={home}", "-cp", str(jar), main]

    def _prepare(self) -> None:
        self.folder.chmod(0o700)
        try:
            log.info("Fetching Keycloak %s with Maven (first start only)", VERSION)
            self._download()
            log.info("Preparing Keycloak (first start only, a few minutes)")
            self._run("keycloak-build", [*self._command(self.server), "build", "--db=dev-file"], {})
            self._make_blank_home()
        except (StackError, tarfile.TarError) as error:
            raise Unavailable(f"Could not fetch Keycloak: {error}") from error

    def _download(self) -> None:
        maven = [str(tools.JAVA.program("mvn")), "--batch-mode", "--quiet", "--strict-checksums", "--update-snapshots"]
        goal = ["dependency:copy", f"-Dartifact={ARTIFACT}", f"-DoutputDirectory={self.folder}"]
        env = os.environ | {"JAVA_HOME": str(self.java_home)}
        env["MAVEN_OPTS"] = f"{self._trust_flags()} {env.get('MAVEN_OPTS', '')}"
        self._run("maven", [*maven, *goal], env)
        archive = self.folder / f"keycloak-quarkus-dist-{VERSION}.tar.gz"
        with tarfile.open(archive) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
            files.extractall(self.folder)
        archive.unlink()

    def _trust_flags(self) -> str:
        """Have Maven trust what this machine trusts. A fresh JVM knows no campus proxy's authority."""
        entries = []
        for number, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
            with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # some old roots bend the rules
                entries.append(pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), str(number).encode()))
        if not entries:
            return ""
        (self.folder / "trust.p12").write_bytes(pkcs12.serialize_java_truststore(entries, NoEncryption()))
        return "-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword="

    def _make_blank_home(self) -> None:
        self.blank_home.mkdir()
        self.link_into(self.blank_home)
        password = secrets.token_hex(16)
        write_private(self.blank_home / "admin-password", password)
        port = free_port()
        first_run = Process(
            "keycloak",
            self.start_command(self.blank_home, port, f"-XX:ArchiveClassesAtExit={self.classes}"),
            self.blank_home,
            self.folder / "first-run.log",
            is_ready=lambda: is_serving(f"http://{HOST}:{port}"),
            env={"KC_BOOTSTRAP_ADMIN_USERNAME": ADMIN, "KC_BOOTSTRAP_ADMIN_PASSWORD": password},
            stop_seconds=180,
        )
        try:
            first_run.start()
            first_run.stop()
        finally:
            first_run.kill()
        shutil.rmtree(self.blank_home / "data" / "tmp", ignore_errors=True)

    def _run(self, name: str, command: list[str], env: dict[str, str]) -> None:
        Process(name, command, self.folder, self.folder / f"{name}.log", env=env).run()


def is_serving(url: str) -> bool:
    with tls.loopback_session() as session:
        return session.get(f"{url}/realms/master", timeout=10).ok
