# shellcheck shell=bash
# The viewer and the arena in Firefox, by the tests that scripts/test-viewer runs in Chromium.

check_firefox() {
  type -P firefox >/dev/null || install_tools firefox-esr
  install_tools openssl
  step "the pages"
  local package
  for package in viewer examples/arena/web; do
    [[ -d $package/node_modules ]] || quietly npm ci --prefix "$package" --no-audit --no-fund --ignore-scripts
  done
  for package in sdk/typescript examples/arena/web; do
    quietly npm run --prefix "$package" build
  done
  step "the viewer and the arena in Firefox, over a WebSocket and over WebTransport"
  KENNING=$built/kenning KENNING_BROWSER=firefox npm test --prefix viewer --silent -- playing arena lossy web-transport
}
