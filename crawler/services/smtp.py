"""Sending plain-text e-mail through the server that the environment names."""

import smtplib
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from crawler import trust
from crawler.errors import BadInput, Fault
from crawler.wording import printable

PREFIX = "TIERCRAWL_SMTP_"
PORTS = {"starttls": 587, "implicit": 465, "none": 25}


@dataclass(frozen=True)
class Mailer:
    host: str
    port: int
    sender: str
    tls: str
    user: str = ""
    password: str = field(default="", repr=False)
    timeout: float = 30

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Mailer | None":
        """Return the mailer, or None without a host and a sender.

        CI gives unset secrets as empty.
        """
        host, sender, port, tls, user = (
            environment.get(PREFIX + name, "").strip()
            for name in ("HOST", "FROM", "PORT", "TLS", "USER")
        )
        password = environment.get(PREFIX + "PASSWORD", "")
        if not (host and sender):
            return None
        tls = tls.lower() or ("implicit" if port == str(PORTS["implicit"]) else "starttls")
        if tls not in PORTS:
            raise BadInput(f"{PREFIX}TLS must be one of {', '.join(PORTS)}, not {tls!r}.")
        if port and not (port.isdecimal() and 0 < int(port) < 2**16):
            raise BadInput(f"{PREFIX}PORT must be a number from 1 to 65535, not {port!r}.")
        if "@" not in parseaddr(sender)[1] or not sender.isprintable():
            raise BadInput(f"{PREFIX}FROM must be an e-mail address, not {sender!r}.")
        if bool(user) != bool(password) or not (user + password).isascii():
            raise BadInput(f"Set both {PREFIX}USER and {PREFIX}PASSWORD, in ASCII, or neither.")
        if password and tls == "none":
            raise BadInput(f"A password is never sent without TLS. Unset {PREFIX}TLS.")
        return cls(host, int(port or PORTS[tls]), sender, tls, user, password)

    def send(self, to: str, subject: str, body: str) -> None:
        """Send a message, and raise Fault unless the server accepts it."""
        try:
            with closing(self._connect()) as server:
                if self.tls == "starttls":
                    server.starttls(context=trust.client_context("smtp"))
                if self.user:
                    server.login(self.user, self.password)
                server.send_message(self._message(to, subject, body), to_addrs=[to])
                with suppress(OSError):  # it is sent, however the session ends
                    server.quit()
        except (OSError, UnicodeError) as error:
            remedy = trust.refusal(error) or f"Check the {PREFIX}* variables."
            raise Fault(
                printable(
                    f"{self.host}:{self.port} did not take the mail to {to} ({error}). {remedy}"
                ),
                code="mail_not_sent",
            ) from None

    def _connect(self) -> smtplib.SMTP:
        if self.tls == "implicit":
            context = trust.client_context("smtp")  # smtplib's own verifies nothing
            return smtplib.SMTP_SSL(self.host, self.port, timeout=self.timeout, context=context)
        return smtplib.SMTP(self.host, self.port, timeout=self.timeout)

    def _message(self, to: str, subject: str, body: str) -> EmailMessage:
        message = EmailMessage()
        message["From"], message["To"] = self.sender, to
        # `=?` opens an encoded word (RFC 2047), in which a line break could hide.
        message["Subject"] = " ".join(printable(subject).split()).replace("=?", "= ?")
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = make_msgid(domain=parseaddr(self.sender)[1].rpartition("@")[2])
        message["Auto-Submitted"] = "auto-generated"  # RFC 3834
        message.set_content(body, cte="quoted-printable")
        return message
