"""A process that runs tests. Its session is opened when a test first needs it."""

import gc
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pytest

from attr_eval.core.case import Case
from attr_eval.core.rows import CaseResult, Row
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import StorageError
from attr_eval.models.catalog import choose_models
from attr_eval.options import RunOptions
from attr_eval.plugin.channel import Message, Sender
from attr_eval.results.files import THUMBNAILS
from attr_eval.runner.builder import Report
from attr_eval.runner.session import Check, Session
from attr_eval.runner.thumbnails import write_thumbnails
from attr_eval.runner.trials import measured_cases, write_part


class Worker:
    def __init__(self, options: RunOptions, scratch: Path, number: int) -> None:
        self.options = options
        self.scratch = scratch
        self.sender = Sender(scratch)
        self._number = number

    @cached_property
    def session(self) -> Session:
        options = self.options
        pool = DevicePool(
            scratch=self.scratch,
            accelerator=options.accelerator,
            scheduler=options.scheduler,
            worker=self._number,
            progress=self.sender.progress,
        )
        return Session(options, choose_models(options.models, options.weights), pool)

    def release(self) -> None:
        """Free the images' table and the embeddings, since drawing the reports needs room too."""
        vars(self).pop("session", None)
        gc.collect()

    def run(self, node: str, test: Case | Check) -> list[Row]:
        report = self._with_thumbnails(self.session.report(test))
        for case in measured_cases(report.rows) if self.options.trials else ():
            write_part(case, self.session.harness, self.scratch / "trials")
        self.sender.send(Message(report=(node, report)))
        return report.rows

    def _with_thumbnails(self, report: Report) -> Report:
        """Keep small copies of the images that the page will show, where it may show them."""
        digests = {sample.image for record in report.images.values() for sample in record.samples}
        for row in report.rows:
            if isinstance(row, CaseResult) and (measured := row.measurement):
                sides = (side for it in measured.lost_trials for side in (it.probe, *it.candidates))
                own = (*measured.drawn, *measured.pictures)
                digests.update(*(shown.images for shown in (*sides, *own)))
        records = dict(report.images)
        for kind, images in self.session.harness.stimuli.loaded.items():
            if not (images.shareable or self.options.embed_images):
                if kind in records:
                    records[kind] = records[kind].model_copy(update={"samples": []})
            elif digests:
                with suppress(StorageError):  # The numbers matter more than the pictures.
                    shown = (image for image in images.images if image.digest in digests)
                    write_thumbnails(shown, self.scratch / THUMBNAILS)
        return report.model_copy(update={"images": records})


WORKER = pytest.StashKey[Worker]()
