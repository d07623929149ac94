#!/usr/bin/env bash
# Builds vmlinuz and initramfs.cpio in the current folder, from Debian 12's packages. It installs nothing.
set -euo pipefail

here=$(dirname -- "$(readlink -f -- "$0")")
for tool in apt-get dpkg gcc; do
    command -v $tool >/dev/null || { echo "the guest is built from Debian's packages, which needs $tool" >&2; exit 2; }
done

# Package lists of its own, since the system's may be missing or stale and only root can renew them.
mkdir -p apt/{lists/partial,cache} debs
apt=(-o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" -o Debug::NoLocking=1 -o APT::Sandbox::User=root)
# One unreachable source should not stop a download from the others.
apt-get -qq "${apt[@]}" update || true
kernel=$(LC_ALL=C apt-cache "${apt[@]}" depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
(cd debs && apt-get -qq "${apt[@]}" download "$kernel" busybox-static ibverbs-providers ibverbs-utils rdmacm-utils \
    iproute2 libibverbs1 libibverbs-dev librdmacm1 libc6 libgcc-s1 libnl-3-200 libnl-route-3-200 libmnl0 libcap2 \
    libbsd0 libmd0 libbpf1 libelf1 zlib1g)
for package in debs/*.deb; do
    # Most of the kernel's package is drivers that the guest has no use for.
    dpkg --fsys-tarfile "$package" | tar -x --one-top-level=all --exclude='*/drivers/gpu' --exclude='*/net/ethernet' \
        --exclude='*/kernel/sound' --exclude=gconv --exclude='*.a'
done

mkdir -p root/{bin,dev,etc,lib64,modules,proc,sys,tmp,usr/lib}
cp -a all/{,usr/}lib/x86_64-linux-gnu root/usr/lib/
ln -s ../usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 root/lib64/
install -D -t root/etc/libibverbs.d all/etc/libibverbs.d/rxe.driver
install -t root/bin all/bin/{busybox,ip} all/usr/bin/{rdma,rping,ibv_rc_pingpong,ibv_ud_pingpong}
install -t root "$here/init"
gcc -O2 -Wall -Wextra -Iall/usr/include -o root/bin/verbs_shell "$here/verbs_shell.c" \
    root/usr/lib/x86_64-linux-gnu/libibverbs.so.1 -Wl,--allow-shlib-undefined

# Copies a module after those that it needs, and appends it to the guest's order of loading.
add_module() {
    local file dependency
    file=$(find all/lib/modules -name "${1//[-_]/[-_]}.ko")
    [[ -n $file ]] || { echo "the kernel has no module $1" >&2; exit 2; }
    [[ -e root/modules/${file##*/} ]] && return
    for dependency in $(grep -aoP '\bdepends=\K[\w,-]*' "$file" | tr , ' '); do add_module "$dependency"; done
    cp "$file" root/modules/
    echo "${file##*/}" >>root/modules/order
}
for module in virtio_pci virtio_net virtio_console crc32_generic rdma_rxe rdma_ucm 8021q; do
    add_module "$module"
done

cp all/boot/vmlinuz-* vmlinuz
(cd root && find . | bin/busybox cpio -o -H newc) >initramfs.cpio
rm -rf apt debs all root
