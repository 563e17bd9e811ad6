"""`train --tune`: an Optuna search over a method's settings, judged on validation rows alone."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import optuna

from fourtell.errors import InvalidInput
from fourtell.inference.bundle import VALIDATION_LOSS, Manifest
from fourtell.offline.training.job import Job
from fourtell.progress import note
from fourtell.signal import Trainer


def tune(trainer: Trainer, job: Job, trials: int) -> Manifest:
    """Leaves the best trial's files in the job's folder. The first trial is the method's own defaults."""
    space = {name: bounds for name, bounds in trainer.search.items() if name not in job.settings}
    if not space:
        raise InvalidInput("--tune: this method has no settings left to search")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=5))
    study.enqueue_trial({name: trainer.options.model_fields[name].default for name in space})
    manifests = []
    for number in range(trials):
        trial = study.ask()
        for name, (low, high) in space.items():
            if isinstance(low, int):
                trial.suggest_int(name, low, int(high), log=True)
            else:
                trial.suggest_float(name, low, high, log=True)
        with tempfile.TemporaryDirectory(dir=job.folder.parent) as scratch:
            settings = {**job.settings, **{name: str(value) for name, value in trial.params.items()}}
            manifests.append(trainer.train(replace(job, folder=Path(scratch), settings=settings)))
            study.tell(trial, loss := manifests[-1].figures[VALIDATION_LOSS])
            note(f"Trial {number + 1} of {trials}: {trial.params}, validation log loss {loss:.5f}")
            if study.best_trial.number == number:
                shutil.copytree(scratch, job.folder, dirs_exist_ok=True)
    best = manifests[study.best_trial.number]
    best.notes.append(f"The best of {trials} trials, by validation log loss: {study.best_params}.")
    return best
