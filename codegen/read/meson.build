codegen_sources += files(
  'yaml.c',
  'yaml_errors.c',
)
