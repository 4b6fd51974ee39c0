kernel_sources += files('coo.c', 'forms.c', 'matching.c', 'products.c')
