# Each folder adds its sources, dependencies and feature tests to these.
eddy_sources = []
eddy_private_deps = [threads_dep, cc.find_library('dl', required: false)]
config = configuration_data()
config.set_quoted('EDDY_VERSION', meson.project_version())

subdir('base')
subdir('core')
subdir('backends')
subdir('work')
subdir('stream')
subdir('transport')
subdir('net')
subdir('process')
subdir('fs')
subdir('fs/watch')
subdir('net/udp')

configure_file(output: 'config.h', configuration: config)
private_include = include_directories('.')

library_args = cc.get_supported_arguments('-fno-semantic-interposition', '-mprfchw',
  '-falign-functions=64')
# On 32-bit x86, clang's calls for thread-local variables would then fail to link statically.
if host_machine.cpu_family() != 'x86'
  library_args += cc.get_supported_arguments('-fno-plt')
endif
# Signal handlers and thread destructors may outlive a dlclose(), also of a plug-in that has the
# archive in it.
nodelete = cc.get_supported_link_arguments('-Wl,-z,nodelete')
only_archives = get_option('default_library') == 'static'
library_link_args = cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions') + nodelete
# The probe gets a script that lists no names, since lld refuses those that it can't find.
has_versions = cc.has_link_argument(
  '-Wl,--version-script=' + meson.current_source_dir() / 'tls/libeddy-tls.map',
)
versions = {}
foreach name, script : {
  'eddy': 'libeddy.map',
  'eddy-tls': 'tls/libeddy-tls.map',
  'eddy-http': 'http/libeddy-http.map',
}
  versions += {name: has_versions ? '-Wl,--version-script=' + meson.current_source_dir() / script : []}
endforeach
# A program's run path doesn't serve the libraries that its libraries need, so ours look beside
# themselves for each other.
own_folder = host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN'

libeddy = library(
  'eddy',
  eddy_sources,
  c_args: library_args,
  dependencies: eddy_private_deps,
  gnu_symbol_visibility: 'hidden',
  include_directories: [public_include, private_include],
  install: true,
  link_args: [library_link_args, versions['eddy']],
  link_depends: 'libeddy.map',
  version: meson.project_version(),
)

eddy_dep = declare_dependency(
  dependencies: threads_dep,
  include_directories: public_include,
  link_args: only_archives ? nodelete : [],
  link_with: libeddy,
)
meson.override_dependency('eddy', eddy_dep)
pkgconfig.generate(
  libeddy,
  description: 'An event loop with a choice of backends',
  libraries: only_archives ? nodelete : [],
  libraries_private: nodelete,
)

subdir('tls')
subdir('http')
