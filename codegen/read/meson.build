codegen_sources += files(
  'item_lines.c',
  'plain_items.c',
  'yaml.c',
  'yaml_errors.c',
)
