http_message_sources = files(
  'buffer.c',
  'chunks.c',
  'date.c',
  'fields.c',
  'head.c',
  'outgoing.c',
  'plain.c',
  'reader.c',
  'repair.c',
  'syntax.c',
  'writer.c',
)
