http_sources += files('call.c', 'client.c', 'pool.c', 'request.c', 'response.c', 'url.c')
http_sources += files(has_tls ? 'secure.c' : 'secure_missing.c')
