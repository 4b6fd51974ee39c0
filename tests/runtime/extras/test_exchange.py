"""DLPack against NumPy, and safetensors against bytes laid out here."""

import ctypes
import json
import os
import resource
import struct
import tempfile
import unittest
import weakref
from pathlib import Path

import derivc
import numpy as np
from derivc import tensor
from numpy.testing import assert_array_equal
from project import BUILD, output_of, run

NUMBERS = (np.uint8, np.int32, np.int64, np.float32, np.float64, np.complex64, np.complex128)


def assert_same(found, expected):
    assert_array_equal(found.numpy(), expected, strict=True)


def edited_capsule(array, offset, field):
    """A versioned capsule, with one field of its struct overwritten."""
    capsule = derivc.from_dlpack(array).__dlpack__(max_version=(1, 0))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    ctypes.memmove(address + offset, field, len(field))
    return capsule


class DLPack(unittest.TestCase):
    def test_every_dtype_and_layout_shares_its_memory(self):
        for dtype in NUMBERS:
            whole = np.arange(24).astype(dtype).reshape(4, 6)
            for array in (whole, whole.T, whole[1:, ::2], whole[2, 3, ...], whole[:0]):
                with self.subTest(dtype=dtype, shape=array.shape):
                    shared = derivc.from_dlpack(array)
                    array += array.dtype.type(1)
                    assert_same(shared, array)
            own = tensor(whole)
            for view in (own, own.t(), own[1:, ::2], own[2, 3], own[:0]):
                with self.subTest(dtype=dtype, shape=view.shape):
                    exported = np.from_dlpack(view)
                    view.add_(1)
                    assert_same(view, exported)

    def test_only_a_versioned_capsule_can_allow_writing(self):
        array = np.ones(2)
        with self.assertRaisesRegex(derivc.Error, "read-only"):
            derivc.from_dlpack(array.__dlpack__())[0].add_(1)
        x = tensor(array)
        without_strides = edited_capsule(x, 64, struct.pack("P", 0))  # and so taken for foreign
        derivc.from_dlpack(without_strides).add_(1)
        assert_same(x, array + 1)

    def test_a_graph_keeps_its_own_values_unless_they_are_vouched_for(self):
        for wrap, slope in ((lambda x: x, 2), (derivc.vouch_unchanged, 9)):
            array, weight = np.array([2.0]), tensor([1.0], requires_grad=True)
            loss = wrap(derivc.from_dlpack(array)).dot(weight)
            array[0] = 9
            loss.backward()
            self.assertEqual(weight.grad.item(), slope)

    def test_an_export_outlives_its_tensor(self):
        x = tensor([[1.0, 2.0]])
        array = np.from_dlpack(x[0, 1:].expand(3))
        x.neg_()
        del x
        tensor([[9.0, 9.0]])
        assert_array_equal(array, [-2, -2, -2])

    def test_memory_is_let_go_with_its_last_user(self):
        array = np.ones(3)
        alive = weakref.ref(array)
        users = [derivc.from_dlpack(derivc.from_dlpack(array)[1:])]
        del array
        self.assertIsNotNone(alive())
        users.clear()
        self.assertIsNone(alive())

    def test_a_capsule_is_used_once_or_freed(self):
        array = np.ones(3)
        alive = weakref.ref(array)
        kept = tensor([5.0]).__dlpack__()
        derivc.from_dlpack(array).__dlpack__(max_version=(1, 0))
        del array
        tensor(0).__dlpack__()
        self.assertIsNone(alive())
        assert_same(derivc.from_dlpack(kept), np.array([5.0]))
        self.assertRaisesRegex(TypeError, "unused", derivc.from_dlpack, kept)

    def test_a_copy_on_request(self):
        x = tensor([True, False])
        derivc.from_dlpack(x.__dlpack__(max_version=(1, 2), copy=True)).zero_()
        assert_same(x, np.array([True, False]))

    def test_refusals_release_the_producer(self):
        for message, make in [
            ("negative", lambda a: a[::-1]),
            ("no dtype float16", lambda a: a.view(np.float16)),
            ("no dtype int8", lambda a: a.view(np.int8)),
            ("aligned", lambda a: a.view(np.uint8)[1:9].view(np.float64)),
            ("at most 16", lambda a: a.reshape([1] * 16 + [4])),
            ("version 2.0", lambda a: edited_capsule(a, 0, struct.pack("I", 2))),
            ("device of type 2", lambda a: edited_capsule(a, 40, struct.pack("i", 2))),
            ("4 lanes", lambda a: edited_capsule(a, 54, struct.pack("H", 4))),
        ]:
            array = np.ones(4)
            alive = weakref.ref(array)
            with self.subTest(message), self.assertRaisesRegex(BufferError, message):
                derivc.from_dlpack(make(array))
            del array
            self.assertIsNone(alive(), message)
        self.assertRaisesRegex(BufferError, "detach", np.from_dlpack, tensor(1.0, True))
        self.assertRaisesRegex(BufferError, "CPU", tensor(1.0).__dlpack__, dl_device=(2, 0))

    def test_the_offset_and_absent_strides(self):
        array = np.arange(6.0)
        shifted = edited_capsule(array[:4:2], 64, struct.pack("PQ", 0, 24))
        assert_same(derivc.from_dlpack(shifted), np.array([3.0, 4.0]))


