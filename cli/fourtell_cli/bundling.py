"""Trains or imports a model as a bundle, which replaces its folder only if all goes well."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import orjson

from fourtell.errors import InvalidInput
from fourtell.files import staged_folder
from fourtell.inference.bundle import MANIFEST, MODEL_CARD, Manifest
from fourtell.offline.tables.layouts import SAVED_LAYOUT
from fourtell.offline.tables.table import Table
from fourtell.offline.training.job import Job
from fourtell.progress import note
from fourtell_cli.extras import needing_train_extra
from fourtell_cli.signals import SIGNALS, bundle_for, local_model, trainer_for


def _check_destination(out: Path) -> None:
    """`--out` is replaced whole, so it must hold nothing but an earlier bundle."""
    if not out.exists():
        return
    try:
        own = {MANIFEST, MODEL_CARD, *orjson.loads((out / MANIFEST).read_bytes())["checksums"]}
    except (OSError, ValueError, LookupError, TypeError):
        own = set()
    if not out.is_dir() or {path.name for path in out.iterdir()} - own:
        raise InvalidInput(f"--out: {out} holds something other than a model bundle, and was left as it is")


def _command() -> str:
    """This command line, without the folders of absolute paths: a model card is shared beyond this machine."""
    return shlex.join(["fourtell", *(re.sub(r"^([\w-]+=)?/.*/", r"\1", word) for word in sys.argv[1:])])


def _write(signal_name: str, out: Path, make: Callable[[Path], Manifest]) -> None:
    from fourtell.offline.training.seal import seal

    _check_destination(out)
    with needing_train_extra(), staged_folder(out) as folder:
        seal(folder, make(folder), _command())
        local_model(signal_name, folder).probe()
    note(f"Wrote {signal_name} model {bundle_for(signal_name, out).version} to {out}")


def train_bundle(
    signal_name: str,
    method: str | None,
    read_tables: Callable[[], Sequence[Table]],
    out: Path,
    settings: Mapping[str, str],
    seed: int,
    licences: Mapping[str, str] | None = None,
    trials: int = 0,
) -> None:
    trainer = trainer_for(signal_name, method)

    def make(folder: Path) -> Manifest:
        from fourtell.offline.training.tuning import tune

        job = Job(read_tables(), folder, seed, settings)
        manifest = tune(trainer, job, trials) if trials else trainer.train(job)
        for source in manifest.training_data:
            source.licence = (licences or {}).get(source.name, source.licence)
        if job.tables and (layout := job.tables[0].custom_layout):
            manifest.settings[SAVED_LAYOUT] = layout.model_dump(exclude_defaults=True)
        return manifest

    _write(signal_name, out, make)


def import_bundle(signal_name: str, source: str, out: Path, settings: Mapping[str, str]) -> None:
    _write(
        signal_name, out, lambda folder: SIGNALS[signal_name].import_model(source, Job([], folder, settings=settings))
    )
