# llhttp is the system's library if there is one, else the sources that Debian 12 packages.
llhttp_dep = dependency('libllhttp', version: '>=9', required: false)
llhttp_folder = '/usr/share/llhttp'
has_llhttp = llhttp_dep.found() or import('fs').is_file(llhttp_folder / 'llhttp.c')
has_http = get_option('http').require(
  has_llhttp,
  error_message: 'llhttp is missing; install libllhttp-dev, or node-llhttp on Debian 12',
).allowed()
if not has_http
  subdir_done()
endif

llhttp_names = configuration_data()
llhttp_sources = []
if not llhttp_dep.found()
  llhttp_sources = [llhttp_folder / 'api.c', llhttp_folder / 'http.c', llhttp_folder / 'llhttp.c']
  # Hidden symbols still clash in a static link, so this copy's functions get names of their own.
  definitions = run_command(
    'sed', '-n', 's/^[a-z][a-z0-9_ *]* \\(llhttp_[a-z0-9_]*\\) *(.*/\\1/p', llhttp_sources,
    check: true,
  )
  foreach name : definitions.stdout().split()
    llhttp_names.set(name, 'eddy_' + name)
  endforeach
  llhttp_dep = declare_dependency(
    compile_args: '-DLLHTTP_STRICT_MODE=1',
    include_directories: include_directories('/usr/share/include/llhttp', is_system: true),
  )
endif
configure_file(output: 'llhttp_names.h', configuration: llhttp_names)

http_tls_dep = has_tls ? eddy_tls_dep : []

subdir('message')
http_sources = http_message_sources
subdir('client')
subdir('server')
subdir('files')
subdir('gateway')
subdir('websocket')

install_headers(
  '../../include/eddy/http.h',
  '../../include/eddy/http_client.h',
  '../../include/eddy/http_headers.h',
  '../../include/eddy/http_server.h',
  subdir: 'eddy',
)

# A request passes through dozens of small functions here and in llhttp, which link-time
# optimisation joins. An archive goes without, since that would tie it to one compiler version.
http_lto_args = []
if get_option('optimization') in ['2', '3'] and cc.links(
  'int main(void) { return 0; }',
  args: '-flto=auto',
  name: 'link-time optimisation',
)
  # gcc needs make to compile several partitions, and warns without it. One is small enough.
  http_lto_args = ['-flto=auto'] + cc.get_supported_arguments('-flto-partition=one')
  # In a library of this size, gcc's budget for inlining runs out before the request's path.
  if cc.get_id() == 'gcc'
    http_lto_args += ['--param=inline-unit-growth=150']
  endif
endif

foreach kind, lto_args : {'static': [], 'shared': http_lto_args}
  if get_option('default_library') not in [kind, 'both']
    continue
  endif
  llhttp_objects = []
  if llhttp_sources.length() > 0
    llhttp_objects = static_library(
      'llhttp-' + kind,
      llhttp_sources,
      c_args: [
        ['-w', '-include', meson.current_build_dir() / 'llhttp_names.h'],
        library_args,
        lto_args,
      ],
      dependencies: llhttp_dep,
      gnu_symbol_visibility: 'hidden',
      pic: true,
    ).extract_all_objects(recursive: false)
  endif
  libeddy_http = build_target(
    'eddy-http',
    http_sources,
    c_args: [library_args, lto_args],
    dependencies: [eddy_dep, http_tls_dep, llhttp_dep, websocket_dep],
    gnu_symbol_visibility: 'hidden',
    include_directories: private_include,
    install: true,
    install_rpath: own_folder,
    kwargs: kind == 'shared' ? {'version': meson.project_version()} : {},
    link_args: [library_link_args, versions['eddy-http'], lto_args],
    link_depends: 'libeddy-http.map',
    objects: llhttp_objects,
    target_type: kind + '_library',
  )
endforeach

eddy_http_dep = declare_dependency(dependencies: eddy_dep, link_with: libeddy_http)
meson.override_dependency('eddy-http', eddy_http_dep)
pkgconfig.generate(
  libeddy_http,
  description: 'An HTTP/1.1 server and client for eddy',
  requires: libeddy,
)
