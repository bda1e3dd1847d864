# shellcheck shell=bash
# The .NET server.

check_dotnet() (
  local tests=sdk/dotnet/tests/bin/Release/netstandard2.1/Kenning.Client.Tests.dll game=$scratch/game project
  find_dotnet || { skip ".NET: there is no .NET 10 SDK, and no micromamba, mamba or conda could install it" && return; }
  export LD_LIBRARY_PATH=$built${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  step "the .NET server's tests"
  quietly dotnet build sdk/dotnet/tests --configuration Release --verbosity quiet
  dotnet "$tests" --server
  if find_mono; then
    "$tools/mono/bin/mono" "$tests" --server
  else
    skip "the tests on Mono: no micromamba, mamba or conda could install it"
  fi
  step "the .NET server of the README, built from its package, serves the TypeScript client"
  for project in sdk/dotnet/src{,/Server}; do
    quietly dotnet pack "$project" --no-build --output "$scratch/packages" --verbosity quiet
  done
  # A cache of its own, or an earlier package of the same version would be used.
  export NUGET_PACKAGES=$scratch/cache
  new_project "$game" Kenning.Server
  cp "$scratch/programs/csharp-server"/* "$game"
  cd "$game"
  "$built/kenning" codegen csharp world.toml --server --out World.g.cs
  quietly dotnet build --output out --verbosity quiet -warnaserror
  serve_typescript dotnet out/game.dll
)
