"""Against a real SMTP server on loopback."""

import socket
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.db import transaction
from django.utils import timezone

from core.mail import delivery, outbox
from core.mail.models import Courier, Mail


class Server:
    """`answers` maps a command and an address to the reply that it gets in place of a yes."""

    def __init__(self, port):
        self.port, self.controller = port, None
        self.received, self.answers = [], {}

    def start(self):
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
        self.controller = None

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self.answers.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := self.answers.get(("RCPT", address)):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if refusal := self.answers.get(("DATA", envelope.rcpt_tos[0])):
            return refusal
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    @property
    def readers(self):
        return [address for addresses, _ in self.received for address in addresses]


@pytest.fixture
def smtp(settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Server(probe.getsockname()[1])
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    server.start()
    yield server
    server.stop()


def post(name, topic="labs", text="Hello"):
    return outbox.post(key=name, to=f"{name}@example.org", template="note", context={"topic": topic, "text": text})


def let_pauses_pass():
    Mail.objects.exclude(due_at=None).update(due_at=timezone.now())
    Courier.objects.update(free_at=timezone.now())


def test_a_mail_goes_once_however_often_it_is_posted_and_delivered(smtp):
    assert [post("ada", "Zoë's <lab> & co", "Grüße\n.\nend"), post("ada")] == [True, False]
    delivery.deliver()
    assert not post("ada")
    let_pauses_pass()
    delivery.deliver()
    [(readers, message)] = smtp.received
    assert (readers, message["Subject"]) == (["ada@example.org"], "About Zoë's <lab> & co")
    assert message.get_content().splitlines()[:3] == ["Grüße", ".", "end"]


def test_a_change_that_rolls_back_leaves_no_mail():
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        post("ada")
        raise ZeroDivisionError
    assert not Mail.objects.exists()


def test_many_mails_in_one_change_wake_a_worker_once(django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks() as callbacks:
        post("ada"), post("bob")
    assert callbacks == [outbox.wake]


@pytest.mark.parametrize("topic", ["x\r\nBcc: eve@example.org", "x\u2028y\x85z\0", "=?utf-8?q?a=0D=0Ab?=", "é" * 999])
def test_any_text_stays_one_line_of_the_subject(smtp, topic):
    post("ada", topic, "long " * 500)
    delivery.deliver()
    [(readers, message)] = smtp.received
    assert readers == ["ada@example.org"] and "Bcc" not in message
    assert message["Subject"].lstrip() == Mail.objects.get().subject and message["Subject"].isprintable()


@pytest.mark.parametrize("to", ["", "nobody", "a@example.org, b@example.org", "a@example.org\nBcc: b@example.org"])
def test_what_is_not_one_address_gets_no_mail(to):
    assert not outbox.post(key="k", to=to, template="note", context={})


def test_mail_waits_out_a_server_that_is_down(smtp):
    smtp.stop()
    post("ada"), post("bob")
    delivery.deliver()
    assert "ConnectionRefusedError" in Courier.objects.get().error
    smtp.start()
    delivery.deliver()
    assert smtp.readers == []  # still pausing
    let_pauses_pass()
    delivery.deliver()
    assert smtp.readers == ["ada@example.org", "bob@example.org"]
    assert Courier.objects.get().error == ""


def test_a_silent_server_costs_one_time_out_and_not_one_for_each_mail(settings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_BACKEND, settings.EMAIL_TIMEOUT = "django.core.mail.backends.smtp.EmailBackend", 0.2
        settings.EMAIL_HOST, settings.EMAIL_PORT = silent.getsockname()
        for name in ("ada", "bob", "cy"):
            post(name)
            delivery.deliver()
    assert Courier.objects.get().failures == 1
    assert Mail.objects.exclude(due_at=None).count() == 3


@pytest.mark.parametrize("command", ["RCPT", "DATA"])
def test_a_passing_refusal_is_retried_ever_later_and_a_lasting_one_is_given_up(smtp, command):
    smtp.answers = {(command, "ada@example.org"): "451 Try later", (command, "bob@example.org"): "550 No such user"}
    post("ada"), post("bob"), post("cy")
    delivery.deliver()
    assert smtp.readers == ["cy@example.org"]
    bob = Mail.objects.get(to="bob@example.org")
    assert (bob.error, bob.due_at, bool(bob.given_up_at)) == ("550 No such user", None, True)

    let_pauses_pass()
    before = timezone.now()
    delivery.deliver()
    assert Mail.objects.get(to="ada@example.org").due_at >= before + 2 * delivery.FIRST_RETRY
    smtp.answers = {}
    let_pauses_pass()
    delivery.deliver()
    assert smtp.readers == ["cy@example.org", "ada@example.org"]


@pytest.mark.parametrize("answers", [{"MAIL": "553 Not your address"}, {("RCPT", "ada@example.org"): "530 Sign in"}])
def test_a_refusal_of_our_own_settings_loses_no_mail(smtp, answers):
    smtp.answers = answers
    post("ada")
    delivery.deliver()
    assert Courier.objects.get().error
    smtp.answers = {}
    let_pauses_pass()
    delivery.deliver()
    assert smtp.readers == ["ada@example.org"]


def test_a_worker_that_comes_while_another_is_sending_sends_nothing(smtp, monkeypatch):
    send, seen_by_second = delivery._send, []

    def send_with_company(connection, mail):
        before = len(smtp.received)
        delivery.deliver()
        seen_by_second.append(len(smtp.received) - before)
        send(connection, mail)

    monkeypatch.setattr(delivery, "_send", send_with_company)
    post("ada"), post("bob")
    delivery.deliver()
    assert (seen_by_second, smtp.readers) == ([0, 0], ["ada@example.org", "bob@example.org"])


def test_old_mail_loses_its_text_but_is_still_not_repeated(smtp):
    post("ada")
    delivery.deliver()
    post("bob")
    Mail.objects.update(created_at=timezone.now() - timedelta(days=31))
    post("cy")
    delivery.prune()
    assert [bool(mail.body) for mail in Mail.objects.order_by("to")] == [False, False, True]
    assert Mail.objects.get(to="bob@example.org").given_up_at
    assert not post("ada")


def test_a_folder_gets_one_readable_file_for_each_mail(settings, tmp_path):
    settings.EMAIL_BACKEND, settings.EMAIL_FILE_PATH = "core.mail.folder.FolderBackend", tmp_path / "mail"
    post("a/../da", "Zoë", "Grüße")
    delivery.deliver()
    [file] = (tmp_path / "mail").iterdir()
    assert file.name.endswith("da-at-example.org_about-zoe.eml")
    assert "Subject: About Zoë" in file.read_text("utf-8") and "Grüße" in file.read_text("utf-8")
