http_sources += files(
  'answers.c',
  'connection.c',
  'exchange.c',
  'form.c',
  'head_text.c',
  'log.c',
  'request.c',
  'response.c',
  'server.c',
  'upgrade.c',
)
