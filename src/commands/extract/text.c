#include "commands/extract/extract.h"

static void print_tensors(hn_text *out, const char *heading, const json_t *tensors)
{
    hn_table table = {.out = out, .columns = "ll"};
    HN_EACH_JSON (tensor, tensors)
        hn_table_row(&table, tensor, "{name}|{type}");
    hn_print_line(out, NULL, "%s:%s", heading, table.cells.count ? "" : " none");
    hn_table_print(&table);
}

void hn_view_extract(hn_text *out, const json_t *result)
{
    print_tensors(out, "Inputs", hn_get(result, "inputs"));
    print_tensors(out, "Outputs", hn_get(result, "outputs"));
    hn_print_line(out, result, "Nodes: {nodes.after:count} of {nodes.before:count}");
}
