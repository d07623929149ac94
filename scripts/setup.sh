# shellcheck shell=bash
# Sourced by the other scripts: finds what they need and installs what is missing. It prints only to standard error.

set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)
home=${ROCE_COSIM_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/roce-cosim}
[[ $home == /* ]] || home=$PWD/$home
export ROCE_COSIM_HOME=$home CARGO_TARGET_DIR=$root/target

say() { echo "roce-cosim: $*" >&2; }
die() { say "error: $*"; exit 2; }
have() { command -v -- "$1" >/dev/null; }

# Installs conda-forge packages into the environment $home/$1. Fails if there is no conda.
conda_install() {
    local prefix=$home/$1 conda verb=create
    shift
    for conda in micromamba "${MAMBA_EXE:-mamba}" "${CONDA_EXE:-conda}"; do
        have "$conda" || continue
        [[ -d $prefix/conda-meta ]] && verb=install
        say "installing $* from conda-forge into $prefix"
        "$conda" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 </dev/null
        return
    done
    return 1
}

# Installs packages, named as Debian names them, with the system's package manager.
system_install() {
    local as_root=() package packages=()
    if ((EUID != 0)); then
        have sudo || die "installing $* needs root, and there is no sudo"
        as_root=(sudo)
    fi
    if have apt-get; then
        say "installing $* with apt-get"
        local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
        # One unreachable source should not stop an install from the others.
        "${apt[@]}" update >&2 </dev/null || true
        "${apt[@]}" install --yes --no-install-recommends "$@" >&2 </dev/null || die "apt-get could not install $*"
    elif have dnf; then
        for package; do
            case $package in
                g++) packages+=(gcc-c++ libatomic) ;;
                python3-venv) packages+=(python3) ;;
                slurmctld | slurmd) packages+=("slurm-$package") ;;
                slurm-client) packages+=(slurm) ;;
                tshark) packages+=(wireshark-cli) ;;
                *) packages+=("$package") ;;
            esac
        done
        say "installing ${packages[*]} with dnf"
        "${as_root[@]}" dnf install --assumeyes --quiet "${packages[@]}" >&2 </dev/null ||
            die "dnf could not install ${packages[*]}"
    else
        die "found neither apt-get nor dnf; please install $*"
    fi
}

need_rust() {
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || die "cannot find cargo; please install Rust"
}

need_rust_component() {
    cargo "$1" --version &>/dev/null && return
    say "installing $2 with rustup"
    rustup component add "$2" >&2 || die "cannot install Rust's $2"
}

verilator_on_path_is_recent() {
    local version
    have verilator && read -r _ version _ < <(verilator --version) &&
        [[ $version =~ ^([0-9]+)\.([0-9]{3}) ]] && ((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]} >= 5006))
}

# Verilator with what it builds with, and the C compiler that Rust links with.
need_simulator() {
    if [[ -z ${ROCE_COSIM_VERILATOR:-} && ! -x $home/tools/bin/verilator ]]; then
        local missing=()
        verilator_on_path_is_recent || missing+=(verilator)
        have g++ || missing+=(g++)
        have make || missing+=(make)
        if ((${#missing[@]})); then
            # conda-forge's Verilator brings its own make and C++ compiler.
            conda_install tools verilator ccache || system_install "${missing[@]}" ccache
        fi
    fi
    have cc || PATH=$PATH:$home/tools/bin
    have cc || conda_install tools gcc || system_install g++
}

# The interop guest is built with gcc.
need_qemu() {
    have qemu-system-x86_64 || system_install qemu-system-x86
    have gcc || system_install g++
}

need_slurm() {
    local PATH=$PATH:/usr/sbin
    have slurmctld && have slurmd && have sbatch && have munged || system_install slurmctld slurmd slurm-client munge
}

reads_systemverilog() { [[ $(yosys -p 'help read_slang' 2>/dev/null) == *--top* ]]; }

# Also puts it first on PATH, with a Python for the scripts that drive it.
need_yosys() {
    PATH=$home/yosys/bin:$PATH
    if ! reads_systemverilog; then
        conda_install yosys yosys ||
            die "this needs a Yosys with read_slang: put one on PATH, or install micromamba or conda to get conda-forge's"
        hash -r
    fi
    have python3 || conda_install yosys python || system_install python3
}

need_tshark() {
    have tshark || system_install tshark
}

# Also puts the Python environment first on PATH.
need_python_tools() {
    local venv=$home/venv requirements=$root/scripts/requirements.txt
    if [[ ! -x $venv/bin/python ]] || ! cmp --silent "$requirements" "$venv/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || system_install python3-venv
        say "installing $(xargs <"$requirements") with pip into $venv"
        python3 -m venv --clear "$venv" >&2 || die "cannot create $venv"
        "$venv/bin/python" -m pip install --quiet --requirement "$requirements" >&2 || die "pip failed"
        cp "$requirements" "$venv/"
    fi
    PATH=$venv/bin:$PATH
}
