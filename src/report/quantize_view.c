#include "report/parts.h"

void hn_view_quantize(hn_text *out, const json_t *result)
{
    const json_t *before = hn_get(result, "before"), *after = hn_get(result, "after");
    hn_print_quantization(out, result);
    if (!after) {
        hn_print_field(out, "Result", "nothing to quantize, so no model was made");
        return;
    }
    int64_t from = hn_get_int(before, "bytes"), to = hn_get_int(after, "bytes");
    hn_print_field(out, "Size", "%s -> %s (%.0f%% of the original)", hn_show_bytes(out, from),
                   hn_show_bytes(out, to), 100.0 * (double)to / (double)from);
    const json_t *comparison = hn_get(result, "comparison");
    if (!comparison) {
        hn_print_field(out, "Result", "not verified: %s", hn_get_string(result, "not_verified"));
        return;
    }
    hn_print_differences(out, comparison);
    hn_print_field(
        out, "Result", "cosine %s on %s%s", hn_show_cosine(out, hn_get_real(comparison, "cosine")),
        hn_show_samples(out, comparison),
        hn_get_bool(result, "passed") ? "" : "; the budget is missed, so no model was made");
}
