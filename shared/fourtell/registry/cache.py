"""A local cache of the store's bundles, unpacked under the home folder and checked."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from fourtell.errors import FourtellError, InvalidInput, SetupError
from fourtell.file_locks import file_lock
from fourtell.files import staged_folder
from fourtell.inference.bundle import Bundle, open_bundle
from fourtell.inference.choice import in_process
from fourtell.inference.model import Model
from fourtell.registry.archives import store_bundle, stored_archive, unpack
from fourtell.signal import Rescorer, SignalContext


class BundleCache:
    def __init__(self, context: SignalContext) -> None:
        self._context, self._signal = context, context.signal
        self._folder = context.settings.home / "models"
        # Two, for the active model and a candidate.
        self.rescorer = lru_cache(2)(self._rescorer)

    def bundle(self, version: str) -> Bundle:
        """Unpacks it from the store, unless a whole copy is already here."""
        path = self._path(version)
        with suppress(SetupError, FileNotFoundError):
            return self._open(path)
        archive = stored_archive(self._context.database, self._signal.name, version)
        self._folder.mkdir(parents=True, exist_ok=True)
        with file_lock(self._folder / ".lock"):
            # Another process with the same home may have just unpacked it, and be reading it.
            with suppress(SetupError):
                return self._open(path)
            with staged_folder(path) as folder:
                unpack(archive, folder)
            return self._open(path)

    def add(self, archive: bytes) -> Bundle:
        """Stores a bundle, if it is whole, runs, and is one that this signal can serve."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as folder, _as_bad_input("the bundle", folder):
            unpack(archive, Path(folder))
            self._checked_rescorer(bundle := self._open(Path(folder)))
            store_bundle(self._context.database, bundle)
        return bundle

    def model(self, version: str) -> Model:
        """In process, so that using an old model leaves nothing loaded on Triton."""
        return self._in_process(self.bundle(version))

    def _path(self, version: str) -> Path:
        return self._folder / f"{self._signal.name}_{version}"

    def _in_process(self, bundle: Bundle) -> Model:
        return Model(bundle, in_process(bundle, self._context.settings.inference_threads))

    def _open(self, path: Path) -> Bundle:
        return open_bundle(path, self._signal.name, self._signal.features_versions)

    def _rescorer(self, version: str) -> Rescorer:
        with _as_bad_input(f"model {version}", str(self._path(version))):
            return self._checked_rescorer(self.bundle(version))

    def _checked_rescorer(self, bundle: Bundle) -> Rescorer:
        if sorted(bundle.manifest.labels) != sorted(self._signal.classes):
            raise SetupError(f"its labels must be {', '.join(self._signal.classes)}")
        model = self._in_process(bundle)
        model.probe()
        return self._context.rescoring.rescorer(model)


@contextmanager
def _as_bad_input(what: str, folder: str) -> Iterator[None]:
    """Reports any library's failure on a bundle's files as bad input, without the folder's path."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FourtellError) and not isinstance(error, SetupError):
            raise
        raise InvalidInput(f"{what} is refused: {str(error).replace(folder, 'it')[:500]}") from error
