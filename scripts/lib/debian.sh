# shellcheck shell=bash
# For scripts that unpack packages of a Debian suite, whichever this machine runs.

# The mirror that this machine gets Debian from.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' 'Label: Debian' | head -n 1 | grep .
}

# use_suite SUITE: sets `suite_apt` up in the current folder, which the caller removes. That apt has a configuration of
# its own, so the machine's learns of no other suite. It still checks signatures.
use_suite() {
  local uri
  mkdir -p lists/partial archives/partial empty || return
  uri=$(debian_mirror || { apt-get update -qq && debian_mirror; }) || return
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $uri $1 main" >sources.list
  cat >apt.conf <<END
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "$PWD/empty";
Dir::Etc::PreferencesParts "$PWD/empty";
Dir::State::Lists "$PWD/lists";
Dir::State::status "/dev/null";
Dir::Cache "$PWD";
Acquire::Retries "3";
APT::Sandbox::User "$(id -un)";
#clear APT::Update;
END
  suite_apt update
}

suite_apt() { apt-get -c apt.conf -qq "$@"; }
