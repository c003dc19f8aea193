#!/usr/bin/env bash
# Builds localhost/unicap-stand-in/{python,triton,prometheus} with Podman, and pulls no image.
# Needs root and Debian; safe to repeat.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export CONTAINERS_CONF=$here/containers.conf

if ! command -v podman >/dev/null || ! command -v debootstrap >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        podman buildah runc netavark aardvark-dns iptables catatonit debootstrap
fi

if ! podman image exists localhost/unicap-stand-in/debian; then
    root=$(mktemp -d)
    trap 'rm -rf --one-file-system "$root"' EXIT
    chmod 755 "$root"
    debootstrap --variant=minbase bookworm "$root" >/dev/null
    rm -r "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,locale}/*
    echo 'DPkg::Post-Invoke {"rm -f /var/cache/apt/archives/*.deb /var/cache/apt/*.bin";};' \
        > "$root/etc/apt/apt.conf.d/clean"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
    tar -C "$root" -c . | podman import --quiet - localhost/unicap-stand-in/debian
fi

for name in python triton prometheus; do
    podman build --format docker --layers --pull-never --network host --file "$here/Containerfile" \
        --target $name --tag localhost/unicap-stand-in/$name "$here/../triton"
done
