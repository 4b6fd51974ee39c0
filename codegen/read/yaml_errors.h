/* libyaml's errors, in the terms of someone who writes formulas. */
#ifndef DERIVC_READ_YAML_ERRORS_H
#define DERIVC_READ_YAML_ERRORS_H

#include <yaml.h>

#include "diagnostics/diagnostics.h"

static inline Text text_at_mark(Source *source, yaml_mark_t mark) {
    return (Text){source, "", 0, (int)mark.line, (int)mark.column, TEXT_PLAIN};
}

void report_yaml_error(Diagnostics *diagnostics, Source *source, const yaml_parser_t *parser);

#endif
