"""Sending the messages that are due, and noting each once it is accepted."""

import logging
import os
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cache, partial
from typing import NamedTuple

from jinja2 import StrictUndefined, Template

from crawler.config.project import Project
from crawler.errors import BadInput, Exit, Fault, TiercrawlError
from crawler.operations.messages import Message, Messages
from crawler.reports.templating import template_text
from crawler.run.project_state import open_store
from crawler.services.channels import Channel, channels_in
from crawler.services.smtp import PREFIX, Mailer
from crawler.wording import counted, printable

logger = logging.getLogger(__name__)

# How many incidents of each kind a message lists, and how many of those in full. Longest first.
_DETAIL = [(30, n) for n in (30, 10, 5, 3, 2, 1)] + [(n, 1) for n in (20, 10, 5, 3, 1)] + [(1, 0)]


class _Delivery(NamedTuple):
    message: Message
    sender: Mailer | Channel
    send: Callable[[], None]
    receipt: str


def notify(project: Project, say: Callable[[str], None], *, testing: bool = False) -> Exit:
    """Send the due messages, and print the mail if it has no server. One failure stops no other."""
    problems: list[TiercrawlError] = []
    mailer, channels = senders(project, problems.append)
    with open_store(project) as store, store.database.lock("_notify"):
        messages = Messages(
            project, store, problems.append, prints_mail=not mailer, channels=[*channels]
        )
        due = list(messages.tests() if testing else messages.due())
        deliveries = []
        for message in due:
            if channel := channels.get(message.to):
                subject, body = _render_to_fit(project, message, channel.fits)
                send = partial(channel.send, subject, body, good_news=message.good_news)
                deliveries.append(_Delivery(message, channel, send, f"{channel.name}: {subject}"))
                continue
            subject, body = _render(project, message, *_DETAIL[0])
            if mailer:
                send = partial(mailer.send, message.to, subject, body)
                deliveries.append(_Delivery(message, mailer, send, f"{message.to}: {subject}"))
            else:
                say(f"To: {message.to}\nSubject: {subject}\n\n{body}")
        for delivery, outcome in _send_all(deliveries):
            try:
                outcome.result()
            except Fault as fault:
                problems.append(
                    fault if testing else Fault(f"{fault} It is tried again next time.")
                )
            else:
                delivery.message.note_sent()
                say(f"Sent to {delivery.receipt}")
    if not (due or problems):
        say("Nothing is due.")
    elif len(deliveries) < len(due):
        remedy = f"To send mail, set {PREFIX}HOST and {PREFIX}FROM."
        for_chat = f"For chat or a webhook, set {project.config.notify.urls_env}."
        say(f"No mail was sent. {remedy}" if channels else f"Nothing was sent. {remedy} {for_chat}")
    for problem in problems:
        logger.error("%s", problem)
    return problems[0].exit_code if problems else Exit.OK


def senders(
    project: Project, on_error: Callable[[BadInput], None]
) -> tuple[Mailer | None, dict[str, Channel]]:
    """Return the mailer and the channels by id, without those that are set up wrongly."""
    try:
        mailer = Mailer.from_environment(os.environ)
    except BadInput as error:
        mailer = None
        on_error(error)
    channels = channels_in(os.environ, project.config.notify.urls_env, on_error)
    return mailer, {channel.id: channel for channel in channels}


def _send_all(deliveries: Sequence[_Delivery]) -> Iterator[tuple[_Delivery, Future[None]]]:
    """Yield each delivery as it ends. A sender has its own thread, so it holds up no other."""
    threads = {each.sender: ThreadPoolExecutor(1) for each in deliveries}
    with ExitStack() as stack:
        for thread in threads.values():
            stack.callback(thread.shutdown, wait=False, cancel_futures=True)
        outcomes = {threads[each.sender].submit(each.send): each for each in deliveries}
        for outcome in as_completed(outcomes):
            yield outcomes[outcome], outcome


def _render_to_fit(
    project: Project, message: Message, fits: Callable[[str, str], bool]
) -> tuple[str, str]:
    """Return the fullest wording that fits. If none does, leave out the last words, and say so."""
    for detail in _DETAIL:
        subject, body = _render(project, message, *detail)
        if fits(subject, body):
            return subject, body
    words = re.findall(r"\s*\S+", body)

    def first(count: int) -> str:
        rest = counted(len(words) - count, "more word")
        return f"{''.join(words[:count])} … and {rest}. Run: tiercrawl status {project.slug}"

    kept = bisect(range(1, len(words)), False, key=lambda count: not fits(subject, first(count)))
    return subject, first(kept)


def _render(project: Project, message: Message, listed: int, in_full: int) -> tuple[str, str]:
    """Return the subject, which is the template's first line, and the body."""
    text = _template(message.template).render(
        message.values, project=project.slug, config=project.config, listed=listed, in_full=in_full
    )
    subject, _, body = text.partition("\n\n")
    return subject, body


@cache
def _template(name: str) -> Template:
    template: Template = Template(
        template_text(f"mail/{name}.txt.j2"),
        undefined=StrictUndefined,
        finalize=_one_line,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    template.globals["counted"] = counted
    return template


def _one_line(value: object) -> str:
    """Return the value on one line, so that a site's text cannot pass for a line of ours."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return printable(" ".join(text.split()))
