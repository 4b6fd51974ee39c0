manual_examples = []
foreach page : ['README', 'docs/c-api', 'docs/checkpointing', 'docs/custom-functions', 'docs/exchange', 'docs/training', 'docs/vmap']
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

python_tests += files('test_examples.py')
