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

manual_examples = []
foreach page : ['README', 'docs/c-api', 'docs/custom-functions', 'docs/exchange', 'docs/vmap']
  name = fs.name(page) + '_example'
  manual_examples += executable(
    name,
    custom_target(
      input: ['extract_example.py', meson.project_source_root() / page + '.md'],
      output: name + '.c',
      command: [python, '@INPUT@', '@OUTPUT@'],
    ),
    dependencies: derivc_dep,
  )
endforeach

small_trainer = executable('small_trainer', 'small_trainer.c', dependencies: derivc_dep)

python_environment = environment({
  'DERIVC_BUILD': meson.project_build_root(),
  'PYTHONDONTWRITEBYTECODE': '1',
  'PYTHONPATH': meson.project_build_root() / 'python',
})
if get_option('b_sanitize') == 'none' and get_option('optimization') in ['2', 's']
  python_environment.set('DERIVC_IS_OPTIMISED', '1')
endif
if get_option('b_sanitize').contains('address')
  # The sanitizer's runtime must load first, and CPython does not free everything at exit.
  sanitizer = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true)
  python_environment.set('LD_PRELOAD', sanitizer.stdout().strip())
  python_environment.set('LDFLAGS', '-fsanitize=' + get_option('b_sanitize'))
  python_environment.set('ASAN_OPTIONS', 'detect_leaks=0')
endif

foreach name : [
  'awkward_inputs',
  'complex',
  'examples',
  'exchange',
  'extension',
  'fourier',
  'fusion',
  'kernel_calls',
  'language',
  'linalg',
  'long_lines',
  'module',
  'new_op',
  'sparse',
  'values',
]
  test(
    name,
    python,
    args: ['-m', 'unittest', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: python_environment,
    depends: [libderivc_shared, examples, manual_examples, small_trainer],
    suite: name in ['kernel_calls', 'new_op'] ? ['python', 'once'] : ['python'],
    # These compile, and so are the longest.
    priority: name in ['fusion', 'language', 'new_op'] ? 1 : 0,
    timeout: 300,
  )
endforeach
