# shellcheck shell=bash
# For scripts that install what they need. They define `root`, `scratch` and `step`.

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

# conda_create PREFIX ARGUMENT...
conda_create() {
  local client prefix=$1
  shift
  client=$(type -P micromamba || type -P mamba || type -P conda) || return 1
  step "installing ${*: -1} from conda-forge"
  rm -rf "$prefix"
  "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# python_tools REQUIREMENT...: installs them in .tools, and puts their commands on PATH.
python_tools() {
  local venv=$root/.tools/python
  if [[ ! -x $venv/bin/pip ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || install_tools python3-venv
    python3 -m venv --clear "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
  PATH=$venv/bin:$PATH
}
