codegen_sources += files(
  'call.c',
  'forward.c',
  'function.c',
  'primitive.c',
  'text.c',
  'trials.c',
)

# The tool finds this beside the base spec, as it lies in the sources.
if not is_cross
  install_subdir(
    meson.project_source_root() / 'python/derivc_torch',
    install_dir: spec_dir / 'python',
    exclude_directories: ['__pycache__', 'verify/__pycache__'],
  )
endif
