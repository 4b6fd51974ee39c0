# What lets other projects find derivc: the base spec, pkg-config files and a CMake package.
pkgconfig = import('pkgconfig')

install_data(spec_files[0], spec_files[1], install_dir: spec_dir)
installed_spec_names = [spec_names[0], spec_names[1]]
foreach name : script_names
  # They share one folder, and each family has a script of this name.
  installed = fs.name(name) == 'reference.dv' ? fs.name(fs.parent(name)) + '_reference.dv' : fs.name(name)
  install_data(meson.project_source_root() / name, rename: installed, install_dir: spec_dir / 'formulas')
  installed_spec_names += 'formulas' / installed
endforeach
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/derivc')
configure_file(
  input: '../codegen/spec_files.txt.in',
  output: 'spec_files.txt',
  configuration: {'files': '\n'.join(installed_spec_names)},
  install_dir: spec_dir,
)

tool_variables = {'installed': [], 'uninstalled': []}
if not is_cross
  tool_variables = {
    'installed': ['derivc=' + '${prefix}' / get_option('bindir') / 'derivc'],
    'uninstalled': ['derivc=' + derivc.full_path()],
  }
  pkgconfig.generate(
    name: 'derivc-tool',
    description: 'The compiler and linter of derivatives',
    dataonly: true,
    install_dir: get_option('libdir') / 'pkgconfig',
    variables: tool_variables['installed'] + ['specdir=' + '${prefix}' / spec_dir],
    uninstalled_variables: tool_variables['uninstalled'] + ['specdir=' + meson.project_source_root()],
  )
endif

# The tool's package is the same for every architecture, so it lies where a cross build looks too.
cmake_dir = get_option('libdir') / 'cmake/derivc'
cmake_tool_dir = get_option('datadir') / 'cmake/derivc-tool'
cmake_values = {
  'version': meson.project_version(),
  'soversion': soversion,
  'generated_flags': ';'.join(portable_loop_args),
}
foreach name, ends : {
  'bindir': [get_option('bindir'), cmake_tool_dir],
  'specdir': [spec_dir, cmake_tool_dir],
  'includedir': [get_option('includedir'), cmake_dir],
  'tooldir': [cmake_tool_dir, cmake_dir],
}
  path = run_command(relative_path, get_option('prefix') / ends[0], get_option('prefix') / ends[1], check: true)
  cmake_values += {name: path.stdout().strip()}
endforeach
foreach name, input : {'Config': 'derivc-toolConfig', 'ConfigVersion': 'derivcConfigVersion'}
  configure_file(
    input: input + '.cmake.in',
    output: 'derivc-tool' + name + '.cmake',
    configuration: cmake_values,
    install_dir: cmake_tool_dir,
  )
endforeach

if not get_option('runtime')
  subdir_done()
endif

install_headers(top_headers, subdir: 'derivc')
install_headers(generated_code_headers, subdir: 'derivc/generated')

flags_variable = ['generated_cflags=' + ' '.join(portable_loop_args)]
pkgconfig.generate(
  name: 'derivc',
  description: 'Tensors with reverse-mode and forward-mode derivatives',
  libraries: [libderivc_shared, '-lm'],
  libraries_private: static_link_args + static_libraries,
  unescaped_variables: tool_variables['installed'] + flags_variable,
  unescaped_uninstalled_variables: tool_variables['uninstalled'] + flags_variable,
)

cmake_values += {'static_flags': ';'.join(static_link_args + static_libraries)}
foreach name : ['derivcConfig.cmake', 'derivcConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach
