codegen_sources += files(
  'allow.c',
  'diagnostics.c',
  'fixes.c',
  'rules.c',
)
