tool_python = find_program('python3')

foreach name : ['cases', 'commands', 'damage', 'generation', 'limits', 'positions', 'reports', 'rules']
  test(
    name,
    tool_python,
    args: ['-B', '-m', 'unittest', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: {'DERIVC': derivc.full_path()},
    depends: derivc,
    suite: 'codegen',
    timeout: 300,
  )
endforeach
