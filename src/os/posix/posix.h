/* What the files of this folder share. */
#ifndef HN_OS_POSIX_POSIX_H
#define HN_OS_POSIX_POSIX_H

#include <sys/stat.h>

#include "os/native.h"

hn_file_info hn_file_info_from(const struct stat *found);

/* The mode to create a file with, so that nobody opens it before hn_privacy_apply(). */
unsigned hn_privacy_first_mode(hn_privacy privacy, const char *replaced);

/* hn_privacy_apply_to() for an open file. */
void hn_privacy_apply(hn_privacy privacy, int descriptor, const char *replaced);

/* Stamps an open file that is complete, and will lie at `path`. */
void hn_stamp(int descriptor, const char *path);

#endif
