# For find_package(eddy CONFIG).
package = {
  'VERSION': meson.project_version(),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'LIBRARIES': get_option('default_library'),
  'HAS_TLS': has_tls.to_int(),
  'HAS_HTTP': has_http.to_int(),
  'POINTER_SIZE': cc.sizeof('void *'),
}
foreach name : ['eddy-config.cmake', 'eddy-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: package,
    install_dir: get_option('libdir') / 'cmake/eddy',
  )
endforeach
