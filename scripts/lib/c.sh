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
