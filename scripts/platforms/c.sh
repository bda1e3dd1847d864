# shellcheck shell=bash
# The C server.

# compile NAME FLAG_OR_SOURCE...
compile() {
  # shellcheck disable=SC2086
  gcc -std=c99 -g $warnings -Isdk/c/include "${@:2}" -L"$built" -lkenning_c -lm -Wl,-rpath,"$built" -o "$scratch/$1"
}

check_c() {
  install_tools gcc valgrind
  step "the C server's tests, under valgrind"
  compile tests -D_POSIX_C_SOURCE=200809L -pthread sdk/c/tests/support.c sdk/c/tests/server/*.c
  "${valgrind[@]}" "$scratch/tests" sdk/c/tests/server/world.toml
  # Valgrind takes what the assembly in ring computes for uninitialised.
  step "its encrypted links, without it"
  "$scratch/tests" sdk/c/tests/server/world.toml encrypted
  step "the C server of the README serves the TypeScript client, under valgrind"
  compile wolf "$scratch/programs/c/server.c"
  serve_typescript "${valgrind[@]}" "$scratch/wolf"
  step "the mmo scene sends the same bytes from C as from Rust"
  compile mmo sdk/c/bench/mmo.c
  quietly "$built/examples/embedded" "$scratch/mmo" 15 1
}
