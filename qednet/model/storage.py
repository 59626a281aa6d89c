"""model.json: versioned, and checked in full when read."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import msgspec

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.model.record import Model

FORMAT = "qednet-model"
# Each version only added optional keys, so an older file is read as it stands.
VERSION = 4


class _Envelope(msgspec.Struct):
    format: str
    version: int
    model: msgspec.Raw


def _version_for(model: Model) -> int:
    """The oldest that has all of its keys, so that a model keeps the digest that its designs name."""
    evidence = model.evidence
    if (
        model.front_end
        or model.anomaly
        or model.net.device
        or model.net.reloadable
        or model.net.output_type
        or any(unit.code_bit for unit in model.net.q_layer)
        or model.net.has_logarithms_at_port
        or len(model.net.adviser_layers) > 1
        or evidence.teacher_accuracy is not None
        or evidence.grouped_by_file
    ):
        return 4
    return 3 if model.net.advisers else 2


def dumps(model: Model) -> str:
    envelope = _Envelope(FORMAT, _version_for(model), msgspec.Raw(msgspec.json.encode(model)))
    return msgspec.json.format(msgspec.json.encode(envelope), indent=0).decode() + "\n"


def digest(model: Model) -> str:
    """Names a model: the SHA-256, in hex, of the model.json that an export of it has."""
    return hashlib.sha256(dumps(model.without_hashes()).encode()).hexdigest()


def origin(model: Model) -> str:
    """For the header of a file that is made from the model."""
    return f"Written by qednet {version('qednet')} from the model with digest {digest(model)[:16]}."


def loads(text: str | bytes) -> Model:
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
        require(envelope.format == FORMAT, f"its format is {envelope.format!r}")
        require(
            1 <= envelope.version <= VERSION,
            f"it has format version {envelope.version} and this qednet reads up to {VERSION}; upgrade qednet",
        )
        return msgspec.json.decode(envelope.model, type=Model)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise QedError(f"not a usable qednet model: {error}") from None


def read_model(path: str | Path) -> Model:
    """Reads a model file, or the model.json of a build folder."""
    path = Path(path)
    if path.is_dir():
        path /= "model.json"
    try:
        with path.open("rb") as file:
            data = file.read(limits.MAX_MODEL_BYTES + 1)  # a pipe or a device states no size
        require(
            len(data) <= limits.MAX_MODEL_BYTES, f"a model file is at most {limits.MAX_MODEL_BYTES >> 20} MiB"
        )
        return loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise QedError(f"cannot read the model {path}: {error.strerror}") from None
    except ValueError as error:
        raise QedError(f"{path}: {error}. Give a model.json as `qed build` wrote it.") from None
