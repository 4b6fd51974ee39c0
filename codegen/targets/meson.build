subdir('runtime')
subdir('torch')
