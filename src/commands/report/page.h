/* What the report's page and its text view share. */
#ifndef HN_COMMANDS_REPORT_PAGE_H
#define HN_COMMANDS_REPORT_PAGE_H

#include "commands/report/report.h"
#include "views/parts.h"

/* page.css and page.js, as the build embeds them. */
extern const unsigned char hn_page_style[], hn_page_script[];

/* The verdict in one sentence. */
const char *hn_show_headline(const hn_text *out, const json_t *result);

/* What the page calls a part, from its key in the document. */
const char *hn_part_title(const char *key);

/* The chart of speed against error, if any candidate has both. */
void hn_page_tradeoff(hn_text *out, const json_t *candidates);

/* What the sections with charts hold. */
hn_view hn_page_operators, hn_page_levels, hn_page_speed, hn_page_batches, hn_page_operator_time,
    hn_page_layers;

#endif
