codegen_sources += files(
  'common.c',
  'formula.c',
  'header.c',
  'lexer.c',
  'mentions.c',
  'module.c',
  'schema.c',
  'script.c',
  'script_expression.c',
  'syntax.c',
  'type.c',
)
