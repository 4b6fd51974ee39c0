jansson = dependency('jansson', version: '>=2.11', required: get_option('safetensors'))

runtime_sources += files(
  'buffer.c',
  'dlpack.c',
  'files.c',
  jansson.found() ? 'header.c' : 'no_header.c',
  'load.c',
  'save.c',
  'stored_types.c',
)
