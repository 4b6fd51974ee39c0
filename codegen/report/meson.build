codegen_sources += files(
  'dump.c',
  'explain.c',
  'json.c',
  'reference.c',
  'rules.c',
  'structured.c',
  'text.c',
)
