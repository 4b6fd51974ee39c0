python_tests += files('test_meaning_alone.py', 'test_target.py')
