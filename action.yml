name: derivc check
description: Check a spec of derivatives, and show the findings on the lines of a pull request.
inputs:
  arguments:
    description: >-
      More arguments for `derivc check`, with quotes around any that has a space. With none, it
      finds derivc.yaml, or PyTorch's files, at the top of the repository.
    default: ''
runs:
  using: composite
  steps:
    - name: Install the dependencies
      shell: bash
      run: |
        source "$GITHUB_ACTION_PATH/scripts/setup.sh"
        require build-essential meson ninja-build pkg-config libyaml-dev libpcre2-dev libjansson-dev
    - name: Check
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: xargs "$GITHUB_ACTION_PATH/scripts/derivc" check --format github <<<"$ARGUMENTS"
