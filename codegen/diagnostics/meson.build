codegen_sources += files(
  'allow.c',
  'diagnostics.c',
  'rules.c',
)
