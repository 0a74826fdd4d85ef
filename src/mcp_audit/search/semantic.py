"""Keyword search fused with a small English embedding model. Needs the `semantic` extra."""

import hashlib
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from ..errors import AuditError
from . import text
from .fields import description
from .index import Index

Vectors: TypeAlias = NDArray[np.float32]

_MODEL = "Xenova/all-MiniLM-L6-v2"
# A fixed revision cannot change under us, and once downloaded it loads without asking the hub.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FOLDER_VARIABLE = "MCP_AUDIT_SEARCH_MODEL"

# These bound the time of a search.
_MAX_LENGTH = 800
_MAX_TOKENS = 64

# The first keyword result has this added to its cosine similarity; later ones get less and less.
_KEYWORD_BONUS = 0.35
_HALVING_RANK = 5
_KEYWORD_RESULTS = 50
# Below this, a tool that no keyword found is taken to be unrelated.
_MIN_SIMILARITY = 0.2


class SemanticIndex:
    """Like `Index`, but also finds tools by meaning. Their embeddings are kept in the folder `cache`."""

    def __init__(self, servers: Mapping[str, Sequence[dict[str, Any]]], *, cache: Path) -> None:
        self._keywords = Index(servers)
        self._model = _Model()
        texts = {f"{name}/{tool['name']}": _describe(name, tool) for name in servers for tool in servers[name]}
        self._ids = list(texts)
        self._rows = {tool_id: row for row, tool_id in enumerate(texts)}
        self._vectors = _embed_all(self._model, list(texts.values()), cache)

    def search(self, query: str, limit: int) -> list[str]:
        """Up to `limit` "server/tool" ids, best first. Tools that the query names exactly lead."""
        similarities = self._similarities(query)
        scores = np.where(similarities >= _MIN_SIMILARITY, similarities, -np.inf)
        for rank, tool_id in enumerate(self._keywords.search(query, max(limit, _KEYWORD_RESULTS))):
            row = self._rows[tool_id]
            scores[row] = similarities[row] + _KEYWORD_BONUS / (1 + rank / _HALVING_RANK)
        rows = np.flatnonzero(np.isfinite(scores))
        best = rows[np.argsort(-scores[rows], kind="stable")[:limit]]
        found = dict.fromkeys([*self._keywords.named(query), *(self._ids[row] for row in best)])
        return list(found)[: max(limit, 0)]

    def _similarities(self, query: str) -> Vectors:
        words = _plain(query)
        if not words or not self._ids:
            return np.zeros(len(self._ids), np.float32)
        return np.asarray(self._vectors @ self._model.embed(words))


class _Model:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        # One short text gains little from more threads, and idle ones spin.
        options.intra_op_num_threads = 1
        try:
            weights = _model_file("onnx/model_quantized.onnx").read_bytes()
            self._tokenizer = Tokenizer.from_file(str(_model_file("tokenizer.json"))).compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # the three libraries' errors have no narrower base in common
            source = os.environ.get(_FOLDER_VARIABLE) or _MODEL
            raise AuditError(
                f"Cannot load the search model from {source}: {error}",
                f"Check the connection, or set {_FOLDER_VARIABLE} to a folder with a copy of {_MODEL}.",
            ) from error
        self.digest = hashlib.sha256(weights).digest()

    def embed(self, words: str) -> Vectors:
        """A unit vector. Texts go one at a time, since a quantised model's result depends on the batch."""
        encoding = self._tokenizer.encode(words, padding=None, truncation=Truncation(max_length=_MAX_TOKENS))
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vectors = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def _model_file(name: str) -> Path:
    if folder := os.environ.get(_FOLDER_VARIABLE):
        return Path(folder).expanduser() / name
    return Path(hf_hub_download(_MODEL, name, revision=_REVISION))


def _describe(server: str, tool: dict[str, Any]) -> str:
    return f"{_plain(server)}: {_plain(tool['name'])}. {_plain(description(tool))}"


def _plain(source: str) -> str:
    """Words as the model knows them: identifiers split and Chinese glossed."""
    words = (english for word in text.words(source[:_MAX_LENGTH]) for english in text.in_english(word))
    return " ".join(word for word in words if word != "mcp")


def _embed_all(model: _Model, texts: list[str], cache: Path) -> Vectors:
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache / "embeddings.sqlite")) as database:
            return _embed_through(database, model, texts)
    except (OSError, sqlite3.Error):
        # A cache that is read-only or damaged must cost only time.
        return np.array([model.embed(words) for words in texts])


def _embed_through(database: sqlite3.Connection, model: _Model, texts: list[str]) -> Vectors:
    database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
    keys = [hashlib.sha256(model.digest + words.encode()).digest() for words in texts]
    stored = dict(database.execute("SELECT key, vector FROM embeddings"))
    missing = {key: words for key, words in zip(keys, texts, strict=True) if key not in stored}
    new = {key: model.embed(words).tobytes() for key, words in missing.items()}
    with database:
        database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", new.items())
    stored |= new
    return np.array([np.frombuffer(stored[key], np.float32) for key in keys])
