python_tests += files('test_fuzzer.py')
