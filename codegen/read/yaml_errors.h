/* libyaml's errors, in the terms of someone who writes formulas. */
#ifndef DERIVC_READ_YAML_ERRORS_H
#define DERIVC_READ_YAML_ERRORS_H

#include <yaml.h>

#include "diagnostics/diagnostics.h"

/* `first_line` is the line of the file at which the parser started, counted from 0. */
static inline Text text_at_mark(Source *source, yaml_mark_t mark, int first_line) {
    return (Text){source, "", 0, first_line + (int)mark.line, (int)mark.column, TEXT_PLAIN};
}

/* Reports the quote or the bracket at `opening` if, on the way to `end`, it has taken in another
 * item, or a key and then an error. `is_error` says that libyaml gave up at `end`. Returns whether
 * it reported. */
bool report_unclosed_in_yaml(Diagnostics *diagnostics, Source *source, yaml_mark_t opening,
                             yaml_mark_t end, int first_line, bool is_error);
void report_yaml_error(Diagnostics *diagnostics, Source *source, const yaml_parser_t *parser,
                       int first_line);

#endif
