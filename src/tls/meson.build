openssl_dep = dependency(
  'openssl',
  include_type: 'system',
  required: get_option('tls'),
  version: '>=3',
)
has_tls = openssl_dep.found()
if not has_tls
  subdir_done()
endif

install_headers('../../include/eddy/tls.h', subdir: 'eddy')

libeddy_tls = library(
  'eddy-tls',
  files(
    'certificates.c',
    'connection.c',
    'context.c',
    'failure.c',
    'names.c',
    'pem.c',
    'policy.c',
    'sessions.c',
    'streams.c',
    'tickets.c',
    'trust.c',
    'turns.c',
    'wire.c',
  ),
  c_args: library_args,
  dependencies: [eddy_dep, openssl_dep],
  gnu_symbol_visibility: 'hidden',
  include_directories: private_include,
  install: true,
  install_rpath: own_folder,
  link_args: [library_link_args, versions['eddy-tls']],
  link_depends: 'libeddy-tls.map',
  version: meson.project_version(),
)

eddy_tls_dep = declare_dependency(dependencies: eddy_dep, link_with: libeddy_tls)
meson.override_dependency('eddy-tls', eddy_tls_dep)
pkgconfig.generate(libeddy_tls, description: 'TLS for eddy\'s streams', requires: libeddy)
