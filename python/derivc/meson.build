interpreter = import('python').find_installation()
package_dir = interpreter.get_install_dir(pure: true, subdir: 'derivc')

# Under /usr/local and ~/.local, Meson 1.0 picks a folder that Debian's Python does not search.
list_searched = 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))'
foreach folder : run_command(interpreter, '-c', list_searched, check: true).stdout().split('\n')
  if folder.startswith(get_option('prefix') / 'lib/') and get_option('python.purelibdir') == ''
    package_dir = folder / 'derivc'
    break
  endif
endforeach

# The package is copied into the build folder too.
foreach name : [
  '__init__.py',
  '_autograd.py',
  '_callbacks.py',
  '_checkpoint.py',
  '_compile.py',
  '_dlpack.py',
  '_elf.py',
  '_indexing.py',
  '_jacobians.py',
  '_native.py',
  '_ops.py',
  '_projects.py',
  '_random.py',
  '_safetensors.py',
  '_scope.py',
  '_tensor.py',
  '_values.py',
  'py.typed',
]
  fs.copyfile(name)
  install_data(name, install_dir: package_dir)
endforeach

# Either copy finds the shared library by the relative path in this file.
library_name = 'libderivc.so.' + soversion
configure_file(input: 'library_path.txt.in', output: 'library_path.txt', configuration: {'path': '../../runtime' / library_name})
installed_library = get_option('prefix') / get_option('libdir') / library_name
path = run_command(relative_path, installed_library, get_option('prefix') / package_dir, check: true)
install_data(
  configure_file(input: 'library_path.txt.in', output: 'installed_library_path.txt', configuration: {'path': path.stdout().strip()}),
  install_dir: package_dir,
  rename: 'library_path.txt',
)

# And in this one what `compile` needs: the tool, the flags of generated C, and the headers' folders.
# Without contraction a fusion rounds as its ops do.
toolchain = {'flags': ' '.join(portable_loop_args + ['-ffp-contract=off'])}
configure_file(
  input: 'toolchain.txt.in',
  output: 'toolchain.txt',
  configuration: toolchain + {
    'tool': '../../codegen/derivc',
    'includes': '\n'.join(['../../generated', meson.project_source_root() / 'runtime/include']),
  },
)
foreach key, target : {'tool': get_option('bindir') / 'derivc', 'includes': get_option('includedir')}
  path = run_command(relative_path, get_option('prefix') / target, get_option('prefix') / package_dir, check: true)
  toolchain += {key: path.stdout().strip()}
endforeach
install_data(
  configure_file(input: 'toolchain.txt.in', output: 'installed_toolchain.txt', configuration: toolchain),
  install_dir: package_dir,
  rename: 'toolchain.txt',
)
