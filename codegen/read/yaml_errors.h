/* libyaml's errors, in the terms of someone who writes formulas. */
#ifndef DERIVC_READ_YAML_ERRORS_H
#define DERIVC_READ_YAML_ERRORS_H

#include <yaml.h>

#include "diagnostics/diagnostics.h"

/* `first_line` is the line of the file at which the parser started, counted from 0. */
static inline Text text_at_mark(Source *source, yaml_mark_t mark, int first_line) {
    return (Text){source, "", 0, first_line + (int)mark.line, (int)mark.column, TEXT_PLAIN};
}

void report_yaml_error(Diagnostics *diagnostics, Source *source, const yaml_parser_t *parser,
                       int first_line);

#endif
