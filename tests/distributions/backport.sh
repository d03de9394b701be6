#!/bin/sh
# usage: backport.sh ROOT
# Adds to Debian 11's headers what spescope uses of glibc 2.34 and Linux 5.14, which every supported system has.
# Anything newer than those must be declared in spescope itself.
set -eu
cd "$1/usr/include"

sed -i 's/__reserved_1 *: *30;/build_id : 1, inherit_thread : 1, remove_on_exec : 1, __reserved_1 : 27;/' linux/perf_event.h
cat >>linux/perf_event.h <<END
#define PERF_ATTR_SIZE_VER7 128
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | 1U << 24)
END
echo '#define MREMAP_DONTUNMAP 4' >>aarch64-linux-gnu/sys/mman.h
cat >>unistd.h <<END
#define closefrom(lowest) for (int fd_ = (lowest); fd_ < 1024; fd_++) close(fd_)
END
