http_sources += files('forward.c', 'headers.c', 'tunnel.c')
install_headers('../../../include/eddy/http_gateway.h', subdir: 'eddy')
