"""Exchange with PyTorch and the reference safetensors. `.ci/run exchange` runs this."""

import gc
import sys
import tempfile
import unittest
from pathlib import Path

import derivc
import numpy as np
import safetensors.torch
import torch
from project import BUILD, SOURCE, output_of

sys.path.append(str(SOURCE / "examples"))
import pretrain

DTYPES = ("bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128")


def sample(dtype):
    return (torch.arange(24).reshape(4, 6) % 5 / 2).to(getattr(torch, dtype))


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


class DLPack(unittest.TestCase):
    def test_both_structs_share_memory_both_ways(self):
        for dtype in DTYPES:
            whole = sample(dtype)
            for theirs in (whole, whole.T, whole[1:, ::2], whole[2, 3], whole[0].expand(2, 6)):
                for wrap in (lambda x: x, lambda x: x.__dlpack__()):
                    with self.subTest(dtype=dtype, strides=theirs.stride()):
                        ours = derivc.from_dlpack(wrap(theirs))
                        np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)
                        back = torch.from_dlpack(wrap(derivc.from_dlpack(theirs)))
                        assert_same(back, theirs)
                        self.assertEqual(back.data_ptr(), theirs.data_ptr())
        self.assertEqual(torch.from_dlpack(derivc.from_dlpack(torch.ones(0, 3))).shape, (0, 3))

    def test_a_gradient_of_pytorchs_weights_goes_back_to_it(self):
        theirs = torch.randn(3, 3, dtype=torch.float64, requires_grad=True)
        theirs.det().backward()
        ours = derivc.from_dlpack(theirs.detach()).requires_grad_()
        ours.linalg_det().backward()
        gradient = torch.from_dlpack(ours.grad)
        del ours
        gc.collect()
        torch.testing.assert_close(gradient, theirs.grad)

    def test_a_read_only_array_stays_so(self):
        array = np.arange(3.0)
        array.flags.writeable = False
        ours = derivc.from_dlpack(array)
        self.assertRaisesRegex(derivc.Error, "read-only", ours.neg_)
        self.assertFalse(np.from_dlpack(ours).flags.writeable)
        self.assertTrue(np.from_dlpack(ours, copy=True).flags.writeable)

    def test_other_dtypes_are_refused(self):
        self.assertRaisesRegex(BufferError, "bfloat16", derivc.from_dlpack, sample("bfloat16"))


class Safetensors(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.model, self.data, self.tuned = (Path(folder.name, name) for name in "abc")
        self.tensors = {dtype: sample(dtype) for dtype in DTYPES[:-1]}
        self.tensors |= {"": torch.tensor(1.5), 'é "\\\n😀': torch.zeros(2, 0)}
        self.metadata = {"format": "pt", "ключ": "a\tb"}

    def test_the_reference_reads_ours(self):
        ours = {name: derivc.from_dlpack(t) for name, t in self.tensors.items()}
        derivc.save_safetensors(self.model, ours, self.metadata)
        assert_same(safetensors.torch.load_file(self.model), self.tensors)
        with safetensors.safe_open(self.model, "pt") as opened:
            self.assertEqual(opened.metadata(), self.metadata)

    def test_we_read_the_references(self):
        wider = {"float16": torch.float32, "bfloat16": torch.float32, "int8": torch.int32}
        written = self.tensors | {dtype: -sample(dtype) for dtype in wider}
        safetensors.torch.save_file(written, self.model, self.metadata)
        expected = {name: t.to(wider.get(name, t.dtype)) for name, t in written.items()}
        for ours, metadata in (
            derivc.load_safetensors(self.model),
            derivc.decode_safetensors(safetensors.torch.save(written, self.metadata)),
        ):
            assert_same({name: torch.from_dlpack(t) for name, t in ours.items()}, expected)
            self.assertEqual(metadata, self.metadata)

    def test_both_accept_the_same_damaged_files(self):
        def accepts(read, data, error):
            try:
                read(data)
            except error:
                return False
            return True

        data = safetensors.torch.save({"a": torch.ones(2, 1), "b": torch.ones(3)}, {"k": "v"})
        damaged = [data[:length] for length in range(len(data))] + [data + b" "]
        for at in range(len(data)):
            damaged += [data[:at] + bytes([byte]) + data[at + 1 :] for byte in b'\0\xff 0148-",]}']
        for file in damaged:
            self.assertEqual(
                accepts(derivc.decode_safetensors, file, derivc.Error),
                accepts(safetensors.deserialize, file, safetensors.SafetensorError),
                file,
            )

    def test_pytorch_loads_what_the_example_tuned(self):
        pretrain.main(self.model, self.data)
        output_of(BUILD / "examples/finetune", self.model, self.data, self.tuned)
        data, network = safetensors.torch.load_file(self.data), pretrain.network()
        for path, low, high in ((self.model, 0, 0.7), (self.tuned, 0.95, 1)):
            network.load_state_dict(safetensors.torch.load_file(path))
            accuracy = (network(data["points"]).argmax(1) == data["new_labels"]).float().mean()
            self.assertTrue(low <= accuracy <= high, accuracy)
