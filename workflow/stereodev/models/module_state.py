"""Capture, serialisation and restoration of the complete state of a user's torch module."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from io import BytesIO
from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from stereodev.errors import InputError
from stereodev.models.modules import ModuleFactory, create_probe_images, seed_torch

# Larger arrays outside parameters and buffers are assumed to be constants, and are not stored.
MAX_ATTRIBUTE_SIZE = 100_000
_SCALAR_TYPES = (bool, int, float, complex, str, type(None))
_BASE_ATTRIBUTES = frozenset(vars(nn.Module()))  # torch's internal attributes
_EXTRA_STATE = "_extra_state"  # the suffix of the `state_dict` keys from `get_extra_state`
_NUMPY_TAG = "numpy.ndarray"


class StateMismatchError(InputError):
    """A stored state has different layers or tensors than a new instance of the module."""


class ModuleState(TypedDict):
    """A module's `state_dict`, together with the state that `state_dict` does not include."""

    state_dict: dict[str, Any]
    buffers: dict[str, Tensor]  # including non-persistent buffers
    attributes: dict[str, dict[str, Any]]  # the serialisable attributes of each submodule
    requires_grad: dict[str, bool]  # by parameter name
    was_called: bool  # whether `forward` has run, since its first call may create layers


def capture_state(module: nn.Module, was_called: bool) -> ModuleState:
    """Return the state of `module`, without copying its tensors.

    Uninitialised lazy tensors are omitted, as are attributes that `_pack_value` does not support.
    """
    state_dict = module.state_dict()
    extra_keys = [key for key in state_dict if key.endswith(_EXTRA_STATE)]
    state_dict.update(_pack_values({key: state_dict.pop(key) for key in extra_keys}))
    for key in [key for key, value in state_dict.items() if is_lazy(value)]:
        del state_dict[key]
    buffers = module.named_buffers(remove_duplicate=False)
    return ModuleState(
        state_dict=state_dict,
        buffers={name: buffer.detach() for name, buffer in buffers if not is_lazy(buffer)},
        attributes={
            path: _pack_values({k: v for k, v in vars(child).items() if k not in _BASE_ATTRIBUTES})
            for path, child in module.named_modules()
        },
        requires_grad={name: p.requires_grad for name, p in module.named_parameters()},
        was_called=was_called,
    )


def restore_module(
    factory: ModuleFactory, seed: int, state: ModuleState, device: str = "cpu"
) -> nn.Module:
    """Build the module of `seed` on `device`, in evaluation mode, with a copy of `state`."""
    module = factory.initialize_module(seed)
    module.to(device)
    module.eval()  # not chained, since a user-defined `train` method may return None
    if state["was_called"]:
        with seed_torch(seed, "training", "0"), torch.no_grad():
            module(*create_probe_images(factory.image_shape).to(device))
    # Load in training mode, since a user-defined `eval` may derive attributes from the state.
    module.train()
    try:
        _load_state(module, state)
    except (AttributeError, KeyError, RuntimeError) as error:
        raise StateMismatchError(
            f"{factory.name} can't load its own `state_dict` into a new instance. Create its "
            "layers, and apply any pruning or parametrization, in `__init__` or in the first call "
            f"of `forward`. The error: {error}"
        ) from error
    module.eval()
    return module


def serialize_state(state: Any) -> bytes:
    """Return `state` in the format of `torch.save`."""
    torch.save(state, file := BytesIO())
    return file.getvalue()


def deserialize_state(content: bytes) -> Any:
    """Load the tensors and primitive values in `content` onto the CPU, without running code."""
    return torch.load(BytesIO(content), map_location="cpu", weights_only=True)


def _load_state(module: nn.Module, state: ModuleState) -> None:
    # A buffer may have appeared, changed its shape or become None, which `load_state_dict` rejects.
    buffers = module.named_buffers(remove_duplicate=False)
    for name in {name for name, buffer in buffers if not is_lazy(buffer)} | state["buffers"].keys():
        path, _, leaf = name.rpartition(".")
        buffer = _unpack_value(state["buffers"].get(name))
        module.get_submodule(path).register_buffer(leaf, buffer, name in state["state_dict"])
    for name, parameter in module.named_parameters():  # training may have resized a parameter
        stored = state["state_dict"].get(name)
        if stored is not None and not is_lazy(parameter) and stored.shape != parameter.shape:
            parameter.data = stored.clone()

    state_dict = copy(state["state_dict"])  # `copy` keeps torch's layer version metadata
    state_dict.update(
        {k: _unpack_value(v) for k, v in state_dict.items() if k.endswith(_EXTRA_STATE)}
    )
    missing, unexpected = module.load_state_dict(state_dict, strict=False)
    missing = [
        k for k in missing if not (k.endswith(_EXTRA_STATE) or is_lazy(module.state_dict()[k]))
    ]
    if missing or unexpected:
        raise KeyError(f"missing from the stored state: {missing}; unexpected: {unexpected}")
    for path, attributes in state["attributes"].items():
        child = module.get_submodule(path)
        for name, value in attributes.items():
            # Skip equal tensors, so that an attribute that is a view of a parameter stays a view.
            if not _is_equal_tensor(vars(child).get(name), value):
                setattr(child, name, _unpack_value(value))
    for name, requires_grad in state["requires_grad"].items():
        module.get_parameter(name).requires_grad = requires_grad


def _is_equal_tensor(first: Any, second: Any) -> bool:
    are_dense = all(isinstance(t, Tensor) and t.layout == torch.strided for t in (first, second))
    return are_dense and torch.equal(first.cpu(), second.cpu())


def _pack_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `_pack_value` to each of `values`, and omit the values of unsupported types."""
    packed = {}
    for name, value in values.items():
        with suppress(TypeError):
            packed[name] = _pack_value(value)
    return packed


def _pack_value(value: Any) -> Any:
    """Convert `value` to types that `deserialize_state` can load, or raise TypeError."""
    if isinstance(value, np.generic):
        return _pack_value(value.item())
    if type(value) in _SCALAR_TYPES:
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_pack_value, value))
    if type(value) is dict:
        return {_pack_value(key): _pack_value(item) for key, item in value.items()}
    if type(value) is np.ndarray and value.size <= MAX_ATTRIBUTE_SIZE:
        return {_NUMPY_TAG: torch.from_numpy(value.copy())}
    # The exact type check excludes `nn.Parameter`, since training would not update a copy.
    if type(value) is Tensor and value.numel() <= MAX_ATTRIBUTE_SIZE:
        return value.detach()
    raise TypeError(f"value must be a scalar, container or small array, got {type(value).__name__}")


def _unpack_value(value: Any) -> Any:
    """Convert the packed `value` back to its original type, and copy every tensor in it."""
    if isinstance(value, list | tuple):
        return type(value)(map(_unpack_value, value))
    if isinstance(value, dict) and _NUMPY_TAG in value:
        return value[_NUMPY_TAG].numpy().copy()
    if isinstance(value, dict):
        return {key: _unpack_value(item) for key, item in value.items()}
    return value.clone() if isinstance(value, Tensor) else value
