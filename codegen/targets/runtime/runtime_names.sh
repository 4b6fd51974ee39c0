#!/bin/sh
# Prints a C header with every dv_ name in the given headers, so that no op can take one of them.
# Usage: runtime_names.sh HEADER...
set -eu
printf '#define RUNTIME_NAMES "%s"\n' "$(sed -e 's,/\*.*\*/,,' -e '/^ *\/\{0,1\}\*/d' "$@" | grep -ow 'dv_[a-z0-9_]*' | LC_ALL=C sort -u | tr '\n' ' ')"
