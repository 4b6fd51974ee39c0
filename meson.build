project(
  'derivc',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
common_c_args = ['-D_POSIX_C_SOURCE=200809L', '-Wshadow', '-Wstrict-prototypes']
add_project_arguments(common_c_args, language: 'c')
add_project_arguments(common_c_args, language: 'c', native: true)

subdir('runtime/include')
subdir('codegen')
if get_option('runtime')
  subdir('formulas')
  subdir('generated')
  subdir('runtime')
  subdir('python')
  subdir('examples')
  subdir('bench')
endif
subdir('tests')
