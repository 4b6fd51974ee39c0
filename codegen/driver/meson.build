codegen_sources += files(
  'allowed.c',
  'base.c',
  'describe.c',
  'import.c',
  'package.c',
  'pipeline.c',
  'python.c',
  'select.c',
  'session.c',
  'verify.c',
)
