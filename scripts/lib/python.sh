# shellcheck shell=bash
# For scripts that use tools from PyPI. They define `root`.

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
