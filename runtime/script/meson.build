script_sources = files('lists.c', 'numbers.c')
