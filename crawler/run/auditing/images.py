"""Asking for the images that a run's markup names, once each, and remembering the answers."""

from collections.abc import Iterator
from datetime import timedelta

from crawler.checks.image_files import ImageFile, read_image
from crawler.clock import now, timestamp
from crawler.items import Page
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.site_files import CheckedImage, checked_images
from crawler.run.run import Run
from crawler.store.contexts import ImageContext
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

PHASE = "images"


def note_image(page: Page) -> None:
    """Note the image in its task's context.

    A refusal or an outage is not noted, since it says nothing of what Google would get.
    """
    context = page.task.context_as(ImageContext)
    if page.capture:
        context.image = read_image(page.capture.status, page.document)
    elif page.outcome.gone:
        context.image = ImageFile(page.outcome.http_status or 404)


class Images:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._wanted = run.project.config.audit.check_images
        self._checked = checked_images(run)

    def tasks(self) -> Iterator[Task]:
        """Yield a task for each image that is due. A broken one always is, so its repair shows."""
        if not self._wanted:
            return
        project, named = self._run.project, dict.fromkeys(self._named())
        oldest = timestamp(now() - timedelta(days=project.config.site.max_age_days))
        known = self._checked.get_many(named)
        sound = {url for url, (at, file) in known.items() if at >= oldest and file.format}
        for url in named:
            if project.options.full or project.uses_no_cache or url not in sound:
                yield Task(url, Kind.IMAGE, context=ImageContext(guessed=True))

    def remember(self) -> None:
        run, answers, unanswered = self._run, {}, 0
        for task in run.frontier.tasks(Kind.IMAGE):
            if task.outcome and (image := task.context_as(ImageContext).image):
                file = ImageFile(*image)
                answers[task.url] = CheckedImage(task.outcome.fetched_at, file)
            else:
                unanswered += 1
        with run.store.database.transaction():
            known = self._checked.get_many(answers)
            stale = {url for url in known if answers[url].checked_at <= known[url].checked_at}
            self._checked.update({url: answers[url] for url in answers.keys() - stale})
        if self._wanted and PHASE in run.state.notes.seeded_phases:  # a replay asks for none
            kept = len(self._checked.get_many(set(self._named()) - answers.keys()))
            line = f"Images: {len(answers):,} checked, {kept:,} remembered"
            if unanswered:
                line += f"; {counted(unanswered, 'image')} gave no answer to judge by"
            run.result("images", f"{line}.")

    def suggest_check(self) -> None:
        """Say in the summary that images could be checked, if they were not.

        Only a site's crawl calls it. A list rechecks a few pages, and a feed has its own images.
        """
        if not self._wanted and any(self._named()):
            line = "Images: not checked. To check them, add -a check_images=true."
            self._run.result("images", line)

    def _named(self) -> Iterator[str]:
        for seen in observations_of(self._run):
            if seen.audit and (mentions := seen.audit.mentions):
                yield from (image.url for image in mentions.images)
