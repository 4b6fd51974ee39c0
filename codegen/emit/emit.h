/* The last stage: the text of the generated files. */
#ifndef DERIVC_EMIT_EMIT_H
#define DERIVC_EMIT_EMIT_H

#include "emit/writer.h"
#include "optimise/plan.h"

typedef struct {
    const char *name;
    Writer writer;
} OutputFile;

typedef VECTOR(OutputFile *) OutputFiles;

/* Reports what C cannot express, and C names that clash. Call it before `emit_files`. */
void check_plans(Spec *spec, Plans plans);
/* A node that can be checked but not compiled, or NULL. */
const Node *find_uncompilable(const Function *function);
const char *describe_uncompilable(Arena *arena, const Node *node);

/* The plans must be in the order of their ops' names. */
OutputFiles emit_files(Spec *spec, Plans plans);

/* ---- The parts of those files ---- */

void emit_op(Spec *spec, Writer *writer, const Plan *plan);
/* Returns the name of the dv_derivative. */
const char *emit_derivative(Writer *writer, const Plan *plan);
/* Declares the ops that `code` mentions. A file that does so needs no generated header, and is not
 * compiled again when an op that it does not call changes. */
void emit_declarations(Writer *writer, const Writer *code);
void emit_public_header(Writer *writer, Plans plans);
void emit_kernel_header(Writer *writer, Plans plans);
/* The public functions and the kernels together. */
void emit_extension_header(Writer *writer, Plans plans, const char *library);
void emit_registry(Writer *writer, Plans plans);
void emit_origins(Writer *writer, Plans plans);
void emit_tests(Writer *writer, Plans plans);
/* The tests with a `main`. */
void emit_test_program(Writer *writer, Plans plans);

#endif
