# Left to itself, meson fails on a system that has the library without its header.
zlib_dep = cc.find_library('z', has_headers: 'zlib.h', required: get_option('zlib'))
has_zlib = zlib_dep.found()

sha1_dep = has_tls ? openssl_dep : dependency('libmd', required: false)
has_websocket = sha1_dep.found()

has_avx2_choice = host_machine.cpu_family() == 'x86_64' and cc.links(
  'int main(void) { return __builtin_cpu_supports("avx2"); }',
  name: 'choosing AVX2 at run time',
)

websocket_dep = declare_dependency(
  compile_args: [
    '-DHAVE_LIBCRYPTO=@0@'.format(has_tls.to_int()),
    '-DHAVE_LIBMD=@0@'.format((has_websocket and not has_tls).to_int()),
    '-DHAVE_AVX2_CHOICE=@0@'.format(has_avx2_choice.to_int()),
    '-DHAVE_GETRANDOM=@0@'.format(cc.has_header_symbol('sys/random.h', 'getrandom').to_int()),
  ],
  dependencies: [sha1_dep, zlib_dep],
)

http_sources += files(
  'accept.c',
  'connect.c',
  'crypto.c',
  'fault.c',
  'group.c',
  'handshake.c',
  'layer.c',
  'mask.c',
  'outgoing.c',
  'reader.c',
  'socket.c',
  'utf8.c',
  has_zlib ? 'deflate.c' : 'deflate_missing.c',
)

install_headers('../../../include/eddy/http_websocket.h', subdir: 'eddy')
