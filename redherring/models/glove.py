"""GloVe vectors from a text file, a zip, or a file on the hub."""

import csv
import zipfile
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import huggingface_hub
import numpy as np
import torch
from more_itertools import chunked
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch.nn.functional import normalize

from redherring.core import progress
from redherring.core.errors import DataError, get_first_line, require
from redherring.core.limits import HUB_TIMEOUT_SECONDS
from redherring.core.types import Floats
from redherring.data.network import choose_error_type
from redherring.storage import cache
from redherring.storage.checksums import fingerprint_files
from redherring.storage.files import read_json, write_json

_HUB_PREFIX = "hf://"
_QUERIES_PER_BATCH = 128


class GloveIndex:
    """Finds the nearest neighbours of words among GloVe's vectors."""

    def __init__(
        self,
        source: str,
        metric: str,
        query_words: Collection[str] | None = None,
        candidate_words: Collection[str] | None = None,
    ) -> None:
        """`metric` is cosine or euclidean. A word collection of None allows all of GloVe's."""
        path = locate_vectors(source)
        directory = cache.get_or_build_directory(
            "glove", fingerprint_files([path]), partial(_convert_file, path)
        )
        words = read_json(directory / "words.json")
        vectors = load_file(directory / "vectors.safetensors")["vectors"]
        if candidate_words is not None:
            indices = [index for index, word in enumerate(words) if word in candidate_words]
            words, vectors = [words[index] for index in indices], vectors[indices]
        # Between unit vectors, Euclidean distance gives the order of cosine distance.
        self._words, self._vectors = words, normalize(vectors) if metric == "cosine" else vectors
        self._half_squared_norms = self._vectors.norm(dim=1).square() / 2
        self._index_by_query = {
            word: index
            for index, word in enumerate(words)
            if query_words is None or word in query_words
        }

    def find_neighbours(self, words: Sequence[str], count: int) -> dict[str, list[str]]:
        """Return up to `count` other words for each of `words`, nearest first."""
        queries = [word for word in words if word in self._index_by_query]
        result: dict[str, list[str]] = {word: [] for word in words}
        for batch in chunked(queries, _QUERIES_PER_BATCH):
            vectors = self._vectors[[self._index_by_query[word] for word in batch]]
            similarities = torch.addmm(-self._half_squared_norms, vectors, self._vectors.T)
            nearest = similarities.topk(min(count + 1, len(self._words))).indices.tolist()
            for word, indices in zip(batch, nearest, strict=True):
                result[word] = [self._words[i] for i in indices if self._words[i] != word][:count]
        return result


def is_glove(source: str) -> bool:
    """Whether `source` names a GloVe file, and not an encoder."""
    return source.lower().endswith((".txt", ".zip"))


def locate_vectors(source: str) -> Path:
    """Return the file of `source`, which is a path or hf://owner/repository/file."""
    if not source.startswith(_HUB_PREFIX):
        path = Path(source).expanduser()
        require(path.is_file(), f"detector.vectors={source} is not a file.")
        return path
    repository, _, name = source.removeprefix(_HUB_PREFIX).rpartition("/")
    try:
        if not huggingface_hub.try_to_load_from_cache(repository, name):
            huggingface_hub.model_info(repository, timeout=HUB_TIMEOUT_SECONDS)
            huggingface_hub.hf_hub_download(repository, name)
        return Path(huggingface_hub.hf_hub_download(repository, name, local_files_only=True))
    except Exception as error:
        error_type = choose_error_type(error, DataError)
        raise error_type(
            f"Cannot download {source} ({get_first_line(error)}). Set detector.vectors to a local "
            "GloVe file, or to an encoder such as sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def read_vectors(path: Path) -> tuple[list[str], Floats]:
    """Return the words and vectors in `path`. Of a zip with several sizes, the largest."""
    import pandas as pd

    try:
        if zipfile.is_zipfile(path):
            archive = zipfile.ZipFile(path)
            file = archive.open(max(archive.infolist(), key=lambda member: member.file_size))
        else:
            file = path.open("rb")
        with file:
            chunks = pd.read_csv(
                file,
                sep=r"\s+",
                header=None,
                index_col=0,
                dtype={0: str},
                quoting=csv.QUOTE_NONE,
                na_filter=False,
                chunksize=50_000,
            )
            table = pd.concat(chunk.astype(np.float32) for chunk in chunks)
    except ValueError as error:
        raise DataError(
            f"{path} must hold a word and its numbers on each line, separated by spaces "
            f"({get_first_line(error)})."
        ) from error
    require(
        table.shape[1] > 0, f"{path} must separate each word and its numbers by spaces.", DataError
    )
    return list(table.index), table.to_numpy()


def _convert_file(path: Path, output_directory: Path) -> None:
    progress.log_note(f"Reading {path}.")
    words, vectors = read_vectors(path)
    write_json(output_directory / "words.json", words)
    save_file({"vectors": np.ascontiguousarray(vectors)}, output_directory / "vectors.safetensors")
