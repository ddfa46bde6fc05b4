# The library under test is optimised; optimising the tests would only slow the build.
test_options = ['optimization=0']

sanitizers = get_option('b_sanitize')
sanitizer_args = []
foreach name : ['address', 'undefined', 'thread']
  sanitizer_args += '-DSANITIZE_@0@=@1@'.format(name.to_upper(), sanitizers.contains(name).to_int())
endforeach

libkqueue_arg = '-DWITH_LIBKQUEUE=@0@'.format(libkqueue_dep.found().to_int())

harness_base_dep = declare_dependency(
  compile_args: ['-U_FORTIFY_SOURCE', '-Wno-unused-parameter', sanitizer_args, libkqueue_arg],
  dependencies: [criterion_dep.as_system(), eddy_dep],
  include_directories: include_directories('..'),
)

has_seccomp = cc.has_header('linux/seccomp.h')

harness = static_library(
  'harness',
  files(
    'allocator.c',
    'check.c',
    'descriptors.c',
    'driving.c',
    'fixture.c',
    'process.c',
    'runner.c',
    'sanitizers.c',
    'scrambler.c',
    'trace.c',
  ),
  has_seccomp ? files('sandbox.c') : [],
  c_args: [
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  dependencies: harness_base_dep,
)

harness_dep = declare_dependency(dependencies: harness_base_dep, link_whole: harness)

faulty = executable('faulty', 'faulty.c', dependencies: harness_dep, override_options: test_options)
test_programs += {'name': 'harness', 'sources': files('self_test.c'), 'depends': faulty}

if has_tls
  certificates_dep = declare_dependency(
    dependencies: [eddy_tls_dep, openssl_dep],
    link_with: static_library(
      'certificates',
      'certificates.c',
      dependencies: [harness_base_dep, openssl_dep],
    ),
  )
  tls_filter_dep = declare_dependency(dependencies: certificates_dep, sources: files('tls_filter.c'))
endif
