codegen_sources += files(
  'options.c',
  'output.c',
  'run.c',
)
