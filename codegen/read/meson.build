codegen_sources += files(
  'item_lines.c',
  'yaml.c',
  'yaml_errors.c',
)
