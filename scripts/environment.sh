# shellcheck shell=bash
# Sourced by the other scripts: installs conda environments, outside the checkout so that checkouts share them.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # The scripts that source this use it.
build=$root/build${SLUICE_SANITIZE:+-${SLUICE_SANITIZE//,/-}}
environments=${SLUICE_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice/environments}

# Prints the folder of the environment that a file describes, after installing it if need be.
environment() {
  local file=$root/$1 prefix installer
  prefix=$environments/$(basename "$file" .yml)-$(cksum <"$file" | cut -d' ' -f1)
  mkdir -p "$environments"
  (
    flock 9
    [[ -e $prefix/.installed ]] && exit
    installer=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
    if [[ -z $installer ]]; then
      echo "sluice needs micromamba, mamba or conda: see https://mamba.readthedocs.io for how to install one" >&2
      exit 1
    fi
    echo "Installing $1 into $prefix" >&2
    rm -rf "$prefix"
    "$installer" env create --yes --quiet --prefix "$prefix" --file "$file" >&2 || exit
    touch "$prefix/.installed"
  ) 9>"$prefix.lock" || return
  echo "$prefix"
}

# The same for database servers. Root runs them as nobody, who cannot enter root's home folder.
server_environment() {
  local environments=$environments
  ((EUID != 0)) || environments=/var/cache/sluice/environments
  environment "$1"
}

# Installs MongoDB, and lets the Python of another environment import its client.
use_mongo() {
  SLUICE_MONGO=$(server_environment tests/environments/mongo.yml)
  export SLUICE_MONGO PYTHONPATH=$SLUICE_MONGO/lib/python3.13/site-packages
}
