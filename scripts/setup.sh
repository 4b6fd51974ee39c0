# shellcheck shell=bash
# Sourced by the other scripts: finds the project, installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

has_command() { command -v "$1" >/dev/null; }
has_library() { has_command pkg-config && pkg-config --exists "$1"; }
has_numpy() { python3 -c 'import numpy' 2>/dev/null || /usr/bin/python3 -c 'import numpy' 2>/dev/null; }
has_thread_sanitizer() { echo 'int main(void) {}' | clang -fsanitize=thread -x c - -o /dev/null 2>/dev/null; }
has_openmp_blas() { compgen -G '/usr/lib/*/openblas-openmp/libopenblas.so.0' >/dev/null; }
has_compilers() {
  echo '#include <stdio.h>' | "${CC:-cc}" -E - >/dev/null 2>&1 && has_command c++ && has_command make
}

# Debian packages, each with the test that finds it on any system.
declare -A provided_by=(
  [build-essential]='has_compilers'
  [meson]='has_command meson'
  [ninja-build]='has_command ninja'
  [pkg-config]='has_command pkg-config'
  [libyaml-dev]='has_library yaml-0.1'
  [libpcre2-dev]='has_library libpcre2-8'
  [libjansson-dev]='has_library jansson'
  [libopenblas-dev]='has_library openblas'
  [check]='has_library check'
  [locales]='test -e /usr/share/i18n/locales/tr_TR'
  [python3-numpy]='has_numpy'
)

# The same for packages that only some steps of CI need.
declare -A optionally_provided_by=(
  [gcc-aarch64-linux-gnu]='has_command aarch64-linux-gnu-gcc'
  [gcc-arm-none-eabi]='has_command arm-none-eabi-gcc'
  [libc6-dev-arm64-cross]='test -e /usr/aarch64-linux-gnu/include/stdio.h'
  [libceres-dev]='test -e /usr/include/ceres/ceres.h'
  [libclang-rt-dev]='has_thread_sanitizer'
  [libnewlib-arm-none-eabi]='test -e /usr/lib/arm-none-eabi/newlib/nano.specs'
  [libopenblas0-openmp]='has_openmp_blas'
  [neovim]='has_command nvim'
  [qemu-user]='has_command qemu-aarch64'
)

# require PACKAGE...: a package that neither table lists is found as the command of its name.
require() {
  local package missing=() elevate=()
  for package; do
    ${provided_by[$package]:-${optionally_provided_by[$package]:-has_command $package}} || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || elevate=(sudo)
  if ! has_command apt-get || ! has_command "${elevate[0]:-env}"; then
    echo "Install these, given by their Debian names, and run this again: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${elevate[@]}" apt-get update -qq >&2 &&
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# build_in FOLDER [MESON_OPTION...]: the options apply when the folder is first set up.
# Progress goes to standard error, which leaves standard output to the caller's results.
build_in() {
  local folder=$1
  require "${!provided_by[@]}" || return
  [ -f "$folder/build.ninja" ] || meson setup "${@:2}" "$folder" "$root" >&2 || return
  ninja -C "$folder" >&2
}
