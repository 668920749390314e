"""report.html: one file that needs no network. Its script only sorts, filters and enlarges."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import jinja2

from attr_eval.figures.canvas import Pictures
from attr_eval.figures.charts import Chart
from attr_eval.report import caveats, error_analysis, gallery, tables
from attr_eval.report.claims import claims_of
from attr_eval.report.comparison import account_of
from attr_eval.report.layout import experiments_of, headline_exhibits
from attr_eval.report.leaderboard import Leaderboard
from attr_eval.report.overview import images_title, overview_of
from attr_eval.report.vocabulary import word_groups
from attr_eval.results import names
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.files import COLUMNS, RESULTS_FILE, result_rows
from attr_eval.results.tasks import Results
from attr_eval.storage.spreadsheet import to_csv

MAX_BYTES = 5_000_000
# A tone gives a color, and a sign that keeps it apart without color.
TONES = {
    word: tone
    for tone, words in {
        "good": ["agrees", "passed", "holds", "holds where measured"],
        "bad": ["deviates", "failed", "contradicted"],
        "broken": ["invalid", "error"],
        "open": ["inconclusive", "known deviation", "unconfirmed", "xfailed", "undecided"],
        "fitted": ["calibrated"],
        "plain": ["no range"],
        "absent": ["not measured", "not run", "skipped"],
    }.items()
    for word in words
}
MEANINGS = {
    "agrees": "Within the tolerance at every seed.",
    "calibrated": "Within the tolerance because the images were fitted to it, so no evidence.",
    "no range": "Measured and valid, with no published value to hold it to.",
    "deviates": "Outside the tolerance.",
    "inconclusive": "Outside the tolerance, but too few classes ran to tell.",
    "known deviation": "Outside the tolerance, as in this project's own reference run.",
    "unconfirmed": "Outside the tolerance, on images other than the paper's, by a model that this "
    "project has never run. The images may be the cause.",
    "invalid": "The measurement would mean nothing, so it has no number.",
    "error": "The case broke.",
    "not measured": "A model or an input was not available.",
    "not run": "The run ended before its turn.",
}
FILTERS = (
    names.number, names.span, names.counted, names.with_count, names.listed_counts,
    names.full_title, names.value_with_unit, error_analysis.spread, error_analysis.confusions,
    error_analysis.commonest_mistakes, gallery.data_address, images_title,
)  # fmt: skip


class Drawn(NamedTuple):
    chart: Chart
    pictures: Pictures
    in_table: bool  # Whether the exhibit's table shows the same.


def page_of(
    results: Results,
    exhibits: Sequence[Exhibit],
    figures: Mapping[str, Sequence[Drawn]],
    table_files: Mapping[str, str],
    leaderboard: Leaderboard,
) -> str:
    """`figures` goes by an exhibit's stem, and `table_files` by a file's name."""
    run, experiments = results.run, experiments_of(results.run)
    thumbnails = gallery.Thumbnails(results.thumbnails)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("attr_eval.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {each.__name__: each for each in (*FILTERS, as_setting, sentence_parts)}
    # A model with no result at all is named at the top, and again only for the paper's value.
    found = {each.task.model for each in results.measured}
    environment.tests["noteworthy"] = lambda it: it.task.model in found or it.paper is not None
    environment.globals |= {"tones": TONES, "meanings": MEANINGS, "thumbnails": thumbnails}
    environment.globals |= {"results": results, "baselines": names.BASELINE_COLORS}
    script = files("attr_eval.report").joinpath("templates/page.js").read_text("utf-8")
    render = partial(
        environment.get_template("page.html").render,
        run=run,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        overview=overview_of(results),
        experiments=experiments,
        findings={name: list(each.findings(results)) for name, each in experiments.items()},
        gaps=caveats.gaps(results),
        remarks=[*caveats.validity_only(results), *caveats.remarks(results)],
        account=run.comparison and account_of(run.comparison, results.custom),
        exhibits=exhibits,
        headlines=headline_exhibits(exhibits),
        figures=figures,
        files={**table_files, RESULTS_FILE: to_csv(COLUMNS, result_rows(run))},
        result_cells=tables.result_cells,
        columns_of=tables.columns_of,
        leaderboard=leaderboard,
        claims=claims_of(results),
        breakdowns=error_analysis.breakdowns(exhibits),
        samples=gallery.chosen_samples(run.images, thumbnails),
        word_groups=word_groups(run.vocabulary) if run.vocabulary else [],
    )
    for share in (1, 0.2):  # Pictures give way to numbers.
        page = render(
            examples=gallery.chosen_examples(exhibits, thumbnails, share),
            pictures=gallery.chosen_pictures(exhibits, thumbnails, share),
        )
        if len(page.encode()) <= MAX_BYTES:
            break
    return page


def sentence_parts(finding: str) -> tuple[str, ...]:
    """A finding's subject, what it says, and the numbers in brackets at its end."""
    parts = re.fullmatch(r"(.{1,80}?: )?(.*?)( \([^()]*\d[^()]*\)\.)?", finding, re.DOTALL)
    return parts.groups("") if parts else ("", finding, "")


def as_setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
