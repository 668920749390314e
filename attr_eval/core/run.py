"""Everything that a run found, and what it was found with: the content of run.json."""

from typing import Literal

from pydantic import JsonValue

from attr_eval.core.comparison import Comparison
from attr_eval.core.measurement import Record
from attr_eval.core.rows import AuditResult, CaseResult, ClaimResult, Row
from attr_eval.stimuli.table import Origin

FORMAT = 2


class ModelRecord(Record):
    source: str
    custom_weights: bool  # One of the paper's models, run on a file that the user gave.
    fingerprint: dict[str, str]
    runtime: str | None = None  # What embedded its images: openvino, pytorch or python.
    runtime_reason: str = ""  # Why that was not the fast one.
    notes: list[str] = []


class ClassRecord(Record):
    count: int
    labels: str  # A digest of the labels, from which the trials are drawn,
    content: str  # one of the images' bytes,
    shape: str = ""  # and for a rendered class, one of its shape file.


class Sample(Record):
    image: str  # A digest, which names a thumbnail.
    labels: dict[str, str]


class ImagesRecord(Record):
    origin: Origin
    settings: dict[str, JsonValue]
    attributes: list[str]
    classes: dict[str, ClassRecord]
    row_counts: dict[str, int] = {}  # What became of the rows of its label file.
    samples: list[Sample] = []
    standard: bool | None = None  # Whether the paper's ranges are meant for them, if that is known.
    untested: list[str] = []  # Columns of its label file.
    padded: int = 0  # How many were padded to a square.


class ExperimentRecord(Record):
    title: str
    description: str


class Selection(Record):
    """How the cases were chosen, so that a comparison can tell a lost task from an unwanted one."""

    keyword: str = ""
    marker: str = ""
    experiments: list[str]
    photos: bool
    offered: list[str]  # The ids of the tasks that the models and images allowed.


class ProtocolRecord(Record):
    version: int
    prompt: str | list[str]  # Several are an ensemble.
    words: dict[str, str] = {}  # The word map.


class Word(Record):
    word: str
    kind: Literal["color", "size", "texture", "class"]
    rank: int | None  # Its row in the vocabulary, commonest first; None if it is missing.


class VocabularyRecord(Record):
    source: str
    size: int
    words: list[Word]


class Run(Record):
    format: int = FORMAT
    created: str  # In UTC, as ISO 8601.
    commands: list[str]  # What repeats it: one, or several for joined runs.
    settings: dict[str, JsonValue] = {}
    libraries: dict[str, str] = {}
    protocol: ProtocolRecord
    experiments: dict[str, ExperimentRecord] = {}
    selections: list[Selection] = []  # Likewise one, or several.
    models: dict[str, ModelRecord] = {}  # Those that were found.
    images: dict[str, ImagesRecord] = {}
    cases: list[CaseResult] = []
    other_seeds: list[CaseResult] = []  # Not selected, and measured for the baseline's sake.
    claims: list[ClaimResult] = []
    audit: list[AuditResult] = []
    vocabulary: VocabularyRecord | None = None
    comparison: Comparison | None = None

    @property
    def rows(self) -> list[Row]:
        return [*self.cases, *self.claims, *self.audit]
