eddy_sources += files('errors.c', 'memory.c', 'sized.c', 'thread.c')
