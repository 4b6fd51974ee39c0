python_tests += files('test_arrows.py')
