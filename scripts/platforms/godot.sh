# shellcheck shell=bash
# The Godot addon.

# run_godot NAME ARGUMENT...: headless, into NAME.log. It fails on any error, warning or leak that no test announced.
run_godot() {
  local log=$scratch/$1.log
  timeout 300 "$godot" --headless "${@:2}" >"$log" 2>&1 && awk -f "$root/sdk/godot/tests/errors.awk" "$log" && return
  awk -f "$root/sdk/godot/tests/errors.awk" "$log" >&2 || true
  cat "$log" >&2
  return 1
}

lint_gdscript() {
  python_tools gdtoolkit==4.5.0
  gdlint sdk/godot/{sample,tests}
  gdformat --check sdk/godot/{sample,tests}
}

# The server runs from an exported pack, in a folder with nothing else but the library.
play_godot_sample() {
  local exported=$scratch/exported server ann url
  mkdir "$exported"
  echo 'password = "not for players"' >"$1/secret.toml"
  run_godot export --path "$1" --export-pack Server "$exported/server.pck"
  if grep -q 'not for players' "$exported/server.pck"; then
    step "a TOML file that is no world was exported" >&2
    return 1
  fi
  (cd "$1" && cp --parents addons/kenning/*/*.so "$exported")
  : >"$scratch/server.log"
  (cd "$exported" && run_godot server --main-pack server.pck --script res://tests/play/server.gd) &
  server=$!
  until url=$(grep -o 'ws://127.0.0.1:[0-9]*' "$scratch/server.log"); do
    kill -0 "$server"
    sleep 0.1
  done
  run_godot ann --path "$1" --script res://tests/play/client.gd -- "$url" ann &
  ann=$!
  run_godot bob --path "$1" --script res://tests/play/client.gd -- "$url" bob
  wait "$ann"
  wait "$server"
  for player in ann bob; do
    grep -qx "$player has played" "$scratch/$player.log"
    # Where its own client drew it at rest is where the server had it.
    grep -F -m 1 -x "$(grep "^$player waves at" "$scratch/$player.log")" "$scratch/server.log"
  done
}

check_godot() (
  local project=$scratch/project godot manifest=(--manifest-path sdk/godot/Cargo.toml)
  # Whatever has begun is seen out, even after a failure.
  trap wait EXIT
  step "Godot and the addon"
  scripts/install-godot >"$scratch/godot" &
  mkdir "$project"
  find sdk/godot/sample -maxdepth 1 -type f -exec cp {} "$project" \;
  cp -R sdk/godot/tests "$project"
  cargo fmt "${manifest[@]}" --check
  CARGO_TERM_QUIET=true sdk/godot/build --debug "$project"
  wait $!
  godot=$(<"$scratch/godot")
  # The tests mostly wait, which leaves the cores for this.
  nice cargo clippy "${manifest[@]}" --target-dir "${CARGO_TARGET_DIR:-target}" --locked --quiet -- -D warnings &
  local linting=$!
  lint_gdscript

  # The editor keeps its settings and caches there.
  export XDG_CONFIG_HOME=$scratch/home XDG_DATA_HOME=$scratch/home XDG_CACHE_HOME=$scratch/home
  step "the editor imports the sample"
  run_godot import --path "$project" --import
  step "the addon's tests"
  run_godot tests --path "$project" --script res://tests/run.gd
  grep '^ran ' "$scratch/tests.log"
  step "an exported server and two clients play the sample"
  play_godot_sample "$project"
  wait "$linting"
)
