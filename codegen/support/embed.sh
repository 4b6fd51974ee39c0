#!/bin/sh
# Prints a file's bytes as the items of a C array.
# Usage: embed.sh FILE
set -eu
od -An -v -tu1 "$1" | sed 's/[0-9][0-9]*/&,/g'
