http_sources += files('conditions.c', 'find.c', 'serve.c', 'types.c', 'way.c')
install_headers('../../../include/eddy/http_files.h', subdir: 'eddy')
