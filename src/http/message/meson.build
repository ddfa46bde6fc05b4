http_sources = files(
  'buffer.c',
  'fields.c',
  'head.c',
  'outgoing.c',
  'reader.c',
  'syntax.c',
  'unfold.c',
  'writer.c',
)
