# shellcheck shell=bash
# For scripts that build and run .NET. They define `root`, `scratch` and `step`.

tools=$root/.tools

export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
export DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK=1 DOTNET_LTTNG=0
# No build server outlives its build.
export MSBUILDDISABLENODEREUSE=1 DOTNET_CLI_USE_MSBUILD_SERVER=0 UseSharedCompilation=false

# WebSockets to the mock servers must not go through a proxy.
export no_proxy=127.0.0.1,localhost${no_proxy:+,$no_proxy}

skip() {
  step "SKIPPED $1" >&2
  if [[ -n ${CI:-} ]]; then
    step "CI is set, so a skip is a failure" >&2
    exit 1
  fi
}

# The .NET 10 SDK would fetch the .NET Standard 2.1 reference assembly from NuGet. The one before it has a copy.
install_dotnet() {
  local pack=lib/dotnet/packs/NETStandard.Library.Ref
  conda_create "$tools/dotnet" dotnet-sdk=10 &&
    conda_create "$scratch/older" --no-deps dotnet-sdk=9 &&
    mv "$scratch/older/$pack" "$tools/dotnet/$pack" &&
    touch "$tools/dotnet/installed"
}

find_dotnet() {
  if [[ ! -e $tools/dotnet/installed ]]; then
    [[ $(dotnet --version 2>/dev/null) == 10.* ]] && return
    install_dotnet || return 1
  fi
  export DOTNET_ROOT=$tools/dotnet/lib/dotnet
  export PATH=$DOTNET_ROOT:$PATH
  # For ICU.
  export LD_LIBRARY_PATH=$tools/dotnet/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Never the system's: Debian's Mono cannot run code that indexes a ReadOnlySpan.
find_mono() {
  [[ -e $tools/mono/installed ]] || { conda_create "$tools/mono" mono=6.12 && touch "$tools/mono/installed"; }
}

# new_project FOLDER PACKAGE: a console project that depends on one of the packages in $scratch/packages.
new_project() {
  dotnet new console --output "$1" --no-restore --no-update-check >/dev/null
  echo '<configuration><packageSources><clear /></packageSources></configuration>' >"$1/nuget.config"
  dotnet add "$1"/*.csproj package "$2" --source "$scratch/packages" >"$scratch/log" || { cat "$scratch/log"; return 1; }
}
