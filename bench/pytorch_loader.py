"""Run by PyTorch's Python: loads a spec once, and prints how long that took and what it held.

Usage: pytorch_loader.py DERIVATIVES SCHEMAS TAGS
"""

import importlib
import json
import sys
import time

loader = importlib.import_module("torchgen.packaged.autograd.load_derivatives")
start = time.process_time()
loaded, _ = loader.load_derivatives(*sys.argv[1:])
microseconds = (time.process_time() - start) * 1e6
print(json.dumps({"microseconds": microseconds, "entries": sum(map(len, loaded.values()))}))
