codegen_sources += files(
  'base.c',
  'import.c',
  'pipeline.c',
  'select.c',
  'session.c',
)
