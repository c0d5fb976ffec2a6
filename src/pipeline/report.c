#include "pipeline/report.h"

#include "pipeline/inspect.h"

void hn_report(const hn_report_request *request, const hn_options *options, json_t *result)
{
    hn_inspect(request->model, options, hn_put_object(result, "model"));
    if (request->reference)
        hn_inspect(request->reference, options, hn_put_object(result, "reference"));
}
