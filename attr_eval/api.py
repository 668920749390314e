"""The benchmark without pytest, for notebooks, training loops and sweeps."""

import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

lazy import pandas

from attr_eval.anonymity import without_folders
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, NotMeasurable, OptionError, unknown
from attr_eval.measuring.harness import Harness
from attr_eval.measuring.material import Material
from attr_eval.measuring.provenance import empty_run
from attr_eval.models.catalog import BUILTIN_MODELS, choose_models, parse_model, spec_of_object
from attr_eval.models.spec import ModelSpec
from attr_eval.options import DEFAULT_PROMPT, Options
from attr_eval.progress import Bars, Progress, silent
from attr_eval.results.case import IMAGE_KINDS, MODES, PROTOCOLS, SEEDS, Case
from attr_eval.results.files import COLUMNS, result_rows
from attr_eval.results.run import Run
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import clean_column
from attr_eval.verdicts.judge import Judge

PathLike = str | os.PathLike[str]


def evaluate(
    encoder: object,
    *,
    name: str = "",
    weights: PathLike = "",
    stimuli: PathLike = "builtin",
    photos: PathLike = "",
    classes: str | Sequence[str] = "",
    attributes: str | Sequence[str] = (),
    modes: str | Sequence[str] = MODES,
    protocols: str | Sequence[str] = PROTOCOLS,
    seeds: int | Sequence[int] = SEEDS,
    images: str | Sequence[str] = IMAGE_KINDS,
    prompt: str = DEFAULT_PROMPT,
    accelerator: str = "auto",
    precision: str = "fp32",
    progress: bool = True,
) -> pandas.DataFrame:
    """Measure one model, and return the rows of results.csv.

    `encoder` is a built-in model's name, a "KIND:WHERE" text, or an object with `encode_images`
    and perhaps `encode_texts`. `attributes` (all by default; a manifest's further columns may be
    named), `modes`, `protocols`, `seeds` and `images` select cases. The rest are as under pytest.
    Raises an AttrEvalError on bad input, and if no case gives a valid number.
    """

    tested = [clean_column(each) for each in _as_list(attributes)]
    options = Options(
        stimuli=os.fspath(stimuli),
        photos=os.fspath(photos),
        classes=",".join(_as_list(classes)),
        attributes=tuple(each for each in tested if each not in {*ATTRIBUTES, "class"}),
        prompt=prompt,
        accelerator=accelerator,
        precision=precision,
    )
    chosen_modes = _among("mode", modes, MODES)
    chosen_protocols = _among("protocol", protocols, PROTOCOLS)
    chosen_seeds = _among("seed", seeds, SEEDS)
    chosen_images = _among("kind of images", images, IMAGE_KINDS)

    def selected(case: Case) -> bool:
        return (
            (not tested or case.attribute in tested)
            and case.mode in chosen_modes
            and case.protocol in chosen_protocols
            and case.seed in chosen_seeds
            and case.images in chosen_images
        )

    spec = _spec_of(encoder, name, os.fspath(weights))
    with closing(Bars(sys.stderr)) as bars:
        shown = bars if progress else silent
        material = Material.open(options, shown)
        for attribute in set(tested) - {"class", *material.sources["synthetic"].attributes}:
            raise OptionError(f"The images have no {attribute} labels. Add that column.")
        with harness_of({spec.name: spec}, options, material, shown) as harness:
            run = run_cases(harness, selected, "attr_eval.evaluate(...)")
    return pandas.DataFrame(result_rows(run), columns=COLUMNS)


@contextmanager
def harness_of(
    specs: Mapping[str, ModelSpec],
    options: Options,
    material: Material,
    progress: Progress,
    keep_graphs: bool = True,
) -> Iterator[Harness]:
    with tempfile.TemporaryDirectory(prefix="attr_eval-") as scratch:
        pool = DevicePool(
            scratch=Path(scratch),
            accelerator=options.accelerator,
            scheduler=options.scheduler,
            keep_graphs=keep_graphs,
            progress=progress,
        )
        harness = Harness(options, specs, material, pool)
        pool.check()
        yield harness


def run_cases(harness: Harness, selected: Callable[[Case], bool], command: str) -> Run:
    cases = list(filter(selected, harness.cases()))
    if not cases:
        raise OptionError("This model and these images have no such case. Select others.")
    harness.expect(cases)
    judge = Judge(harness)
    rows = [judge.case(case) for case in cases]
    for row in rows:
        if row.verdict == "error":
            raise AttrEvalError(row.reason)
    if not any(row.measurement for row in rows):
        raise NotMeasurable(max(rows, key=lambda row: row.verdict == "invalid").reason)
    found = {
        "cases": [row.model_copy(update={"reason": without_folders(row.reason)}) for row in rows],
        "models": judge.model_records(),
        "images": judge.image_records(),
    }
    return empty_run(harness.options, command).model_copy(update=found)


def _spec_of(encoder: object, name: str, weights: str) -> ModelSpec:
    if isinstance(encoder, str) and ":" not in encoder:
        if encoder not in BUILTIN_MODELS:
            raise OptionError(unknown("model", encoder, BUILTIN_MODELS))
        if name:
            raise OptionError(f"{encoder} keeps its own name. Leave `name` out.")
        given = choose_models([], [f"{encoder}={weights}"]) if weights else BUILTIN_MODELS
        return given[encoder]
    if weights:
        raise OptionError("`weights` is for built-in models. Give others as KIND:WHERE.")
    if name in BUILTIN_MODELS:
        raise OptionError(f"{name} is one of the paper's models. Choose another name.")
    if isinstance(encoder, str):
        return parse_model(name or "model", encoder)
    return spec_of_object(encoder, name or "model")


def _as_list[Choice: (str, int)](given: Choice | Sequence[Choice]) -> list[Choice]:
    parts: Any = [part for part in given.split(",") if part] if isinstance(given, str) else given
    return list(parts) if isinstance(parts, Iterable) else [parts]


def _among[Choice: (str, int)](
    what: str, given: Choice | Sequence[Choice], known: Collection[Choice]
) -> list[Choice]:
    for choice in _as_list(given):
        if choice not in known:
            raise OptionError(unknown(what, str(choice), map(str, known)))
    return _as_list(given)
