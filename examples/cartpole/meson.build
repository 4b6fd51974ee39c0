# meson setup build && meson test -C build, which also draws build/swing_up.svg.
project('cartpole', 'c', meson_version: '>=1.0.0', default_options: ['buildtype=release', 'c_std=c99'])

derivc = find_program('derivc', native: true)
libm = meson.get_compiler('c').find_library('m')

ops = custom_target(
  input: ['native_functions.yaml', 'cartpole.dv'],
  output: ['cartpole.c', 'cartpole.h', 'cartpole_test.c'],
  depfile: 'cartpole.d',
  command: [derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@', '--extend', '--name', 'cartpole', '--target', 'standalone'],
)
cartpole = static_library('cartpole', ops[0], c_args: '-fno-math-errno')
cartpole_dep = declare_dependency(sources: ops[1], link_with: cartpole, dependencies: libm)

test('derivatives', executable('cartpole_test', ops[2], dependencies: cartpole_dep))
test(
  'swing_up',
  executable('swing_up', 'swing_up.c', 'plot.c', dependencies: cartpole_dep),
  args: meson.current_build_dir() / 'swing_up.svg',
)
