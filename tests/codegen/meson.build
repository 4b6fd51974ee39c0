tool_python = find_program('python3')

tool_environment = {'DERIVC': derivc.full_path(), 'DERIVC_CC': ' '.join(cc.cmd_array())}
# With Meson's value, glibc would fill a whole chunk of the arena for each run and each message.
tool_environment += {'MALLOC_PERTURB_': '0'}
tool_depends = [derivc]
# It replaces malloc, as the sanitizers do.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  faults = shared_module('faults', 'faults.c')
  tool_environment += {'DERIVC_FAULTS': faults.full_path()}
  tool_depends += faults
endif

foreach name : ['cases', 'commands', 'damage', 'escaping', 'faults', 'fixes', 'generation', 'init', 'limits', 'mathematics', 'neovim', 'positions', 'projects', 'reports', 'rules', 'server', 'torch']
  test(
    name,
    tool_python,
    args: ['-B', '-m', 'unittest', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: tool_environment,
    depends: tool_depends,
    suite: 'codegen',
    timeout: 300,
  )
endforeach

test('verifier', executable('test_verifier', 'verifier.c', dependencies: codegen_dep), suite: 'codegen')
