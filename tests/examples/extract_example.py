"""Usage: extract_example.py MARKDOWN OUTPUT. Writes the first block of C to a file."""

import re
import sys
from pathlib import Path

document, output = map(Path, sys.argv[1:])
block = re.search(r"^```c\n(.*?)^```", document.read_text(), re.MULTILINE | re.DOTALL)
if not block:
    sys.exit(f"{document} has no block of C")
output.write_text(block[1])
