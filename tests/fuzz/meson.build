# The targets need libFuzzer and ASan, and the client's replaces a function of the shared libeddy.
if (
  cc.get_id() != 'clang'
  or not sanitizers.contains('address')
  or get_option('default_library') != 'shared'
  or not cc.links(
    'int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }',
    args: '-fsanitize=fuzzer',
    name: 'libFuzzer',
  )
)
  subdir_done()
endif

fuzz_args = ['-fsanitize=fuzzer-no-link', '-Wno-unused-parameter']
fuzz_support = static_library(
  'fuzz-support',
  files('fuzz.c', 'measure.c', 'wire.c'),
  c_args: fuzz_args,
  dependencies: eddy_dep,
)

# Each has NAME.c and seeds/NAME here, and may be added by another folder of tests.
if has_http
  foreach name : ['client', 'messages', 'queries', 'server', 'urls']
    fuzzers += {
      'name': name,
      'dependencies': [http_tls_dep, llhttp_dep, websocket_dep],
      'include_directories': include_directories('../../src/http'),
      'objects': libeddy_http.extract_all_objects(recursive: true),
      'sources': name == 'urls' ? files('../../src/net/address.c') : [],
    }
  endforeach
endif
fuzzers += [{'name': 'addresses', 'sources': files('../../src/net/address.c')}, {'name': 'backends'}]

fuzz_targets = []
foreach fuzzer : fuzzers
  name = fuzzer['name']
  fuzz_targets += executable(
    name,
    name + '.c',
    fuzzer.get('sources', []),
    c_args: fuzz_args,
    dependencies: [eddy_dep, fuzzer.get('dependencies', [])],
    include_directories: [private_include, fuzzer.get('include_directories', [])],
    link_args: '-fsanitize=fuzzer',
    link_whole: fuzz_support,
    objects: fuzzer.get('objects', []),
  )
endforeach
alias_target('fuzz', fuzz_targets)
