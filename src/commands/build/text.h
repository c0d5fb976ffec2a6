/* `hone build`: its closing lines. src/build does the work, and its manifest is the JSON. */
#ifndef HN_COMMANDS_BUILD_TEXT_H
#define HN_COMMANDS_BUILD_TEXT_H

#include "views/view.h"

hn_view hn_view_build, hn_view_build_of_parts;

#endif
