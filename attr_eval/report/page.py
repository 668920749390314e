"""report.html: one file, with no script, that needs no network."""

import json
from collections.abc import Mapping, Sequence

import jinja2

from attr_eval.experiments.paper.ranges import PAPER_CHANCE
from attr_eval.report import mistakes
from attr_eval.report.caveats import gaps, remarks
from attr_eval.report.claims import claims_of
from attr_eval.report.comparison import account_of
from attr_eval.report.gallery import Thumbnails, chosen_losses, data_address
from attr_eval.report.layout import experiments_of
from attr_eval.report.overview import ORIGINS, overview_of
from attr_eval.report.vocabulary import word_groups
from attr_eval.results import names
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.tasks import Results

# A verdict's tone gives its color, and its sign keeps it apart without color.
TONES = {
    "agrees": "good",
    "calibrated": "plain",
    "deviates": "bad",
    "invalid": "broken",
    "error": "broken",
    "inconclusive": "open",
    "known deviation": "open",
    "unconfirmed": "open",
    "no range": "plain",
    "not measured": "absent",
    "not run": "unrun",
    "passed": "good",
    "failed": "bad",
    "xfailed": "open",
    "skipped": "absent",
}


def page_of(
    results: Results,
    exhibits: Sequence[Exhibit],
    figures: Mapping[str, Sequence[tuple[str, bytes]]],
    thumbnails: Thumbnails,
) -> str:
    """`figures` holds captions and PNGs for the stem of each exhibit that was drawn."""
    run = results.run
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("attr_eval.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = (names.number, names.span, names.counted, names.with_count, names.tally)
    analyses = (mistakes.spread, mistakes.confusions, mistakes.commonest_mistakes)
    environment.filters |= {
        each.__name__: each for each in (*formats, *analyses, names.task_title, as_setting)
    }
    environment.globals |= {"tones": TONES, "origins": ORIGINS, "paper_chance": PAPER_CHANCE}
    losses = chosen_losses(exhibits, thumbnails)
    return environment.get_template("page.html").render(
        run=run,
        results=results,
        overview=overview_of(results, exhibits),
        gaps=gaps(results),
        remarks=remarks(results),
        account=run.comparison and account_of(run.comparison, results.custom),
        exhibits=exhibits,
        figures={
            stem: [(caption, data_address(png, "png")) for caption, png in drawn]
            for stem, drawn in figures.items()
        },
        findings=[line for each in experiments_of(run).values() for line in each.findings(results)],
        claims=claims_of(results),
        breakdowns=mistakes.breakdowns(exhibits),
        losses=losses,
        losses_lack_images=any(thumbnails.lacks_any_of(loss.trial) for loss in losses),
        thumbnails=thumbnails,
        word_groups=word_groups(run.vocabulary) if run.vocabulary else [],
    )


def as_setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
