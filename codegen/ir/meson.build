codegen_sources += files(
  'build.c',
  'dead_code.c',
  'fold.c',
  'ir.c',
  'part.c',
  'print.c',
  'rewrite.c',
  'verify.c',
)
