codegen_sources += files(
  'algebra.c',
  'array.c',
  'code.c',
  'expression.c',
  'helpers.c',
  'integers.c',
  'kernel.c',
  'linear.c',
  'lower.c',
  'order.c',
  'plan.c',
  'print.c',
  'recurrence.c',
  'scalar.c',
  'schedule.c',
  'storage.c',
  'weight.c',
)

codegen_sources += custom_target(
  input: 'helpers.h',
  output: 'helpers_text.h',
  command: [embed_text, '@INPUT@'],
  capture: true,
)