def laid_out(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(start=0, end=4, shape=(1,), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


class Safetensors(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "model.safetensors"

    def test_a_round_trip(self):
        arrays = {t.__name__: np.arange(3).astype(t) for t in (np.bool_, *NUMBERS[:-1])}
        arrays |= {"": np.array(1.5), 'é "\\\n😀': np.zeros((2, 0)), "x" * 5000: np.eye(2)}
        tensors = {name: tensor(array) for name, array in arrays.items()}
        derivc.save_safetensors(self.path, tensors, {"ключ": "a\tb", "": ""})
        data = self.path.read_bytes()
        self.assertEqual(data, derivc.encode_safetensors(tensors, {"ключ": "a\tb", "": ""}))
        for loaded, metadata in derivc.load_safetensors(self.path), derivc.decode_safetensors(data):
            self.assertEqual(loaded.keys(), arrays.keys())
            self.assertEqual(metadata, {"ключ": "a\tb", "": "", "format": "pt"})
            for name, array in arrays.items():
                assert_same(loaded[name], array)
        start = 8 + struct.unpack_from("<Q", data)[0]
        header = json.loads(data[8:start])
        for name, array in arrays.items():
            self.assertEqual((start + header[name]["data_offsets"][0]) % array.itemsize, 0)

    def test_the_format_is_pt_unless_it_is_given(self):
        for given, stored in ((None, "pt"), ({"format": "np"}, "np")):
            data = derivc.encode_safetensors({}, given)
            self.assertEqual(derivc.decode_safetensors(data), ({}, {"format": stored}))
        self.assertEqual(derivc.decode_safetensors(laid_out({})), ({}, {}))

    def test_every_value_of_the_narrow_types(self):
        bits = np.arange(2**16, dtype=np.uint16)
        with np.errstate(invalid="ignore"):
            halves = bits.view(np.float16).astype(np.float32)
        for dtype, expected in [
            ("F16", halves),
            ("BF16", (bits.astype(np.uint32) << 16).view(np.float32)),
            ("BOOL", bits.view(np.uint8) != 0),
            ("I8", bits.view(np.int8).astype(np.int32)),
            ("I16", bits.view(np.int16).astype(np.int32)),
            ("U16", bits.astype(np.int32)),
            ("U32", bits.view(np.uint32).astype(np.int64)),
        ]:
            data = laid_out({"x": entry(0, bits.nbytes, expected.shape, dtype)}, bits.tobytes())
            found = derivc.decode_safetensors(data)[0]["x"]
            assert_same(found, expected)
            assert_array_equal(np.signbit(found.numpy()), np.signbit(expected))

    def assert_refused(self, data, message):
        self.path.write_bytes(data)
        with self.subTest(message):
            self.assertRaisesRegex(derivc.Error, message, derivc.decode_safetensors, data)
            with self.assertRaisesRegex(derivc.Error, "model.safetensors: .*" + message):
                derivc.load_safetensors(self.path)

    def test_every_truncation_is_refused(self):
        data = derivc.encode_safetensors({"a": tensor([1.0]), "b": tensor([True])}, {"k": "v"})
        for length in range(len(data)):
            self.assert_refused(data[:length], "truncated")

    def test_an_inconsistent_file_is_refused(self):
        for message, header, size in [
            ("bytes to spare", {"a": entry()}, 5),
            ("'a' and 'b' overlap", {"a": entry(), "b": entry(2, 6)}, 6),
            ("gap of 1 bytes before tensor 'a'", {"a": entry(1, 5)}, 5),
            (r"'a': F32\[2\] takes 8 bytes", {"a": entry(shape=[2])}, 4),
            ("a start and an end", {"a": entry(4, 0)}, 4),
            ("not negative", {"a": entry(-4, 0)}, 4),
            ("'shape' must be", {"a": entry(shape=[1.0])}, 4),
            ("'shape' must be", {"a": entry(shape=None)}, 4),
            ("too large", {"a": entry(0, 0, [2**32, 2**32])}, 0),
            ("too big integer", {"a": entry(0, 2**64)}, 0),
            ("truncated", {"a": entry(0, 2**52, [2**50])}, 4),
            ("at most 16", {"a": entry(shape=[1] * 17)}, 4),
            ("no dtype for 'U64'", {"a": entry(dtype="U64")}, 4),
            ("'dtype' is a string", {"a": 1}, 0),
            ("metadata 'k' must be a string", {"__metadata__": {"k": 1}}, 0),
            ("must be an object", {"__metadata__": []}, 0),
            ("not a JSON object", [], 0),
            ("NUL", {"a\0b": entry()}, 4),
            ("duplicate", b'{"a": {}, "a": {}}', 0),
            ("not valid JSON", b'{"\xff": 1}', 0),
            ("not valid JSON", b"{} x", 0),
            ("not valid JSON", b"", 0),
            ("depth", b"[" * 100000, 0),
        ]:
            self.assert_refused(laid_out(header, bytes(size)), message)
        self.assert_refused(b"PK\3\4 a zip archive", "not safetensors")

    def test_a_changed_byte_gives_tensors_or_an_error(self):
        data = derivc.encode_safetensors({"a": tensor([[1.0]]), "b": tensor([1, 2])}, {"k": "v"})
        loaded = 0
        for position in range(len(data) - 24):
            for byte in b'\0\xff 09-",]}':
                try:
                    found, _ = derivc.decode_safetensors(
                        data[:position] + bytes([byte]) + data[position + 1 :]
                    )
                except derivc.Error:
                    continue
                loaded += 1
                self.assertEqual(sum(t.numpy().nbytes for t in found.values()), 24)
        self.assertGreater(loaded, 0)

    def test_paths_that_are_no_files(self):
        os.mkfifo(self.path)
        for path, message in [
            (self.path, "not a regular file"),
            (self.folder, "not a regular file"),
            (self.folder / "missing" / "x", "No such file"),
        ]:
            self.assertRaisesRegex(derivc.Error, message, derivc.load_safetensors, path)
            self.assertRaisesRegex(derivc.Error, message, derivc.save_safetensors, path, {})
        self.assertEqual(list(self.folder.iterdir()), [self.path])

    def test_a_failed_save_leaves_the_old_file(self):
        self.path.write_bytes(b"old")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        for count in (100, 100000):  # the first fails only when it is flushed
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
            try:
                with self.assertRaisesRegex(derivc.Error, "cannot write it: File too large"):
                    derivc.save_safetensors(self.path, {"x": derivc.zeros([count])})
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            self.assertEqual([path.read_bytes() for path in self.folder.iterdir()], [b"old"])

    def test_a_save_keeps_permissions_and_open_readers(self):
        self.path.write_bytes(b"old")
        self.path.chmod(0o660)
        with self.path.open("rb") as reader:
            derivc.save_safetensors(self.path, {}, {"k": "v"})
            self.assertEqual(reader.read(), b"old")
        self.assertEqual(derivc.load_safetensors(self.path)[1]["k"], "v")
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o660)

    def test_a_save_replaces_a_link_and_not_its_target(self):
        blob = self.folder / "blob"
        blob.write_bytes(b"old")
        for link in (lambda: os.symlink("blob", self.path), lambda: os.link(blob, self.path)):
            link()
            derivc.save_safetensors(self.path, {"x": tensor(1.0)})
            self.assertEqual((blob.read_bytes(), self.path.is_symlink()), (b"old", False))
            self.assertEqual(derivc.load_safetensors(self.path)[0].keys(), {"x"})
            self.path.unlink()

    def test_the_example_checks_tunes_and_saves(self):
        random = np.random.default_rng(0)
        weights, points = {}, random.normal(size=(100, 2))
        x = points
        for layer, width in ((0, 16), (2, 16), (4, 2)):
            weight = weights[f"{layer}.weight"] = random.normal(0, 0.4, (width, x.shape[1]))
            bias = weights[f"{layer}.bias"] = random.normal(0, 0.1, width)
            x = (np.maximum(x, 0) if layer else x) @ weight.T + bias
        derivc.save_safetensors(self.path, {name: tensor(w) for name, w in weights.items()})
        data = {"points": points, "outputs": x, "new_labels": (points[:, 0] > 0).astype(int)}
        data_path, tuned = self.folder / "data", self.folder / "tuned"
        derivc.save_safetensors(data_path, {name: tensor(a) for name, a in data.items()})
        example = BUILD / "examples/finetune"
        self.assertRegex(output_of(example, self.path, data_path, tuned), r" 200 .* (9[5-9]|100)\.")
        self.assertEqual(derivc.load_safetensors(tuned)[0].keys(), weights.keys())
        self.assertEqual(run(example, tuned, data_path, self.path).returncode, 1)
        self.assertIn("no tensor is named", run(example, data_path, data_path, tuned).stderr)
