# shellcheck shell=bash
# For scripts that build and run C. They define `root`, `scratch` and `step`.

# Not in CFLAGS, where cargo would apply them to the C of its dependencies.
warnings="-Wall -Wextra -Wpedantic -Wshadow -Werror"

# The network's thread may still be ending at exit, so what it holds does not count as a leak.
valgrind=(
  valgrind --quiet --error-exitcode=1 --leak-check=full --read-inline-info=no
  "--suppressions=$root/sdk/c/tests/valgrind.supp"
  "--show-leak-kinds=definite,indirect" "--errors-for-leak-kinds=definite,indirect"
)

quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2; return 1; }; }

# install_tools TOOL...: each is also the name of its Debian package.
install_tools() {
  local tool missing=()
  for tool; do
    type -P "$tool" >/dev/null || missing+=("$tool")
  done
  [[ ${#missing[@]} -eq 0 ]] && return
  if [[ $EUID -ne 0 ]] || ! type -P apt-get >/dev/null; then
    step "install these first: ${missing[*]}" >&2
    return 1
  fi
  step "installing ${missing[*]}"
  quietly apt-get update
  DEBIAN_FRONTEND=noninteractive quietly apt-get install --yes --no-install-recommends "${missing[@]}"
}
