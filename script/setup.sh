# Functions that the other scripts source: Debian packages, the Python interpreter and the virtual environment.

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools_directory=$project_root/.tools
python_version=$(<"$project_root/.python-version")
uv_version=0.14.1
runtime_packages=(mpd mpc mosquitto espeak-ng ca-certificates python3 python3-venv)
demo_packages=(singularity-music drascula-music)

log_message() { printf 'patsd: %s\n' "$*" >&2; }

exit_with_error() {
    log_message "$@"
    exit 1
}

check_platform() {
    [[ $(getconf LONG_BIT) == 64 ]] || exit_with_error "patsd requires a 64-bit system, and this one is 32-bit"
    command -v dpkg-query >/dev/null || exit_with_error "this script requires Debian or Raspberry Pi OS. Elsewhere," \
        "install MPD, Mosquitto, eSpeak NG and Python $python_version, then run: pip install $project_root"
}

# install_missing_packages NAME...
install_missing_packages() {
    local package missing=() installer=$project_root/script/install-packages
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    log_message "installing Debian packages: ${missing[*]}"
    if ((EUID == 0)); then
        "$installer" "${missing[@]}"
    else
        command -v sudo >/dev/null || exit_with_error "as root, run: $installer ${missing[*]}"
        sudo "$installer" "${missing[@]}"
    fi
}

# uv only provides the interpreter. Packages come through pip, so that the user's pip configuration applies.
run_uv() { "$tools_directory/uv-$uv_version/bin/uv" --system-certs "$@"; }

install_uv() {
    local directory=$tools_directory/uv-$uv_version
    run_uv --version &>/dev/null && return 0
    /usr/bin/python3 -m venv --clear "$directory" &&
        "$directory/bin/pip" install --quiet --disable-pip-version-check --only-binary uv "uv==$uv_version" >&2 ||
        exit_with_error "cannot install uv $uv_version into $directory"
}

# find_python [UV_OPTION...]: print the path of an installed interpreter of $python_version.
find_python() { run_uv python find --system --no-project "$@" "cpython@$python_version" 2>/dev/null; }

# Download an interpreter of $python_version, and print its path.
download_python() {
    log_message "downloading Python $python_version"
    run_uv python install --no-bin --compile-bytecode "cpython@$python_version" >&2 && find_python --managed-python ||
        exit_with_error "cannot download Python $python_version; put python$python_version on PATH, and run this again"
}

# ensure_venv DIRECTORY: keep a working virtual environment of $python_version, and replace any other.
ensure_venv() {
    local python
    [[ -x $1/bin/python && $("$1/bin/python" --version 2>&1) == "Python $python_version."* && -x $1/bin/pip ]] && return 0
    install_uv
    python=$(find_python || download_python) || exit
    log_message "creating $1 with $python"
    "$python" -m venv --clear "$1"
}

# install_project ROOT [EXTRA...]: install the project in ROOT into ROOT/.venv, unless that is up to date.
install_project() {
    local IFS=, root=$1 expected_digest
    local extras=${*:2} python=$root/.venv/bin/python
    local digest_file=$root/.venv/installed${extras:+-$extras}
    expected_digest=$({ echo "$root" && cat "$root/pyproject.toml" "$root/constraints.txt"; } | sha256sum)
    [[ $(cat "$digest_file" 2>/dev/null) == "$expected_digest" ]] && return 0
    log_message "installing Python packages into $root/.venv"
    "$python" -m pip install --quiet --constraint "$root/constraints.txt" --editable "$root${extras:+[$extras]}"
    "$python" -m compileall -q "$root/daemon" "$root/remote" # pip does not compile an editable install
    echo "$expected_digest" >"$digest_file"
}
