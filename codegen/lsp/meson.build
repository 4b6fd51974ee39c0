codegen_sources += files(
  'actions.c',
  'completion.c',
  'cursor.c',
  'documents.c',
  'meanings.c',
  'navigation.c',
  'outline.c',
  'positions.c',
  'publish.c',
  'server.c',
  'transport.c',
  'workspace.c',
)
