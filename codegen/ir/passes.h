/* The passes that every stage uses. */
#ifndef DERIVC_IR_PASSES_H
#define DERIVC_IR_PASSES_H

#include "diagnostics/diagnostics.h"
#include "ir/build.h"

/* ---- rewrite.c ---- */

/* A copy with script functions inlined, constants folded, repeated primitives shared and dead
 * code removed. NULL if inlining would pass MAX_INLINED_VALUES. */
Function *simplify(Arena *arena, const Function *function);
/* The same, with an error at `span` in that case. NULL gives NULL. */
Function *simplify_or_report(Diagnostics *diagnostics, const Function *function, Span span);
/* The same, but a function without calls is returned as it is. */
const Function *without_calls(Diagnostics *diagnostics, const Function *function, Span span);
void report_too_large(Diagnostics *diagnostics, Span span);

/* ---- dead_code.c ---- */

/* Whether the instruction must run even if nothing reads its outputs. It suits `find_instruction`.
 */
bool has_effect(const Instruction *instruction, void *unused);
/* Changes the function in place, and returns which of its values are read, by their ids. */
const bool *remove_dead_code(Arena *arena, Function *function);

/* ---- verify.c ---- */

/* Every pass ends with this. If the function is malformed, which is a fault of `pass` and not of
 * the spec, the run ends before anything is written. */
void verify(Arena *arena, const Function *function, const char *pass);

#endif
