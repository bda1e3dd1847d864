# shellcheck shell=bash
# The command and the C library, cross-built for Windows and run under Wine.

. scripts/lib/mingw.sh

# One run of cargo lints and builds everything, and lists the test programs in $work/artifacts.
build_for_windows() {
  # Programs get the 1 MiB of stack that Microsoft's linker gives, where MinGW's gives 2.
  RUSTC_WORKSPACE_WRAPPER=clippy-driver RUSTFLAGS="-Dwarnings -Cdebuginfo=0 -Clink-arg=$small_stack" \
    scripts/build-windows --debug "$package" --package kenning-net --test sockets --test heap \
    --locked --quiet --message-format json-render-diagnostics >"$work/artifacts"
}

start_wine() {
  install_tools patchelf
  PATH=$(scripts/install-wine):$PATH
  unset DISPLAY WAYLAND_DISPLAY
  # Without the first two, Wine offers to download Mono and Gecko. Its debugger would turn a crash into an exit
  # with 0, and the others would touch menus and devices.
  export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe,winebth.sys,winebus.sys,wineusb.sys='
  export WINEPREFIX=$work/wine WINEDEBUG=-all WINEPATH=Z:$package/bin LC_ALL=C.UTF-8
  mkdir "$WINEPREFIX"
  # That ends only what runs in this prefix.
  trap 'wineserver64 --kill; wineserver64 --wait' EXIT
  wineserver64 --persistent &>"$work/wineserver.log"
  quietly wine64 wineboot --init
}

# has FILE PATTERN
has() { grep --quiet --extended-regexp -- "$2" "$1" || { step "$1 lacks /$2/:" && cat "$1" && return 1; } >&2; }

# await FILE PATTERN: until a program has written it.
await() {
  local deadline=$((SECONDS + 120))
  until grep --quiet --no-messages --extended-regexp -- "$2" "$1" || ((SECONDS > deadline)); do sleep 0.1; done
  has "$@"
}

