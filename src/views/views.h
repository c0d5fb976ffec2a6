/* The text view of each kind of result document. A view shows nothing that the document lacks. */
#ifndef HN_VIEWS_VIEWS_H
#define HN_VIEWS_VIEWS_H

#include "base/document.h"
#include "views/layout.h"

typedef void hn_view(hn_text *out, const json_t *result);

hn_view hn_view_inspect;
hn_view hn_view_diff;
hn_view hn_view_optimize;
hn_view hn_view_extract;
hn_view hn_view_capabilities;
hn_view hn_view_quantize;
hn_view hn_view_compare;
hn_view hn_view_accuracy;
hn_view hn_view_perf;
hn_view hn_view_perf_csv;
hn_view hn_view_build;
hn_view hn_view_config;
hn_view hn_view_system;
hn_view hn_view_analyze;
hn_view hn_view_compile;
hn_view hn_view_compilers;
hn_view hn_view_run;
hn_view hn_view_folder;
hn_view hn_view_folder_csv;
hn_view hn_view_report;
hn_view hn_view_report_html;

#endif
