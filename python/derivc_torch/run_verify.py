"""The program that `derivc verify` starts, in the user's Python."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # A back end is looked for where `python -c` would look. The folder above ours may hold other
    # modules, so it is on the path only for a moment.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    importlib.import_module("derivc_torch")
    sys.path[0] = ""
    if importlib.util.find_spec("torch") is None:
        sys.exit(f"derivc: {sys.executable} has no PyTorch; name another Python with --python")
    importlib.import_module("derivc_torch.verify.main").main()
