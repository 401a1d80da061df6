#include "capture/sites/sites.h"

#include "capture/sites/graph_nodes.h"
#include "capture/sites/operators.h"
#include "capture/sites/python_names.h"
#include "capture/sites/python_stack.h"
#include "capture/sites/xla_names.h"
#include "kernelscope/trace.h"

static int64_t find_site(bool is_launch) {
    if (!ks_python_stack_is_followed())
        return KS_NONE;
    ks_python_stack_note_driver_call(is_launch);
    ks_framework_call operation;
    return ks_xla_current(&operation) ? ks_registry_site(ks_python_stack_position(), operation)
                                      : ks_operators_site(is_launch);
}

int64_t ks_sites_current(void) {
    return find_site(false);
}

int64_t ks_sites_of_launch(void) {
    return find_site(true);
}

const char *ks_sites_module(void) {
    ks_framework_call operation;
    if (!ks_xla_current(&operation))
        return ks_operators_position().module;
    return operation.module ? operation.module : ks_python_stack_position().module;
}

void ks_sites_forget(void) {
    ks_graph_nodes_forget();
    ks_registry_forget();
}

ks_status ks_trace_add_library(const char *folder) {
    return folder ? ks_python_add_library_folder(folder)
                  : ks_fail(KS_ERROR_ARGUMENT, "Give the folder of a library's Python code.");
}

ks_status ks_trace_follow_python(void) {
    return ks_python_stack_follow();
}

ks_status ks_trace_follow_pytorch(void) {
    return ks_operators_follow();
}

bool ks_trace_end_pytorch_probe(void) {
    return ks_operators_end_probe();
}

bool ks_trace_unfollow_python(void) {
    ks_operators_unfollow();
    return ks_python_stack_unfollow();
}
