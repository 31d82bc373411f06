"""What a job or a sweep records about its own execution, so that it can be logged at any time."""

import time
import uuid
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from redherring.core.errors import DataError
from redherring.storage.documents import Schema
from redherring.storage.files import read_json, write_json
from redherring.tracking.settings import TrackingSettings

METADATA_DIRECTORY = ".hydra"
type RunStatus = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]
type _Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]  # it is put in queries and file names


def get_timestamp() -> int:
    """Return the current time in MLflow's unit, milliseconds."""
    return int(time.time() * 1000)


def get_lock_path(directory: Path, execution_id: str) -> Path:
    """Return the file that the process of `execution_id` locks in `directory` while it lives."""
    return directory / METADATA_DIRECTORY / f"{execution_id}.lock"


class Execution(Schema):
    file_name: ClassVar[str]

    id: _Id = Field(default_factory=lambda: uuid.uuid4().hex)
    name: str
    source_tags: dict[str, str] = Field(default_factory=dict)
    """The user, the command and the commit, under MLflow's names."""
    status: RunStatus = "RUNNING"
    start_time: int = Field(default_factory=get_timestamp)
    end_time: int | None = None

    def copy_as_ended(self, status: RunStatus, **changes: object) -> Self:
        """Return a copy that ends now with `status`, and has the other field values `changes`."""
        return self.model_copy(update={"status": status, "end_time": get_timestamp(), **changes})

    def save(self, directory: Path) -> None:
        """Write this record to `directory`, the output directory of the job or sweep."""
        (directory / METADATA_DIRECTORY).mkdir(parents=True, exist_ok=True)
        write_json(directory / METADATA_DIRECTORY / self.file_name, self.model_dump(), indent=2)

    @classmethod
    def find(cls, directory: Path) -> Self | None:
        """Return the record in `directory`, or None if it is missing or damaged."""
        path = directory / METADATA_DIRECTORY / cls.file_name
        try:
            return cls.from_json(read_json(path), path)
        except OSError, ValueError, DataError:
            return None


class Sweep(Execution):
    file_name = "sweep.json"

    swept_keys: list[str] = Field(default_factory=list)


class SweepReference(Schema):
    id: _Id
    path: str
    """The sweep's directory, relative to the job's."""


class Job(Execution):
    file_name = "job.json"

    settings: TrackingSettings
    sweep: SweepReference | None = None
    result_id: str | None = None
    """The `Run.id` of a job that finished."""
    error: str | None = None

    def find_sweep(self, run_directory: Path) -> tuple[Sweep, Path] | None:
        """Return the job's sweep and its directory, if `run_directory` is still inside that."""
        if self.sweep is None:
            return None
        directory = (run_directory / self.sweep.path).resolve()
        sweep = Sweep.find(directory)
        return (sweep, directory) if sweep and sweep.id == self.sweep.id else None


def find_jobs(sweep: Sweep, sweep_directory: Path) -> dict[Path, Job]:
    """Return the jobs of `sweep` in `sweep_directory`, by directory, in the order of the sweep."""
    paths = sweep_directory.rglob(f"{METADATA_DIRECTORY}/{Job.file_name}")
    directories = sorted((path.parents[1] for path in paths), key=lambda d: (len(str(d)), d))
    jobs = {directory: Job.find(directory) for directory in directories}
    return {d: job for d, job in jobs.items() if job and job.sweep and job.sweep.id == sweep.id}
