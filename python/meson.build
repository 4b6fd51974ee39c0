subdir('derivc')
