codegen_sources = files(
  'analyse/linearity.c',
  'analyse/lint.c',
  'analyse/order.c',
  'analyse/properties.c',
  'analyse/reads.c',
  'analyse/saving.c',
  'cli/base.c',
  'cli/compile.c',
  'cli/import.c',
  'cli/options.c',
  'cli/output.c',
  'cli/run.c',
  'cli/select.c',
  'derive/closure.c',
  'derive/derive.c',
  'derive/expression.c',
  'diagnostics/diagnostics.c',
  'diagnostics/rules.c',
  'emit/c_types.c',
  'emit/check.c',
  'emit/derivative.c',
  'emit/files.c',
  'emit/function.c',
  'emit/group.c',
  'emit/headers.c',
  'emit/loop.c',
  'emit/op.c',
  'emit/primitive.c',
  'emit/tables.c',
  'emit/writer.c',
  'ir/build.c',
  'ir/ir.c',
  'ir/print.c',
  'lower/call.c',
  'lower/conversion.c',
  'lower/environment.c',
  'lower/expression.c',
  'lower/formula.c',
  'lower/function.c',
  'lower/generic.c',
  'lower/list.c',
  'lower/loop.c',
  'lower/lowering.c',
  'lower/op.c',
  'lower/operator.c',
  'lower/overload.c',
  'lower/statement.c',
  'lower/test.c',
  'lower/vocabulary.c',
  'model/entries.c',
  'model/formulas.c',
  'model/implementation.c',
  'model/items.c',
  'model/naming.c',
  'model/ops.c',
  'model/scripts.c',
  'model/spec.c',
  'model/versions.c',
  'optimise/checkpoint.c',
  'optimise/combine.c',
  'optimise/dead_code.c',
  'optimise/fold.c',
  'optimise/fuse.c',
  'optimise/group.c',
  'optimise/guard.c',
  'optimise/part.c',
  'optimise/plan.c',
  'optimise/region.c',
  'optimise/reverse.c',
  'optimise/rewrite.c',
  'optimise/runs.c',
  'optimise/schedule.c',
  'parse/common.c',
  'parse/formula.c',
  'parse/header.c',
  'parse/lexer.c',
  'parse/schema.c',
  'parse/script.c',
  'parse/script_expression.c',
  'parse/syntax.c',
  'parse/type.c',
  'read/yaml.c',
  'read/yaml_errors.c',
  'report/dump.c',
  'report/explain.c',
  'report/json.c',
  'report/reference.c',
  'report/rules.c',
  'report/structured.c',
  'report/suppress.c',
  'report/text.c',
  'support/arena.c',
  'support/cut.c',
  'support/source.c',
  'support/strings.c',
  'support/suggest.c',
  'support/table.c',
)

runtime_names = custom_target(
  input: runtime_headers,
  output: 'runtime_names.h',
  command: [find_program('runtime_names.sh'), '@INPUT@'],
  capture: true,
)

codegen_dependencies = [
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
codegen_c_args = [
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
