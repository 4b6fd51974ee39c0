# A spec is checked as a whole, so the hooks take no names of files.
- id: derivc
  name: derivc check
  description: Builds this revision of derivc once, and checks the project's spec with it.
  language: script
  entry: scripts/derivc check
  files: &spec \.(ya?ml|dv|h|json)$
  pass_filenames: false
- id: derivc-installed
  name: derivc check
  description: Checks the project's spec with the derivc on the PATH.
  language: system
  entry: derivc check
  files: *spec
  pass_filenames: false
