codegen_sources += files(
  'diff.c',
  'dump.c',
  'explain.c',
  'json.c',
  'reference.c',
  'rules.c',
  'structured.c',
  'text.c',
)
