/* A Python project that adds a spec's ops to PyTorch. Its other modules are those of
 * python/derivc_torch, as they are. */
#ifndef DERIVC_TARGETS_TORCH_PACKAGE_H
#define DERIVC_TARGETS_TORCH_PACKAGE_H

#include "targets/runtime/emit.h"
#include "targets/torch/function.h"

typedef struct {
    Module module;
    Ops chosen;       /* the public ops */
    Map plans;        /* by op, for those of the project */
    bool has_sources; /* of C kernels */
    Writer fusions;
    Strings fusion_tables;
    Ops kernels;
} Package;

/* The text of each generated file. */
typedef struct {
    const char *init;
    const char *ops;
    const char *tests;
    const char *tables; /* C */
} PackageTexts;

/* ---- package.c ---- */

/* Reports what PyTorch cannot be given; the texts are then of no use. */
PackageTexts print_package(Package *package);

/* ---- limits.c ---- */

/* Each of these reports why not, if the answer is false or NULL. */
bool can_register(Package *package, const Op *op);
bool can_print(Package *package, const Function *function);
/* The script that `reference:` names beside a C function. */
const Function *reference_for_torch(Spec *spec, const Op *op);
/* Whether the function, and all that it needs of the base spec, can be printed. */
bool is_printable(Package *package, const Function *function);

/* ---- schema.c ---- */

/* The schema under which the op is registered, and then any keyword arguments of its `Op` that
 * follow from the schema. */
const char *schema_text(Package *package, Op *op);
void add_schema_options(Package *package, const Op *op, Strings *options);
const char *print_public_functions(Package *package);

/* ---- node.c ---- */

/* Defines the op's derivatives, and returns the name of their `Derivative`. */
const char *put_derivative(Package *package, Op *op, const Program *program);

/* ---- groups.c ---- */

/* A function of the op's plan, if it fuses across a reduction and can be printed; else NULL. It
 * defines the groups that the function then calls. */
const Function *fused_form(Package *package, const Op *op, const Function *function);

/* ---- native.c ---- */

/* Adds the fusion to the C, and returns its `Fusion`; or NULL if it would need the runtime.
 * `computes` are positions of results or of arguments. */
const char *add_fusion(Package *package, const Op *op, const Fusion *fusion, Mask computes);
/* The same for the fusion of a group instruction, with its table. */
const char *add_group_fusion(Package *package, const Instruction *instruction);
/* Likewise its `Kernel`, or NULL. */
const char *add_kernel(Package *package, Op *op);
/* Without the fingerprint. */
const char *print_tables(Package *package);

/* ---- tests.c ---- */

const char *print_tests(Package *package);

/* Whether the op's formulas hold for complex numbers. */
bool takes_complex(const Op *op);

#endif
