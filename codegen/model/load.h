/* From files to the spec. Load the schemas first, then scripts and headers, then entries. */
#ifndef DERIVC_MODEL_LOAD_H
#define DERIVC_MODEL_LOAD_H

#include "model/spec.h"

void load_schemas(Spec *spec, Source *source);
void load_header(Spec *spec, Source *source);
void load_script(Spec *spec, Source *source);
/* For a spec that is compiled: reads the kernels. Those of a foreign spec are not ours to judge. */
void read_kernels(Spec *spec);
/* For a foreign spec: declares the functional ops that PyTorch makes from `autogen:` keys. */
void declare_generated_ops(Spec *spec);
/* Once all are loaded, makes each script function an op's body, an op's gradient or a helper. */
void bind_scripts(Spec *spec);
/* Whether the function has the op's parameters in order. It may leave out placements. */
bool has_parameters_of(const Signature *function, const Op *op, bool untyped_fits);
/* After that, binds in-place ops to their functional forms, and reads the keys that name ops. */
void bind_ops(Spec *spec);

typedef struct {
    int count;
    Strings undeclared;
} EntryCensus;

/* The formulas of the result are not yet parsed. With `import`, the entries are someone else's, and
 * those for ops that are not declared are listed there, not reported. */
Derivatives load_entries(Spec *spec, Source *source, EntryCensus *import);
/* Names the nodes as PyTorch does, and hands the entries of views on to their `_copy` ops. */
void name_derivatives(Spec *spec);

/* ---- Shared by the loaders ---- */

typedef VECTOR(const Yaml *) YamlItems;

/* The mappings in a file that is a list of them, or that has such lists under its top-level keys.
 * `key` is the one that each should have. */
YamlItems read_items(Spec *spec, Source *source, const char *key, bool *has_sections);
/* The schema under the item's `key`; NULL after reporting why there is none. */
const Signature *read_schema(Spec *spec, const Yaml *item, const char *key);
/* Whether the value is text; if not, reports that `what` should be. */
bool expect_text(Spec *spec, const Yaml *yaml, const char *what);
/* The pieces of a text between its commas, without the white space around them. */
typedef VECTOR(Span) Spans;
Spans split_commas(Arena *arena, const Text *text);

/* The index of the value's text among the words; -1, after an error, if it is none of them. */
int read_word(Spec *spec, const Yaml *yaml, const char *key, const char *const *words, int count);
/* The items of a list, or the value alone. */
YamlItems one_or_many(Arena *arena, const Yaml *yaml);
/* The tensor parameter that the value names, as a mask; 0 after an error. */
Mask read_tensor_name(Spec *spec, const Op *op, const Yaml *yaml);
/* A boolean for all tensors, or the names of some. */
Mask read_tensor_set(Spec *spec, const Op *op, const Yaml *yaml);
/* Reads the keys that our format adds to PyTorch's. In a file that is not known to be meant for us,
 * one that makes no sense as ours is taken for another framework's. */
void read_own_keys(Spec *spec, Op *op, bool is_meant_for_us);
void read_facts(Spec *spec, Op *op);
bool names_other_ops(const Yaml *item);
void read_batching(Spec *spec, Op *op);
/* Reads the formulas among the keys of `mapping`; `reserved` lists the keys that are none. */
void read_formulas(Spec *spec, Derivative *derivative, const Yaml *mapping, const char *reserved);

typedef struct {
    int64_t first;
    int64_t last;
} VersionRange;

typedef VECTOR(VersionRange) Versions;

/* What an entry's `version` covers; everything if `yaml` is NULL. */
Versions read_versions(Spec *spec, const Yaml *yaml);
bool versions_overlap(Versions left, Versions right);

#endif
