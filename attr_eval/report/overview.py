"""The top of the page: what was tested, on which images, what was not, and how it went."""

from collections.abc import Sequence
from dataclasses import dataclass

from attr_eval.core.rows import Row, Verdict
from attr_eval.core.run import ImagesRecord
from attr_eval.results.names import INFANT_MODELS, PAPER_MODELS, counted, joined
from attr_eval.results.tasks import Results, TaskResult, count_verdicts

ORIGINS = {
    "builtin": "computer-rendered images",
    "rendered": "images rendered with changed settings",
    "generated": "images made by a diffusion model",
    "paper": "images of the paper's dataset",
    "konkle": "Konkle photos",
    "own": "images of the user's own",
}
MAX_IN_TITLE = 3


@dataclass(frozen=True)
class Overview:
    title: str
    tested: str
    images: str
    absent: str
    agreement: str
    failures: str
    counts: dict[str, int]  # Of the results that have a tolerance, by verdict.
    misses: list[TaskResult]


def overview_of(results: Results) -> Overview:
    names = list(dict.fromkeys(each.name for each in results.measured))
    held = [each for each in results.measured if each.tolerance]
    verdicts: list[Verdict] = [each.verdict for each in held]
    who = joined(names)
    if len(names) > MAX_IN_TITLE:
        models = {each.task.model for each in results.measured} & results.run.models.keys()
        who = counted(len(models), "model") + " and people" * (len(models) < len(names))
    return Overview(
        title=f"Telling visual attributes apart: {who}" if names else "Nothing was measured",
        tested=joined(names),
        images=_images(results),
        absent=_absent(results),
        agreement=_agreement(verdicts),
        failures=_failures(results),
        counts=dict(reversed(count_verdicts(verdicts).items())),
        misses=[each for each in held if each.verdict not in {"agrees", "calibrated"}],
    )


def images_title(record: ImagesRecord) -> str:
    count = sum(each.count for each in record.classes.values())
    return f"{count:,} {ORIGINS[record.origin]} in {counted(len(record.classes), 'class')}"


def _images(results: Results) -> str:
    records = results.run.images
    main = [images_title(records[kind]) for kind in ("synthetic", "photos") if kind in records]
    further = [it for kind, it in records.items() if kind not in {"synthetic", "photos"}]
    if count := sum(each.count for record in further for each in record.classes.values()):
        main.append(f"{count:,} images of single experiments")
    text = f"{joined(main)}." if main else ""
    if "synthetic" in records and records["synthetic"].origin in {"builtin", "rendered"}:
        text += " The rendered images are this project's, and not those of the paper."
    return text


def _absent(results: Results) -> str:
    """The paper's models matter only to a run that could be held to the paper."""
    found = {each.task.model for each in results.measured}
    wanted = {task.model for task in results.tasks}
    if held := any(each.tolerance for each in results.tasks.values()):
        wanted |= {*PAPER_MODELS}
    absent = [results.name(model) for model in results.colors if model in wanted - found]
    if not absent:
        return ""
    text = f"{joined(absent)}."
    if held and found.isdisjoint(INFANT_MODELS):
        text += " No infant-trained model of the paper ran, so what it says of them is not tested."
    return text


def _agreement(verdicts: Sequence[Verdict]) -> str:
    fitted = verdicts.count("calibrated")
    judged, agreeing = len(verdicts) - fitted, verdicts.count("agrees")
    sentences = []
    if judged:
        verb = "agrees" if 1 in {agreeing, judged} else "agree"
        sentences.append(
            f"{agreeing} of {counted(judged, 'comparable result')} {verb} with the paper, "
            "within this project's tolerance around the published value."
        )
    if fitted:
        sentences.append(
            f"The images were fitted to {counted(fitted, 'further result')}, "
            "which is not counted as agreement."
        )
    return " ".join(sentences)


def _failures(results: Results) -> str:
    run = results.run
    groups: dict[str, Sequence[Row]] = {
        "case": run.cases,
        "claim part": run.claims,
        "image check": run.audit,
    }
    failed = {what: sum(row.outcome == "failed" for row in rows) for what, rows in groups.items()}
    said = [counted(count, what) for what, count in failed.items() if count]
    return f"This run fails on {joined(said)}." if said else ""
