codegen_sources += files(
  'call.c',
  'forward.c',
  'function.c',
  'groups.c',
  'limits.c',
  'native.c',
  'node.c',
  'package.c',
  'primitive.c',
  'schema.c',
  'tests.c',
  'text.c',
  'trials.c',
)

# Each package compiles these itself. Here they get the project's warnings, and its linters.
if get_option('runtime') and not meson.is_subproject()
  package_sources = meson.project_source_root() / 'python/derivc_torch/csrc'
  static_library(
    'package',
    package_sources / 'driver.c',
    package_sources / 'groups.c',
    package_sources / 'kernels.c',
    include_directories: include_directories('../../../runtime/include'),
  )
endif

# The tool finds these beside the base spec, as they lie in the sources.
if not is_cross
  install_subdir(
    meson.project_source_root() / 'python/derivc_torch',
    install_dir: spec_dir / 'python',
    exclude_directories: ['__pycache__', 'verify/__pycache__'],
  )
  install_subdir(meson.project_source_root() / 'runtime/include/derivc', install_dir: spec_dir / 'runtime/include')
endif
