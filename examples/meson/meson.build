project('audio', 'c', meson_version: '>=1.0.0', default_options: ['buildtype=release'])

# Installed, or else the subproject of that name.
derivc_dep = dependency('derivc', fallback: 'derivc')
derivc = find_program(derivc_dep.get_variable('derivc', default_value: 'derivc'))

ops = custom_target(
  input: ['derivatives.yaml', 'native_functions.yaml'],
  output: ['audio_ops.c', 'audio_ops.h', 'audio_test.c'],
  depfile: 'audio_ops.d',
  command: [derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@', '--extend', '--name', 'audio'],
)
audio = static_library(
  'audio',
  ops[0],
  c_args: derivc_dep.get_variable('generated_cflags').split(),
  dependencies: derivc_dep,
)
audio_dep = declare_dependency(sources: ops[1], link_with: audio, dependencies: derivc_dep)

executable('clip', 'main.c', dependencies: audio_dep)
test('gradients', executable('audio_test', ops[2], dependencies: audio_dep))
