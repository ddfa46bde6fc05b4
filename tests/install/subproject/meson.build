project('examples', 'c')

eddy = dependency('eddy')
tls = dependency('eddy-tls')
http = dependency('eddy-http')

executable('phases', 'phases.c', dependencies: eddy)
executable('tls_echo', 'tls_echo.c', dependencies: tls)
executable('http_counter', 'http_counter.c', dependencies: http)
executable('https_hello', 'https_hello.c', dependencies: [http, tls])
