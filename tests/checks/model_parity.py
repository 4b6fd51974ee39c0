"""Compares `derivc dump --json` on PyTorch's own spec with the model that PyTorch's loader builds
from it.

Saved tensors are held between two bounds: never one that PyTorch does not save, and always one
whose values the formula reads.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from torchgen.packaged.autograd.load_derivatives import load_derivatives

METADATA = (
    "defined device dim dtype has_value is_complex is_conj "
    "is_contiguous is_floating_point is_nested is_sparse layout "
    "numel options requires_grad scalar_type size sizes "
    "storage_offset stride strides suggest_memory_format blocksize "
    r"sparse_dim dense_dim new_\w+"
)
READS_NO_VALUES = r"\b(\w+_like|\w+_as|to_args_\w+|TensorGeometry|handle_r_to_c)\(\s*"


def spec(prefix):
    """Paths of derivatives.yaml, native_functions.yaml and tags.yaml in an installed PyTorch."""
    packaged = next(Path(prefix).glob("lib/python3.*/site-packages/torchgen/packaged"))
    names = (
        "autograd/derivatives.yaml",
        "ATen/native/native_functions.yaml",
        "ATen/native/tags.yaml",
    )
    return [str(packaged / name) for name in names]


def reads_values(formula, name):
    code = re.sub(r'/\*.*?\*/|"[^"]*"', "", formula)
    code = re.sub(rf"{READS_NO_VALUES}{name}\b(?!\.)", "", code)
    metadata = "|".join(METADATA.split())
    return bool(re.search(rf"(?<![\w.:>]){name}\b(?!\(|(\.|->)(sym_)?({metadata})\()", code))


def tensor_names(info):
    function = info.func.func
    returns = [
        r.name or ("result" if len(function.returns) == 1 else f"result{i}")
        for i, r in enumerate(function.returns)
    ]
    typed = [(a.name, a.type) for a in function.arguments.flat_all] + [
        (n, r.type) for n, r in zip(returns, function.returns)
    ]
    return {name for name, kind in typed if kind.is_tensor_like()}


def expected_entry(info):
    """PyTorch's model in the form of the dump, with `must_save` and `may_save` in place of
    `saved_tensors`.
    """

    def backward(derivative):
        saved = {
            s.nctype.name for s in derivative.saved_inputs + derivative.saved_outputs
        } & tensor_names(info)
        return {
            "inputs": list(derivative.var_names),
            "named_gradients": sorted(derivative.named_gradients),
            "may_save": saved,
            "must_save": {
                name for name in saved if reads_values(derivative.original_formula, name)
            },
        }

    return {
        "node": info.op,
        "differentiable_inputs": [argument.name for argument in info.args_with_derivatives],
        "non_differentiable_inputs": list(info.non_differentiable_arg_names),
        "backward": [backward(derivative) for derivative in info.derivatives],
        "forward": [
            {
                "outputs": list(forward.var_names),
                "tangents": sorted(forward.required_inputs_fw_grad or ()),
            }
            for forward in info.forward_derivatives
        ],
    }


def expected_model():
    infos, _ = load_derivatives(*spec(sys.prefix))
    return {
        (str(info.func.func.name), key): expected_entry(info)
        for by_key in infos.values()
        for key, info in by_key.items()
    }


def differences(ours, theirs):
    if ours["node"] != theirs["node"]:
        yield f"node is {ours['node']}, expected {theirs['node']}"
    for key in ("differentiable_inputs", "non_differentiable_inputs"):
        if sorted(ours[key]) != sorted(theirs[key]):
            yield f"{key} is {ours[key]}, expected {theirs[key]}"
    backward = {tuple(formula["inputs"]): formula for formula in ours["backward"]}
    if backward.keys() != {tuple(formula["inputs"]) for formula in theirs["backward"]}:
        yield (
            f"backward formulas are for {[*backward]}, "
            f"expected {[f['inputs'] for f in theirs['backward']]}"
        )
        return
    for wanted in theirs["backward"]:
        found = backward[tuple(wanted["inputs"])]
        saved = set(found["saved_tensors"])
        if sorted(found["named_gradients"]) != wanted["named_gradients"]:
            yield (
                f"{wanted['inputs']} uses {found['named_gradients']}, "
                f"expected {wanted['named_gradients']}"
            )
        if saved - wanted["may_save"]:
            yield f"{wanted['inputs']} needlessly saves {sorted(saved - wanted['may_save'])}"
        if wanted["must_save"] - saved:
            yield f"{wanted['inputs']} does not save {sorted(wanted['must_save'] - saved)}"
    written = {
        tuple(f["outputs"]): sorted(f["tangents"]) for f in ours["forward"] if not f["derived"]
    }
    wanted = {tuple(f["outputs"]): f["tangents"] for f in theirs["forward"]}
    if written != wanted:
        yield f"forward formulas read the tangents {written}, expected {wanted}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--derivc", default="build/codegen/derivc")
    options = parser.parse_args()
    helpers = Path(sys.prefix) / "include/torch/csrc/autograd/FunctionsManual.h"
    command = [options.derivc, "dump", "--json", *spec(sys.prefix)[:2], "--helpers", helpers]
    dump = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    ours = {(entry["op"], entry["dispatch"]): entry for entry in dump["entries"]}
    theirs = expected_model()
    problems = {
        key: [*differences(ours[key], entry)] if key in ours else ["missing"]
        for key, entry in theirs.items()
    }
    problems |= {key: ["not in PyTorch's model"] for key in ours.keys() - theirs.keys()}
    for (op, dispatch), found in problems.items():
        for problem in found:
            print(f"{op} [{dispatch}]: {problem}")
    agreeing = sum(not found for found in problems.values())
    print(f"{agreeing} of {len(problems)} entries agree with PyTorch's loader")
    return 0 if agreeing == len(problems) else 1


if __name__ == "__main__":
    sys.exit(main())
