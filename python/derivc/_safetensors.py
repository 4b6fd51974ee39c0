"""Dictionaries of tensors, to and from the safetensors format."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping

from ._native import Bytes, Checkpoint, List, MetadataItem, NamedTensor, library
from ._scope import call_scope, raise_error
from ._tensor import Tensor, adopt
from ._values import to_c_string, to_handle

Contents = tuple[dict[str, Tensor], dict[str, str]]


def _contents(checkpoint: Checkpoint) -> Contents:
    return (
        {item.name.decode(): adopt(item.tensor) for item in checkpoint.tensors.read(NamedTensor)},
        {item.key.decode(): item.value.decode() for item in checkpoint.metadata.read(MetadataItem)},
    )


def _checkpoint(tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None) -> Checkpoint:
    held = list(tensors.items())
    lists = (
        List.of(NamedTensor, [(to_c_string(name), to_handle(tensor)) for name, tensor in held]),
        List.of(MetadataItem, [tuple(map(to_c_string, item)) for item in (metadata or {}).items()]),
    )
    checkpoint = Checkpoint(*lists)
    checkpoint.memory = lists, held
    return checkpoint


def load_safetensors(path: str | os.PathLike[str]) -> Contents:
    """The tensors of a file, and its metadata."""
    with call_scope() as scope:
        return _contents(library.dv_load_safetensors(scope, to_c_string(os.fsencode(path))))


def decode_safetensors(data: bytes) -> Contents:
    """The same, from the bytes of a file."""
    given = Bytes(ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p), len(data))
    with call_scope() as scope:
        return _contents(library.dv_decode_safetensors(scope, given))


def save_safetensors(
    path: str | os.PathLike[str],
    tensors: Mapping[str, Tensor],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Replaces the file in one step."""
    checkpoint = _checkpoint(tensors, metadata)
    with call_scope() as scope:
        library.dv_save_safetensors(scope, to_c_string(os.fsencode(path)), checkpoint)


def encode_safetensors(
    tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None = None
) -> bytes:
    """The bytes that `save_safetensors` would write."""
    checkpoint = _checkpoint(tensors, metadata)
    with call_scope() as scope:
        found = library.dv_encode_safetensors(scope, checkpoint)
        raise_error(scope)
        return bytes((ctypes.c_char * found.size).from_address(found.data))
