project(
  'eddy',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3', 'default_library=both'],
)

cc = meson.get_compiler('c')
pkgconfig = import('pkgconfig')
threads_dep = dependency('threads')
public_include = include_directories('include')

# Strict C11 hides POSIX and each system's own calls until these ask for them.
feature_args = ['-D_GNU_SOURCE', '-D_DARWIN_C_SOURCE', '-D_NETBSD_SOURCE', '-D_FILE_OFFSET_BITS=64']
add_project_arguments(
  feature_args,
  cc.get_supported_arguments(
    '-Wcast-qual',
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

subdir('include/eddy')
subdir('src')
subdir('cmake')

foreach part : ['examples', 'bench', 'tests']
  wanted = get_option(part).disable_auto_if(meson.is_subproject())
  if wanted.allowed()
    subdir(part)
  endif
endforeach
