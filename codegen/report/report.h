/* What the tool prints. */
#ifndef DERIVC_REPORT_REPORT_H
#define DERIVC_REPORT_REPORT_H

#include "model/spec.h"

/* The diagnostics must be settled. */
void print_text_diagnostics(Buffer *out, const Diagnostics *diagnostics, bool has_colour);
void print_github_annotations(Buffer *out, const Diagnostics *diagnostics);
void print_json_diagnostics(Buffer *out, const Diagnostics *diagnostics);
void print_sarif(Buffer *out, const Diagnostics *diagnostics);

/* The two must differ. */
void print_diff(Buffer *out, const Source *old, const Source *new);

/* Drops the diagnostics that an earlier JSON report lists. NULL, or why the file is no such report.
 */
const char *apply_baseline(Diagnostics *diagnostics, const Source *source);

void print_rule(Buffer *out, Rule rule);
void print_rule_list(Buffer *out);
void print_rules_page(Buffer *out);

void dump_json(Buffer *out, Spec *spec);
void dump_reference(Buffer *out, Spec *spec);
void dump_ir(Buffer *out, Spec *spec);
/* NULL, or why there is nothing to explain. */
const char *explain_op(Buffer *out, Spec *spec, const char *name);

#endif
