codegen_sources += files(
  'activity.c',
  'effects.c',
  'jumps.c',
  'linearity.c',
  'order.c',
  'reads.c',
  'reduced.c',
  'surrogate.c',
)
