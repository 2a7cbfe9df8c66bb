"""Weights that describe themselves and load without running code. Only `load_model` needs PyTorch."""

import dataclasses
import json
import os
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from pitchspot.errors import WeightsError
from pitchspot.files import write_bytes
from pitchspot.formats.shipped import SHIPPED, shipped_by_name
from pitchspot.models.registry import FAMILIES, resolve

FORMAT_VERSION = 1
MAX_BYTES = 2**30

WeightsArgument = str | Path | Iterable[str | Path | Sequence[Path]] | None  # an inner list is as a folder


@dataclasses.dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    family: str
    config: Any
    arrays: dict[str, np.ndarray] = dataclasses.field(repr=False)
    group: int = 0  # checkpoints that were given as one, as a run's folder is, share this number

    def mismatch(self, name: str) -> WeightsError:
        return WeightsError(f"{self.path}: the tensor {name!r} does not fit the model that it describes")


def find_weights(weights: WeightsArgument = None) -> list[Path]:
    """The files that `--weights` values name: a file, a run's folder, or a name such as `shipped`."""
    values = [weights] if isinstance(weights, str | Path) else list(weights or [SHIPPED])
    files = []
    for value in values:
        if not isinstance(value, str | os.PathLike):
            files += find_weights(value)
            continue
        path = shipped_by_name(value) or Path(value)
        found = sorted(path.glob("[!.]*.safetensors")) if path.is_dir() else [path]
        if not found:
            raise WeightsError(f"{path}: no .safetensors weights in this folder")
        if not found[0].exists():
            raise WeightsError(f"{path}: no such weights file or folder")
        files += found
    return files


def save_model(model: Any, path: str | Path) -> None:
    """Write kernels in half precision. Norms and biases are few and can pass its range, so stay single."""
    arrays = {}
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor = tensor.half() if tensor.ndim > 1 else tensor.float()
            if not tensor.isfinite().all():
                raise WeightsError(f"{path}: not written, since the tensor {name!r} is not finite")
        arrays[name] = tensor.cpu().contiguous().numpy()
    record = {"version": FORMAT_VERSION, "family": model.family, "config": dataclasses.asdict(model.config)}
    record["checksum"] = _checksum(record, arrays)
    write_bytes(path, safetensors.numpy.save(arrays, {"pitchspot": json.dumps(record)}))


def _checksum(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> int:
    """CRC-32 of the description and the tensors. It is against damage, and quicker than a look for NaNs."""
    checksum = zlib.crc32(json.dumps([record["family"], record["config"]]).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            array.tobytes(), zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), checksum)
        )
    return checksum


def read_checkpoint(path: str | Path) -> Checkpoint:
    path = Path(path)
    if not path.is_file():
        raise WeightsError(f"{path}: no such weights file")
    if path.stat().st_size > MAX_BYTES:
        raise WeightsError(f"{path}: too large for a weights file (over {MAX_BYTES >> 20} MiB)")
    try:
        with safe_open(path, framework="numpy") as file:
            record, config = _describe(path, file.metadata() or {})
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, OSError, TypeError, AttributeError) as error:
        raise WeightsError(f"{path}: not a readable safetensors file ({error})") from error
    if "checksum" not in record:  # version 0.1.0 wrote none
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise WeightsError(f"{path}: the tensor {name!r} is not finite")
    elif record["checksum"] != _checksum(record, arrays):
        raise WeightsError(f"{path}: damaged, since its checksum is wrong; copy or download it again")
    return Checkpoint(path, record["family"], config, arrays)


def load_model(source: str | Path | Checkpoint) -> Any:
    """The float32 model, on the CPU and in evaluation mode."""
    import torch

    checkpoint = source if isinstance(source, Checkpoint) else read_checkpoint(source)
    model = resolve(FAMILIES[checkpoint.family].network)(checkpoint.config)
    expected = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    found = {name: array.shape for name, array in checkpoint.arrays.items()}
    if wrong := sorted(expected.items() ^ found.items()):
        raise checkpoint.mismatch(wrong[0][0])
    model.load_state_dict({name: torch.tensor(array) for name, array in checkpoint.arrays.items()})
    return model.eval()


def _describe(path: Path, metadata: dict[str, str]) -> tuple[dict[str, Any], Any]:
    if "pitchspot" not in metadata:
        raise WeightsError(f"{path}: not pitchspot weights: the file does not describe its model")
    if len(metadata["pitchspot"]) > 2**16:
        raise WeightsError(f"{path}: the model's description is too long")
    try:
        record = json.loads(metadata["pitchspot"])
        version = record["version"]
        if version != FORMAT_VERSION:
            raise WeightsError(f"{path}: weights format {version!r}; this pitchspot reads {FORMAT_VERSION}")
        family = record["family"]
        if family not in FAMILIES:
            raise WeightsError(f"{path}: unknown model family {family!r}; known: {', '.join(FAMILIES)}")
        settings = {key: tuple(v) if isinstance(v, list) else v for key, v in record["config"].items()}
        return record, resolve(FAMILIES[family].config)(**settings)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise WeightsError(f"{path}: the model's description is invalid ({error!r})") from error
