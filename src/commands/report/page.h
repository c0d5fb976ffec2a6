/* What the report's page and its text view share. */
#ifndef HN_COMMANDS_REPORT_PAGE_H
#define HN_COMMANDS_REPORT_PAGE_H

#include "commands/report/report.h"
#include "views/figures.h"

/* page.css and page.js, as the build embeds them. */
extern const unsigned char hn_page_style[], hn_page_script[];

/* The verdict in one sentence. */
const char *hn_show_headline(const hn_text *out, const json_t *result);

/* What the page calls a part, from its key in the document. */
const char *hn_part_title(const char *key);

/* Of "model" or "reference", from a row of timings; NaN if there is none. */
double hn_median_latency(const json_t *timings, const char *side);

/* Begins the <section> of a part and returns its figures. If there are none, it returns NULL, and
 * has written a whole section that says why, unless the part was left out. */
json_t *hn_page_section(hn_text *out, const json_t *result, const char *key);

/* The chart of speed against error, if any candidate has both. */
void hn_page_tradeoff(hn_text *out, const json_t *candidates);

/* Every section that has charts. */
void hn_page_charts(hn_text *out, const json_t *result);

#endif
