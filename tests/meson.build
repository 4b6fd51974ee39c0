# Tests run side by side, where OpenMP's idle threads would spin on the cores that others need.
add_test_setup('default', env: {'OMP_WAIT_POLICY': 'passive'}, is_default: true)

subdir('codegen')
subdir('fuzz')
if not get_option('runtime')
  subdir_done()
endif

check_dep = dependency('check', required: false, disabler: true)
if is_disabler(check_dep)
  warning('Check is missing, so the tests in C are left out.')
endif

python = disabler()
foreach name : ['python3', '/usr/bin/python3']
  candidate = find_program(name, required: false)
  if candidate.found() and run_command(candidate, '-c', 'import numpy', check: false).returncode() == 0
    python = candidate
    break
  endif
endforeach
if is_disabler(python)
  warning('No python3 has NumPy, so the tests of the Python module and the examples are left out.')
endif

python_tests = []
subdir('runtime')
subdir('gradients')
subdir('registry')
subdir('python')
subdir('programs')
subdir('standalone')
subdir('examples')
subdir('ci')

python_environment = environment({
  'DERIVC_BUILD': meson.project_build_root(),
  'DERIVC': derivc.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
})
python_environment.set('PYTHONPATH', meson.project_build_root() / 'python', meson.current_source_dir() / 'support')
if get_option('b_sanitize') == 'none' and get_option('optimization') in ['2', 's']
  python_environment.set('DERIVC_IS_OPTIMISED', '1')
endif
if get_option('b_sanitize').contains('address')
  # The sanitizer's runtime must load first, and CPython does not free everything at exit.
  sanitizer = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true)
  python_environment.set('LD_PRELOAD', sanitizer.stdout().strip())
  python_environment.set('LDFLAGS', '-fsanitize=' + get_option('b_sanitize'))
  python_environment.set('ASAN_OPTIONS', 'detect_leaks=0')
  # It would only slow the compilers that the tests start.
  foreach name : ['CC', 'DERIVC_CC']
    python_environment.set(name, ' '.join(['env', '-u', 'LD_PRELOAD'] + cc.cmd_array()))
  endforeach
endif

# CI has no time to repeat these under the sanitizers.
run_once = ['compile', 'examples', 'extension', 'fusion', 'kernel_calls', 'language', 'linalg', 'meaning_alone', 'new_op', 'references']

foreach file : python_tests
  name = fs.stem(file).substring(5)
  test(
    name,
    python,
    args: ['-m', 'unittest', fs.stem(file)],
    workdir: meson.project_source_root() / fs.parent(file),
    env: python_environment,
    depends: [libderivc_shared, examples, manual_examples, small_trainer],
    suite: name in run_once ? ['python', 'once'] : ['python'],
    # These compile, and so are the longest.
    priority: name in ['fusion', 'language', 'meaning_alone', 'new_op', 'rows', 'target'] ? 1 : 0,
    timeout: 300,
  )
endforeach
