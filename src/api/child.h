/* The way into the library for `hone --child`; see commands/common/child.h. */
#ifndef HN_API_CHILD_H
#define HN_API_CHILD_H

#include "hone/status.h"

hone_status hn_work_as_child(const char *request_path, const char *result_path, hone_error *err);

#endif
