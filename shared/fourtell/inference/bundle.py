"""A model on disk: a manifest, an ONNX graph, and whatever else its method needs. It never holds a pickle."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from fourtell.errors import SetupError
from fourtell.inference.calibration import Calibration
from fourtell.inference.histograms import ReferenceHistogram

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MODEL_CARD = "MODEL_CARD.md"
# The metric in a manifest's `figures` that `train --tune` minimises.
VALIDATION_LOSS = "validation_log_loss"
GRAPH = "model.onnx"
OUTPUT = "probabilities"


class TensorSpec(BaseModel):
    """One input of the graph. `shape` leaves the batch out; -1 is a size that varies."""

    name: str
    dtype: str
    shape: list[int]


class DataSource(BaseModel):
    name: str
    rows: int
    licence: str = "not stated"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    # The signal's name.
    domain: str
    method: str
    # The version of the features, or of the text handling, that the model learned from.
    features_version: int
    # The classes, in the order of the graph's output.
    labels: list[str]
    inputs: list[TensorSpec] = []
    calibration: Calibration = Calibration()
    thresholds: dict[str, float] = {}
    # Whatever else the signal's core needs in order to build this model's inputs.
    settings: dict[str, Any] = {}
    training_data: list[DataSource] = []
    # What drift is measured against: the validation rows' scores and features.
    profile: dict[str, ReferenceHistogram] = {}
    figures: dict[str, Any] = {}
    # Sentences for the model card: what the model reads, and where not to trust it.
    notes: list[str] = []
    checksums: dict[str, str] = {}


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    # A hash of the manifest, which holds the hash of every other file.
    version: str

    @property
    def graph(self) -> Path:
        return self.path / GRAPH

    @property
    def serving_name(self) -> str:
        """The model's name on Triton. It holds the version, so no other version can answer in its place."""
        return f"{self.manifest.domain}_{self.version}"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(path: Path) -> tuple[Manifest, str]:
    """A bundle's manifest, and its version."""
    try:
        written = orjson.loads((path / MANIFEST).read_bytes())
        if isinstance(written, dict) and written.get("format_version") != FORMAT_VERSION:
            raise SetupError(
                f"{path} has bundle format {written.get('format_version')}, "
                f"and this release reads format {FORMAT_VERSION}"
            )
        manifest = Manifest.model_validate(written)
    except (OSError, orjson.JSONDecodeError, ValidationError) as error:
        raise SetupError(f"{path} is not a model bundle: {error}") from error
    return manifest, hashlib.sha256(orjson.dumps(written, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]


def open_bundle(path: Path, signal_name: str, features_versions: Container[int]) -> Bundle:
    """Read a bundle, refusing one that is damaged or that this code would feed wrongly."""
    manifest, version = read_manifest(path)
    if manifest.domain != signal_name:
        raise SetupError(f"{path} is a {manifest.domain} model, not a {signal_name} model")
    if manifest.features_version not in features_versions:
        raise SetupError(
            f"{path} learned from version {manifest.features_version} of the {signal_name} features, "
            "which this release does not have: upgrade Fourtell, or train the model again"
        )
    for name in {GRAPH, *manifest.checksums}:
        if (
            Path(name).name != name
            or not (path / name).is_file()
            or checksum(path / name) != manifest.checksums.get(name)
        ):
            raise SetupError(f"{path} is damaged: {name} is missing or does not match its checksum")
    return Bundle(path, manifest, version)
