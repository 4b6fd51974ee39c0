codegen_sources = []
embed_text = find_program('support/embed.sh')
subdir('support')
subdir('diagnostics')
subdir('read')
subdir('parse')
subdir('ir')
subdir('model')
subdir('lower')
subdir('analyse')
subdir('lint')
subdir('evaluate')
subdir('differentiate')
subdir('optimise')
subdir('nest')
subdir('trace')
subdir('targets')
subdir('report')
subdir('driver')
subdir('cli')
subdir('lsp')

runtime_names = custom_target(
  input: runtime_headers,
  output: 'runtime_names.h',
  command: [find_program('targets/runtime/runtime_names.sh'), '@INPUT@'],
  capture: true,
)

codegen_dependencies = [
  meson.get_compiler('c', native: is_cross).find_library('m', required: false),
  dependency('yaml-0.1', native: is_cross),
  dependency('libpcre2-8', native: is_cross),
  dependency('jansson', version: '>=2.11', native: is_cross),
]
spec_from_tool = run_command(
  relative_path,
  get_option('prefix') / spec_dir,
  get_option('prefix') / get_option('bindir'),
  check: true,
)
op_file_count = 32
codegen_c_args = [
  '-DDERIVC_OP_FILES=@0@'.format(op_file_count),
  '-DDERIVC_VERSION="@0@"'.format(meson.project_version()),
  '-DDERIVC_VERSION_NUMBERS="@0@"'.format(meson.project_version().replace('.', ', ')),
  '-DDERIVC_SPEC_FROM_TOOL="@0@"'.format(spec_from_tool.stdout().strip()),
]
codegen_include = include_directories('.')

codegen_library = static_library(
  'codegen',
  codegen_sources,
  runtime_names,
  c_args: codegen_c_args,
  dependencies: codegen_dependencies,
  native: is_cross,
)

codegen_dep = declare_dependency(
  dependencies: codegen_dependencies,
  include_directories: codegen_include,
  link_with: codegen_library,
)

derivc = executable(
  'derivc',
  'main.c',
  dependencies: codegen_dep,
  install: not is_cross,
  native: is_cross,
)
meson.override_find_program('derivc', derivc)

custom_target(
  output: 'derivc.1',
  command: [derivc, 'help', '--man'],
  capture: true,
  install: not is_cross,
  install_dir: get_option('mandir') / 'man1',
  install_tag: 'man',
)

# In the build folder, the base spec of --extend is that of the sources.
source_spec = []
foreach name : spec_names
  source_spec += meson.project_source_root() / name
endforeach
configure_file(
  input: 'spec_files.txt.in',
  output: 'spec_files.txt',
  configuration: {'files': '\n'.join(source_spec)},
)
