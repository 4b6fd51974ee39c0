script_sources = files('gradients.c', 'lists.c', 'numbers.c')
