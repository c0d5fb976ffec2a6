#include "commands/extract/extract.h"

static void print_tensors(hn_text *out, const char *heading, const json_t *tensors)
{
    hn_table table = {.out = out, .columns = "ll"};
    size_t i;
    json_t *tensor;
    json_array_foreach (tensors, i, tensor)
        HN_ROW(&table, hn_get_string(tensor, "name"), hn_get_string(tensor, "type"));
    hn_print_line(out, "%s:%s", heading, i ? "" : " none");
    if (i)
        hn_table_print(&table);
}

void hn_view_extract(hn_text *out, const json_t *result)
{
    const json_t *nodes = hn_get(result, "nodes");
    print_tensors(out, "Inputs", hn_get(result, "inputs"));
    print_tensors(out, "Outputs", hn_get(result, "outputs"));
    hn_print_line(out, "Nodes: %s of %s", hn_show_count(out, hn_get_int(nodes, "after")),
                  hn_show_count(out, hn_get_int(nodes, "before")));
}
