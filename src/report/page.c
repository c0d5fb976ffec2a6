/* The report as one page of HTML. */
#include "report/views.h"

void hn_view_report_html(hn_text *out, const json_t *result)
{
    hn_text_printf(out, "<!DOCTYPE html>\n<title>hone report</title>\n<p>%s</p>\n",
                   hn_get_bool(result, "passed") ? "Passed" : "Failed");
}
