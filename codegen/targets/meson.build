subdir('runtime')
subdir('torch')
subdir('standalone')
