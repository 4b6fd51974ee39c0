codegen_sources += files(
  'closure.c',
  'combine.c',
  'expression.c',
  'guard.c',
  'lift.c',
  'missing.c',
  'program.c',
  'transpose.c',
  'vjp.c',
)
