/* `gen --target standalone`: C that needs no runtime, for ops of fixed shapes. */
#ifndef DERIVC_TARGETS_STANDALONE_STANDALONE_H
#define DERIVC_TARGETS_STANDALONE_STANDALONE_H

#include "targets/runtime/emit.h"

/* The files for those of the ops that have a `standalone:` key, the source first; none if no op has
 * one. It may add findings, and the files are then of no use. */
OutputFiles make_standalone_files(Spec *spec, Ops ops);

#endif
