watch_shared_sources = files('marks.c', 'route.c', 'tree.c', 'watch.c')
watch_kqueue_source = files('source_kqueue.c')
watch_has_inotify = host_machine.system() in ['linux', 'android']

eddy_sources += watch_shared_sources
eddy_sources += watch_has_inotify ? files('source_inotify.c') : watch_kqueue_source
install_headers(meson.project_source_root() / 'include/eddy/watch.h', subdir: 'eddy')

config.set10(
  'EDDY_HAVE_MNT_LOCAL',
  cc.has_header_symbol('sys/mount.h', 'MNT_LOCAL', args: feature_args, prefix: '#include <sys/param.h>'),
)
config.set10(
  'EDDY_HAVE_ST_LOCAL',
  cc.has_header_symbol('sys/statvfs.h', 'ST_LOCAL', args: feature_args),
)
config.set10(
  'EDDY_HAVE_ST_MTIMESPEC',
  cc.has_member('struct stat', 'st_mtimespec', args: feature_args, prefix: '#include <sys/stat.h>'),
)
