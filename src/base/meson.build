eddy_sources += files('errors.c', 'listeners.c', 'memory.c', 'sized.c', 'thread.c')
config.set10('EDDY_HAVE_MALLOC_TRIM', cc.has_header_symbol('malloc.h', 'malloc_trim'))
