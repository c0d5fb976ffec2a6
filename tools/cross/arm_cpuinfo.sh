#!/bin/sh
# arm_cpuinfo.sh SYSROOT writes the /proc/cpuinfo that programs see under qemu. Otherwise qemu 7
# shows the host's own, with which ONNX Runtime crashes as it loads.
set -eu

mkdir -p "$1/proc"
for processor in $(seq 0 $(($(getconf _NPROCESSORS_CONF) - 1))); do
    printf '%s\t: %s\n' processor "$processor" Features 'fp asimd asimdhp asimddp i8mm bf16' \
        'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x1 'CPU part' 0xd40 \
        'CPU revision' 1
    echo
done >"$1/proc/cpuinfo"
