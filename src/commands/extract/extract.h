/* `hone extract`: the part of a model between named tensors. edit/editor.h cuts it out. */
#ifndef HN_COMMANDS_EXTRACT_EXTRACT_H
#define HN_COMMANDS_EXTRACT_EXTRACT_H

#include "ir/model.h"
#include "views/view.h"

void hn_put_extracted(json_t *result, const hn_graph *whole, const hn_graph *part);

hn_view hn_view_extract;

#endif
