/* What derivc accepts. docs/limits.md states these; each has a test in tests/codegen. */
#ifndef DERIVC_SUPPORT_LIMITS_H
#define DERIVC_SUPPORT_LIMITS_H

enum {
    MAX_FILE_BYTES = 64 * 1024 * 1024,
    MAX_NESTING = 256,
    /* Calls nest functions whose own nesting is each within the limit; this bounds the C stack. */
    MAX_DEPTH = 8 * MAX_NESTING,
    /* These five are the runtime's, and generated code asserts that they agree. The operands are
     * the tensors of one fusion over elements, with its outputs; the uses are those of a
     * dv_region_info; the steps are those of a fusion over complex elements. */
    MAX_OPERANDS = 16,
    MAX_COMPILED_PARAMETERS = 32,
    MAX_COMPILED_RETURNS = 16,
    MAX_USES = 32,
    MAX_STEPS = 96,
    /* What the aliases of one file may add to it: text, and 16 bytes for each value. */
    MAX_ALIAS_BYTES = 4 * 1024 * 1024,
    /* Parameters, or returns, of one schema or function; a Mask has a bit for each. */
    MAX_PARAMETERS = 64,
    /* Of one script function; each is found by a search through the others. */
    MAX_VARIABLES = 4096,
    /* Copies of script functions, one for each set of types with which one is called. */
    MAX_INSTANCES = 4096,
    /* Values that inlining script functions may add to one formula. */
    MAX_INLINED_VALUES = 100 * 1000,
    /* Instructions of the IR that are run at build time for one stand-alone function. */
    MAX_TRACED_INSTRUCTIONS = 200 * 1000 * 1000,
};

#endif
