# shellcheck shell=bash
# For scripts that build for Windows. They have sourced c.sh.

# shellcheck disable=SC2034
rust_target=x86_64-pc-windows-gnu
mingw=x86_64-w64-mingw32

install_mingw() {
  local tools=(gcc make cmake)
  type -P "$mingw-g++" >/dev/null || tools+=(g++-mingw-w64-x86-64-win32)
  install_tools "${tools[@]}"
}

cmake_for_windows() {
  CC=$mingw-gcc CXX=$mingw-g++ cmake -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 "$@"
}
