#!/bin/sh
# windows_libraries.sh SOURCES PREFIX builds hone's libraries for Windows, as archives, from the
# unpacked Debian sources, and gathers their licences in PREFIX/licenses.
set -eu

sources=$(realpath "$1")
mkdir -p "$2/include" "$2/lib" "$2/licenses"
prefix=$(realpath "$2")
toolchain=$(realpath "$(dirname "$0")/../../cmake/toolchains/mingw.cmake")
cc="x86_64-w64-mingw32-gcc-posix -O2 -DNDEBUG -w"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

with_cmake() {
    name=$1
    shift
    {
        cmake -S "$sources/$name"-*/ -B "$work/$name" -G Ninja --toolchain "$toolchain" \
            -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" \
            -DCMAKE_INSTALL_PREFIX="$prefix" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "$@" &&
            cmake --build "$work/$name" --target install
    } >"$work/$name.log" 2>&1 || { cat "$work/$name.log" >&2 && false; }
}

# For those whose own build takes longer to configure than to compile, or needs more tools.
by_hand() (
    name=$1
    shift
    mkdir "$work/$name" && cd "$work/$name"
    $cc -c "$@"
    x86_64-w64-mingw32-ar rcs "$prefix/lib/lib$name.a" ./*.o
)

first_half() {
    with_cmake libzip -DENABLE_BZIP2=OFF -DENABLE_LZMA=OFF -DENABLE_OPENSSL=OFF \
        -DENABLE_GNUTLS=OFF -DENABLE_MBEDTLS=OFF -DENABLE_WINDOWS_CRYPTO=OFF -DBUILD_TOOLS=OFF \
        -DBUILD_REGRESS=OFF -DBUILD_EXAMPLES=OFF -DBUILD_DOC=OFF
    with_cmake jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    with_cmake libpng1.6 -DPNG_SHARED=OFF -DPNG_TESTS=OFF -DPNG_EXECUTABLES=OFF
    with_cmake libyaml
}

second_half() {
    with_cmake libjpeg-turbo -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF
    cd "$sources"/libwebp-*/ # the decoder alone
    by_hand webp -I"$PWD" "$PWD"/src/dec/*.c "$PWD"/src/utils/*.c \
        $(find "$PWD/src/dsp" -name '*.c' | grep -vE '/(enc|cost|ssim|lossless_enc)|mips|msa|neon')
    by_hand webpdemux -I"$PWD" "$PWD"/src/demux/*.c
    cp -r src/webp "$prefix/include"
    by_hand xxhash "$sources"/xxhash-*/xxhash.c
    by_hand csv -I"$(echo "$sources"/libcsv-*/)" "$sources"/libcsv-*/libcsv.c
    cd "$sources"/cmocka-*/
    by_hand cmocka -I"$PWD/include" -DHAVE_SIGNAL_H -DHAVE_INTTYPES_H -DHAVE_SNPRINTF \
        -DHAVE_VSNPRINTF "$PWD/src/cmocka.c"
    cp include/cmocka.h "$sources"/xxhash-*/xxhash.h "$sources"/libcsv-*/csv.h "$prefix/include"
}

first_half &
second_half
wait $!

# These two are headers alone, so the host's serve.
cp -r /usr/include/stb /usr/include/simde "$prefix/include"

for name in jansson libyaml libzip xxhash libjpeg-turbo libpng1.6 libwebp libcsv; do
    cp "$sources/$name"-*/debian/copyright "$prefix/licenses/$name.txt"
done
cp /usr/share/doc/libstb-dev/copyright "$prefix/licenses/stb.txt"
cp /usr/share/doc/libz-mingw-w64-dev/copyright "$prefix/licenses/zlib.txt"
cp /usr/share/doc/mingw-w64-common/copyright "$prefix/licenses/mingw-w64.txt"
# Its licence, the LGPL, asks for its source to go with a program that it is linked into.
mkdir -p "$prefix/licenses/libcsv"
cp "$sources"/libcsv-*/libcsv.c "$sources"/libcsv-*/csv.h /usr/share/common-licenses/LGPL-2.1 \
    "$prefix/licenses/libcsv"
