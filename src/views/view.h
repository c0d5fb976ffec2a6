/* A view turns a command's finished JSON into text, CSV or HTML. So it shows nothing that the JSON
 * lacks, and serves as well for one from a child process or from an earlier build. */
#ifndef HN_VIEWS_VIEW_H
#define HN_VIEWS_VIEW_H

#include "views/layout.h"

typedef void hn_view(hn_text *out, const json_t *result);

#endif
