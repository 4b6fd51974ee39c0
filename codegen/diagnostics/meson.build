codegen_sources += files(
  'diagnostics.c',
  'rules.c',
)
