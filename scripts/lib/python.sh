# shellcheck shell=bash
# For scripts that use tools from PyPI. They define `root`.

# python_tools REQUIREMENT...: installs them in .tools, and puts their commands on PATH.
python_tools() {
  local venv=$root/.tools/python
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
  PATH=$venv/bin:$PATH
}
