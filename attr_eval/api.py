"""The benchmark without pytest, for notebooks and training loops."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypedDict, Unpack

lazy import pandas as pd
lazy import pyarrow as pa

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, SEEDS, Case
from attr_eval.core.trials import Floats
from attr_eval.errors import OptionError, unknown
from attr_eval.experiments import builtin, chosen_names
from attr_eval.measuring.experiment import Experiment
from attr_eval.models.catalog import BUILTIN_MODELS, choose_models, parse_model, spec_of_object
from attr_eval.models.spec import ModelSpec
from attr_eval.options import RunOptions
from attr_eval.progress import Bars, silent
from attr_eval.results.files import COLUMNS, result_rows
from attr_eval.runner.direct import open_session, run_cases
from attr_eval.runner.session import Session
from attr_eval.runner.trials import measured_cases, table_of
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import clean_column

type PathLike = str | os.PathLike[str]
type Several[Choice] = Choice | Sequence[Choice]

# Each keyword that selects cases, their field, and its values whatever the model and the images.
SELECTORS: dict[str, tuple[str, Sequence[object]]] = {
    "modes": ("mode", (BY_PROTOTYPE, BY_TEXT)),
    "protocols": ("protocol", ("released", "described")),
    "seeds": ("seed", SEEDS),
    "images": ("images", ("synthetic", "photos")),
}


class Keywords(TypedDict, total=False):
    name: str
    weights: PathLike
    transform: Callable[[Any], Any]
    layers: Sequence[str]
    stimuli: PathLike
    photos: PathLike
    study: PathLike
    answers: Mapping[str, Several[PathLike]]
    color_survey: PathLike
    classes: Several[str]
    prompt: Several[str]
    words: PathLike
    turn: float
    accelerator: str
    precision: str
    progress: bool
    experiments: Several[str | Experiment]
    attributes: Several[str]
    modes: Several[str]
    protocols: Several[str]
    seeds: Several[int]
    images: Several[str]


def evaluate(encoder: object, **keywords: Unpack[Keywords]) -> pd.DataFrame:
    """Measure one model, and return the rows of results.csv.

    `encoder` is a built-in model's name, a "KIND:WHERE" text, a torch.nn.Module with `transform`,
    or an object with `encode_images` and perhaps `encode_texts`. `experiments`, `attributes` (a
    manifest's further columns may be named), `modes`, `protocols`, `seeds` and `images` select
    cases. The rest are as under pytest. Raises an AttrEvalError on bad input, and if no case gives
    a valid number.
    """
    with _session(encoder, keywords) as session:
        run = run_cases(session, _cases(session, keywords), "attr_eval.evaluate(...)")
    return pd.DataFrame(result_rows(run), columns=COLUMNS)


def trials(encoder: object, **keywords: Unpack[Keywords]) -> pd.DataFrame:
    """The trials behind `evaluate`'s valid rows: a row for each trial and candidate."""
    with _session(encoder, keywords) as session:
        run = run_cases(session, _cases(session, keywords), "attr_eval.trials(...)")
        tables = [table_of(case, session.harness) for case in measured_cases(run.cases)]
    table: pd.DataFrame = pa.concat_tables(tables, promote_options="default").to_pandas()
    return table


def embed(
    encoder: object, *, layer: str = "", **keywords: Unpack[Keywords]
) -> tuple[pd.DataFrame, Floats]:
    """Each image's labels, and its embedding at unit length, row for row.

    It takes `evaluate`'s keywords. `images="photos"` gives the photos in place of the stimuli.
    """
    kinds = _as_list(keywords.get("images", "synthetic"))
    if kinds not in (["synthetic"], ["photos"]):
        raise OptionError('embed takes one set of images: "synthetic" or "photos".')
    with _session(encoder, keywords) as session:
        [name] = session.harness.specs
        embedder, images = session.harness.embedder(name), session.harness.stimuli.images(kinds[0])
        labels = pd.DataFrame([{"image": image.name, **image.labels} for image in images.images])
        return labels, embedder.images(images.images, layer)


@contextmanager
def _session(encoder: object, keywords: Keywords) -> Iterator[Session]:
    for keyword in keywords.keys() - Keywords.__optional_keys__:
        raise TypeError(unknown("keyword", keyword, Keywords.__optional_keys__))
    given = _as_list(keywords.get("experiments", ()))
    own = [each for each in given if not isinstance(each, str)]
    names = chosen_names([each for each in given if isinstance(each, str)], "study" in keywords)
    of_experiments = {it for each in (*own, *map(builtin, names)) for it in each.attributes}
    tested = [clean_column(each) for each in _as_list(keywords.get("attributes", ()))]
    if "study" in keywords:  # Its attributes are its own, whatever the stimuli are.
        of_experiments.update(tested)
    passed_on = {"stimuli", "photos", "study", "color_survey", "words", "accelerator", "precision"}
    plain: dict[str, Any] = {k: os.fspath(v) for k, v in dict(keywords).items() if k in passed_on}  # type: ignore[call-overload]
    prompt = keywords.get("prompt", ())  # Never split, since a prompt may hold commas.
    options = RunOptions(
        prompts=(prompt,) if isinstance(prompt, str) else tuple(prompt),
        classes=",".join(_as_list(keywords.get("classes", ()))),
        attributes=tuple(it for it in tested if it not in {*ATTRIBUTES, "class", *of_experiments}),
        experiments=tuple(names),
        turn=str(keywords.get("turn", "")),
        answers=tuple(
            f"{name}={os.fspath(file)}"
            for name, files in keywords.get("answers", {}).items()
            for file in ([files] if isinstance(files, str | os.PathLike) else files)
        ),
        **plain,
    )
    spec = _spec_of(encoder, keywords)
    with (
        closing(Bars(sys.stderr)) as bars,
        open_session(
            options, {spec.name: spec}, bars if keywords.get("progress", True) else silent
        ) as session,
    ):
        for attribute in {*tested} - {
            "class",
            *of_experiments,
            *session.harness.stimuli.attributes,
        }:
            raise OptionError(f"The images have no {attribute} labels. Add that column.")
        for experiment in own:
            session.add(experiment)
        session.chosen = [
            *(names if len(own) < len(given) or not own else {"study"} & {*names}),
            *(it.name for it in own),
        ]
        yield session


def _cases(session: Session, keywords: Keywords) -> list[Case]:
    cases = offered = [case for name in session.chosen for case in session.cases(name)]
    if tested := [clean_column(each) for each in _as_list(keywords.get("attributes", ()))]:
        cases = [case for case in cases if case.attribute in tested]
    for keyword, (field, usual) in SELECTORS.items():
        if keyword in keywords:
            chosen, known = (
                _as_list(dict(keywords)[keyword]),
                {*usual, *(getattr(it, field) for it in offered)},
            )
            for choice in {*chosen} - known:
                raise OptionError(unknown(field, str(choice), map(str, known)))
            # An experiment without protocols is not one that `protocols` leaves out.
            cases = [case for case in cases if getattr(case, field) in {*chosen, ""}]
    return cases


def _spec_of(encoder: object, keywords: Keywords) -> ModelSpec:
    name, weights = keywords.get("name", ""), os.fspath(keywords.get("weights", ""))
    if isinstance(encoder, str) and {"transform", "layers"} & keywords.keys():
        raise OptionError("`transform` and `layers` are for a torch.nn.Module. Leave them out.")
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
        raise OptionError(f"{name} is one of the built-in models. Choose another name.")
    if isinstance(encoder, str):
        return parse_model(name or "model", encoder)
    return spec_of_object(
        encoder, name or "model", keywords.get("transform"), keywords.get("layers", ())
    )


def _as_list(given: object) -> list[Any]:
    parts = [part for part in given.split(",") if part] if isinstance(given, str) else given
    return list(parts) if isinstance(parts, Iterable) else [parts]
