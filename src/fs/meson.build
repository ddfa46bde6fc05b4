eddy_sources += files('cache.c', 'disk.c', 'file.c', 'folder.c', 'operation.c', 'path.c', 'replace.c')
install_headers('../../include/eddy/file.h', subdir: 'eddy')

foreach name, header : {
  'acl_set_fd_np': 'sys/acl.h',
  'copy_file_range': 'unistd.h',
  'renameat2': 'stdio.h',
  'renamex_np': 'stdio.h',
  'O_DIRECT': 'fcntl.h',
  'RWF_NOWAIT': 'sys/uio.h',
  'F_FULLFSYNC': 'fcntl.h',
  'F_GET_SEALS': 'fcntl.h',
  'SEEK_DATA': 'unistd.h',
}
  config.set10('EDDY_HAVE_' + name.to_upper(), cc.has_header_symbol(header, name, args: feature_args))
endforeach
# Older headers lack its number, which is the same on these processors.
config.set10(
  'EDDY_HAVE_CACHESTAT',
  host_machine.system() == 'linux' and host_machine.cpu_family() in ['aarch64', 'riscv64', 'x86_64'],
)
config.set10('EDDY_HAVE_ACL_XATTR', host_machine.system() == 'linux')