# as_notepad_saves FILE...: copies each to the current folder, with a byte-order mark and CRLF.
as_notepad_saves() {
  local file
  for file; do sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$file" >"${file##*/}"; done
}

run_transport_suite() {
  # Wine takes each UDP packet through its one server process. On a busy machine that cannot pass these tests' 7 MB,
  # or their hundred handshakes, before they time out.
  local suite program too_heavy=(
    --skip closing::webtransport::a_kick_arrives_behind_all_that_was_sent_before_it
    --skip playing::webtransport::a_frame_of_megabytes_arrives_whole
    --skip playing::webtransport::a_crowd_joins_at_once
  )
  for suite in sockets heap; do
    program=$(grep --only-matching "/[^\"]*/$suite-[0-9a-f]*\.exe" "$work/artifacts" | tail -n 1)
    wine64 "$program" --quiet --test-threads 4 "${too_heavy[@]}"
  done
}

read_windows_files() (
  mkdir "$work/Żółw's game" && cd "$work/Żółw's game"
  as_notepad_saves "$root"/examples/{village,market}.{toml,jsonl}
  cd ..
  for name in village market; do
    "$built/kenning" sim "$root/examples/$name".{toml,jsonl} >expected
    wine64 "$kenning" sim "Żółw's game\\$name".{toml,jsonl} | cmp - expected
    wine64 "$kenning" sim "Żółw's game\\$name.toml" - <"Żółw's game/$name.jsonl" | cmp - expected
  done
  # The deepest nesting that is read must fit the stack. It is a mistake, whose status is 2.
  echo "archetypes.A.fields.x$(printf '.of%.0s' {1..37}) = 'u8'" >deep.toml
  wine64 "$kenning" sim deep.toml - </dev/null 2>refusal || echo "status $?" >>refusal
  has refusal '^status 2$'
  wine64 "$kenning" codegen csharp "Żółw's game\\market.toml" --out "Żółw's game\\World.cs"
  "$built/kenning" codegen csharp "$root/examples/market.toml" | cmp - "Żółw's game/World.cs"
  wine64 "$kenning" watch "$root/released/0.1.0/session.rec" --json &>replayed
  "$built/kenning" watch "$root/released/0.1.0/session.rec" --json 2>&1 | cmp - replayed
)

# serve_and_interrupt [LAUNCHER]
serve_and_interrupt() (
  cd "$(mktemp -d "$work/serve.XXXXXX")"
  as_notepad_saves "$root/examples/pasture.toml"
  # The server must tell that a feed which is piped in cannot hear what goes to a file.
  printf '\xef\xbb\xbf{"op": "spawn", "id": "dolly", "archetype": "Sheep", "pos": [1, 2]}\r\n' >feed.jsonl
  timeout --foreground 300 wine64 "$@" "Z:$kenning" serve pasture.toml --listen 127.0.0.1:0 \
    < <(cat feed.jsonl) >served 2>served.log &
  server=$!
  await served '"listening"'
  port=$(sed -nE 's|.*"ws://127\.0\.0\.1:([0-9]+)".*|\1|p' served)
  wine64 "$kenning" watch "ws://localhost:$port" --kind spectator --json --record session.rec >watched 2>&1 &
  watcher=$!
  await watched Sheep
  # Wine passes it on as Ctrl-C.
  kill -INT "$server"
  wait "$server"
  await watched 'shutting down'
  wait "$watcher"
  has served.log 'the feed cannot read'
  "$built/kenning" watch session.rec --json >replayed
  has replayed Sheep
)

# Runs the C tests as scripts/test-c does, against the DLL, and the example against the static library.
run_c_programs() {
  local project
  for project in example tests; do
    quietly cmake_for_windows -S "sdk/c/$project" -B "$work/$project" -DCMAKE_PREFIX_PATH="$package" \
      -DCMAKE_C_FLAGS="$warnings" -DCMAKE_CXX_FLAGS="$warnings" -DCMAKE_EXE_LINKER_FLAGS="-static $small_stack"
    quietly cmake --build "$work/$project" --parallel 2
  done
  wine64 "$work/tests/from_cpp.exe"
  for project in calls drawing nested; do wine64 "$work/tests/$project.exe" vectors; done
  wine64 "$work/tests/bare.exe"
  wine64 "$work/tests/replay.exe" vectors/*.txt
  compile_for_windows readme "$scratch/programs/c/readme.c"
  compile_for_windows watch "$scratch/programs/c/watch.c"
  wine64 "$work/tests/sockets.exe" vectors "Z:${work//\//\\}"\\{example\\watch,watch}.exe
}

# compile_for_windows NAME FLAG_OR_SOURCE...
compile_for_windows() {
  # shellcheck disable=SC2086
  "$mingw-gcc" -std=c99 $warnings -I"$package/include" "${@:2}" "$package/lib/libkenning_c.dll.a" -static "$small_stack" \
    -o "$work/$1.exe"
}

run_c_server() {
  compile_for_windows server-tests -pthread sdk/c/tests/support.c sdk/c/tests/server/*.c
  (cd "$work" && as_notepad_saves "$root/sdk/c/tests/server/world.toml")
  wine64 "$work/server-tests.exe" "$work/world.toml"
  wine64 "$work/server-tests.exe" "$work/world.toml" encrypted
  compile_for_windows wolf "$scratch/programs/c/server.c"
  serve_typescript wine64 "$work/wolf.exe"
}

# For sdk/with-demo to run.
visit_demo() {
  local url
  set -euo pipefail
  for url in "tcp://127.0.0.1:$DEMO_TCP_PORT" "ws://127.0.0.1:$DEMO_WS_PORT" "$DEMO_TLS_URL" "$DEMO_WSS_URL" "$DEMO_HTTPS_URL"; do
    "$@" watch "$url" --once --json | grep --count '"complete":true' >/dev/null || { echo "no view came over $url" >&2 && exit 1; }
  done
}

run_demos() {
  # Wine's server looks at every socket with unread input on each call, so it cannot carry 200 bots.
  # And sdk/with-demo ends a demo with SIGTERM, which Windows does not have.
  cat >"$work/demo" <<END
#!/usr/bin/env bash
wine64 "$kenning" "\$@" --bots 10 &
trap 'kill -INT \$!; wait \$!; echo "ended with \$?" >"$work/demo-status"; exit' TERM
wait
END
  chmod +x "$work/demo"
  export -f visit_demo
  export built work
  # shellcheck disable=SC2016
  KENNING=$work/demo sdk/with-demo bash -ec \
    'visit_demo "$built/kenning"; wine64 "$work/tests/live.exe"; wine64 "$work/tests/live.exe" encrypted'
  has "$work/demo-status" 'ended with 0'
  # shellcheck disable=SC2016
  KENNING=$built/kenning sdk/with-demo bash -c 'visit_demo wine64 "$0"' "$kenning"
}

check_windows() (
  work=$scratch/windows
  package=$work/package
  kenning=$package/bin/kenning.exe
  small_stack=-Wl,--stack,1048576
  step "Windows: the command, the C library and the transport suite, with clippy"
  mkdir "$work"
  build_for_windows
  step "Wine"
  start_wine
  step "the transport suite, under Wine"
  run_transport_suite
  step "files as Windows saves them give what they give on Linux"
  read_windows_files
  step "a server tells its client when it is stopped by Ctrl-C, or by the closing of its console"
  serve_and_interrupt
  compile_for_windows close_console sdk/c/tests/{close_console,support}.c
  serve_and_interrupt "$work/close_console.exe"
  step "the C client's tests and samples, under Wine"
  run_c_programs
  step "the C server's tests, and its README's program serving the TypeScript client, under Wine"
  run_c_server
  step "Linux and Windows clients visit the Windows demo, and a Windows client the Linux one"
  run_demos
)
