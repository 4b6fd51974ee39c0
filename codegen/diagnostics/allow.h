/* `# derivc: allow RULE` comments. */
#ifndef DERIVC_DIAGNOSTICS_ALLOW_H
#define DERIVC_DIAGNOSTICS_ALLOW_H

#include "diagnostics/diagnostics.h"
#include "support/map.h"

/* Whether the file has any. */
bool has_allowances(const Source *source);
/* The rule's name in such a comment, among the bytes of the file; or NULL. It may stand on the
 * span's line, on the first line of its subject, or just above either. */
const char *find_allowance(Arena *arena, Rule rule, Span span, Span subject);
/* Reports the comments that name no rule, and those for a rule that `is_checked` whose name is not
 * among the keys of `used`. */
void check_allowances(Diagnostics *diagnostics, Source *source, const Map *used,
                      const bool *is_checked);

#endif
