# For find_package(eddy CONFIG).
major = meson.project_version().split('.')[0]
package = {
  'VERSION': meson.project_version(),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'LIBRARIES': get_option('default_library'),
  'SONAME_END': host_machine.system() == 'darwin' ? f'.@major@.dylib' : f'.so.@major@',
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
