codegen_sources += files(
  'base.c',
  'import.c',
  'pipeline.c',
  'python.c',
  'select.c',
  'session.c',
  'verify.c',
)
