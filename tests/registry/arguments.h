/* Arguments that are likely to be wrong, drawn with the scope's generator. */
#ifndef DERIVC_TESTS_REGISTRY_ARGUMENTS_H
#define DERIVC_TESTS_REGISTRY_ARGUMENTS_H

#include <derivc/generated.h>

int64_t choose(dv_scope *scope, int64_t count);

/* The tensors in a value, which may be NULL or DV_NONE; none if it is no proper list. */
dv_tensors tensors_in(const dv_parameter *parameter, const dv_value *value);

dv_value arbitrary_value(dv_scope *scope, const dv_parameter *parameter);
/* One that differs in one respect, and so often gets past the first checks. */
dv_value altered_value(dv_scope *scope, const dv_parameter *parameter, dv_value value);

void print_call(const dv_schema *schema, const dv_value *arguments);

#endif
