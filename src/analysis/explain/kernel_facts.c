#include "analysis/explain/kernel_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/explain/counted_loads.h"
#include "analysis/hotspots/rows.h"
#include "analysis/loads.h"
#include "frameworks/libraries.h"
#include "kernelscope/session.h"
#include "metrics/names.h"
#include "sources/languages.h"

static const struct {
    const char *name, *metric;
    /* The part of its peak that any kernel reaches, if not all. DRAM must refresh and turn its bus
     * round, and L2's slices are never all busy. */
    double attainable;
} units[KS_UNIT_COUNT] = {
    [KS_UNIT_DRAM] = {"DRAM", KS_DRAM_PERCENT, 0.92},
    [KS_UNIT_ATOMICS] = {"L2's atomic unit", KS_ATOMICS_PERCENT},
    [KS_UNIT_L2] = {"L2", KS_L2_PERCENT, 0.9},
    [KS_UNIT_L1] = {"L1 and shared memory", KS_L1_PERCENT},
    [KS_UNIT_TENSOR] = {"the tensor cores", KS_TENSOR_PERCENT, 0.95},
    [KS_UNIT_FP64] = {"FP64 arithmetic", KS_FP64_PERCENT},
    [KS_UNIT_SPECIAL] = {"special functions", KS_SPECIAL_PERCENT},
    [KS_UNIT_FP32] = {"FP32 arithmetic", KS_FMA_PERCENT},
    [KS_UNIT_INTEGER] = {"integer arithmetic", KS_ALU_PERCENT},
    [KS_UNIT_ISSUE] = {"instruction issue", KS_ISSUE_PERCENT},
};

const char *ks_unit_name(ks_gpu_unit unit) {
    return units[unit].name;
}

const char *ks_unit_metric(ks_gpu_unit unit) {
    return units[unit].metric;
}

double ks_unit_attainable(ks_gpu_unit unit) {
    return units[unit].attainable > 0 ? units[unit].attainable : 1;
}

double ks_crowded_load(const ks_kernel_facts *kernel, ks_gpu_unit unit) {
    double load = kernel->loads[unit] * (ks_is_in_sm(unit) ? kernel->crowding : 1);
    return load > 1 ? 1 : load;
}

double ks_highest_load(const double loads[KS_UNIT_COUNT]) {
    double highest = 0;
    for (int unit = 0; unit < KS_UNIT_COUNT; unit++)
        highest = fmax(highest, loads[unit]);
    return highest;
}

ks_gpu_unit ks_busiest_unit(const double loads[KS_UNIT_COUNT]) {
    const double near_the_top = 0.85, highest = ks_highest_load(loads);
    int unit = 0;
    while (unit < KS_UNIT_ISSUE && !(loads[unit] >= near_the_top * highest))
        unit++;
    return (ks_gpu_unit)unit;
}

double ks_kernel_metric(const ks_kernel_facts *kernel, const char *metric) {
    return kernel->subjects ? ks_subject_figure(kernel->subjects, kernel->subject, metric) : NAN;
}

double ks_kernel_stall_share(const ks_kernel_facts *kernel, const char *metric) {
    double cycles = ks_kernel_metric(kernel, KS_WARP_CYCLES);
    return cycles > 0 ? ks_kernel_metric(kernel, metric) / cycles : NAN;
}

double ks_kernel_sector_share(const ks_kernel_facts *kernel, const char *one, const char *other) {
    static const char *const all[] = {
        KS_L1_SECTORS("global_op_ld"),   KS_L1_SECTORS("global_op_st"),
        KS_L1_SECTORS("global_op_atom"), KS_L1_SECTORS("global_op_red"),
        KS_L1_SECTORS("local_op_ld"),    KS_L1_SECTORS("local_op_st")};
    double sectors = 0;
    for (size_t at = 0; at < KS_COUNT(all); at++)
        sectors += fmax(ks_kernel_metric(kernel, all[at]), 0);
    return (ks_kernel_metric(kernel, one) + ks_kernel_metric(kernel, other)) / sectors;
}

/* Only the data centre's chips have fast FP64. */
double ks_fp32_advantage(const ks_device *device) {
    if (device->minor == 0 && device->major >= 8 && device->major <= 10)
        return 2;
    return device->major == 7 ? 32 : 64;
}

typedef struct walk {
    const ks_profile *profile;
    ks_subjects subjects;
    bool *is_visited; /* of each subject */
    int64_t visits;
    ks_kernel_visitor *visit;
    void *result;
} walk;

static void read_loads(ks_kernel_facts *kernel) {
    double *loads = kernel->loads;
    for (int unit = 0; unit < KS_UNIT_COUNT; unit++)
        loads[unit] = ks_kernel_metric(kernel, units[unit].metric) / 100;
    kernel->dram_bytes = ks_kernel_metric(kernel, KS_DRAM_BYTES);
    kernel->l2_sectors = ks_kernel_metric(kernel, KS_L2_SECTORS);
    kernel->local_share =
        ks_kernel_sector_share(kernel, KS_L1_SECTORS("local_op_ld"), KS_L1_SECTORS("local_op_st"));
    kernel->has_loads = loads[KS_UNIT_DRAM] >= 0 && loads[KS_UNIT_L2] >= 0 &&
                        loads[KS_UNIT_L1] >= 0 && loads[KS_UNIT_ISSUE] >= 0;
    if (isnan(loads[KS_UNIT_ISSUE]))
        ks_loads_from_counts(kernel);
    for (int unit = 0; unit < KS_UNIT_COUNT; unit++) {
        double load = loads[unit] / ks_unit_attainable((ks_gpu_unit)unit);
        loads[unit] = load > 1 ? 1 : load < 0 ? NAN : load;
    }
}

static double read_crowding(const ks_kernel_facts *kernel) {
    double all_sms = (double)kernel->device->sm_count;
    double mean = ks_kernel_metric(kernel, KS_MEAN_SM_CYCLES) * all_sms / kernel->sm_count;
    double crowding = mean > 0 ? ks_kernel_metric(kernel, KS_MOST_SM_CYCLES) / mean
                               : kernel->sm_count / kernel->blocks;
    return fmin(fmax(crowding, 1), fmax(kernel->sm_count, 1));
}

static ks_counted_work read_counted_work(const ks_kernel_facts *kernel) {
    const ks_kernel *shape = kernel->shape;
    double threads = (double)shape->block_x * (double)shape->block_y * (double)shape->block_z;
    return (ks_counted_work){
        .warps = kernel->blocks * ceil(threads / KS_WARP_SIZE),
        .instructions = ks_kernel_metric(kernel, KS_INSTRUCTIONS),
        .thread_instructions = ks_kernel_metric(kernel, KS_THREAD_INSTRUCTIONS),
        .loaded_sectors = ks_kernel_metric(kernel, KS_L1_SECTORS("global_op_ld")),
        .stored_sectors = ks_kernel_metric(kernel, KS_L1_SECTORS("global_op_st")),
        .wavefronts = ks_kernel_metric(kernel, KS_SHARED_WAVEFRONTS),
        .bank_conflicts = ks_kernel_metric(kernel, KS_BANK_CONFLICTS),
    };
}

static ks_status find_framework(const ks_profile *profile, ks_kernel_facts *kernel) {
    const char *text = NULL;
    for (size_t row = 0; row < profile->sampling.sources.count; row++)
        if (strcmp(profile->sampling.sources.rows[row].path, kernel->start.file) == 0)
            text = profile->sampling.sources.rows[row].text;
    return ks_framework_of_kernel(kernel->shape->mangled_name, kernel->start.file, text,
                                  (uint32_t)kernel->start.line, &kernel->framework);
}

static ks_status complete_and_visit(walk *self, ks_kernel_facts *kernel) {
    kernel->number = self->visits++;
    kernel->blocks = ks_subject_blocks(&(ks_subject){.shape = kernel->shape});
    kernel->sm_count = kernel->subjects ? ks_subject_sm_count(kernel->subjects, kernel->subject)
                       : kernel->device->sm_count > 0 ? (double)kernel->device->sm_count
                                                      : NAN;
    kernel->crowding = read_crowding(kernel);
    ks_status status = find_framework(self->profile, kernel);
    if (status == KS_OK && kernel->analysis)
        status = ks_kernel_work_build(&kernel->work, kernel->analysis, read_counted_work(kernel));
    read_loads(kernel);
    if (status == KS_OK)
        status = self->visit(kernel, self->result);
    ks_kernel_work_clear(&kernel->work);
    return status;
}

static double median_ns(const walk *self, size_t subject) {
    return ks_subject_median(&self->subjects, subject, KS_DURATION_METRIC);
}

static bool has_launches_of(const ks_subject *subject, const ks_kernel_facts *kernel) {
    bool has_region = kernel->analysis->listing.kernel->region != KS_NONE;
    return subject->shape && ks_kernels_share_code(subject->shape, kernel->shape) &&
           (!has_region || (strcmp(subject->annotation, kernel->annotation) == 0 &&
                            strcmp(subject->config, kernel->config) == 0));
}

/* Samples cover all of a kernel's shapes, so those of the main one stand for the rest. */
static void find_launches(walk *self, ks_kernel_facts *kernel) {
    double most_ns = -INFINITY;
    const ks_kernel *only_shape = kernel->shape;
    for (size_t at = 0; at < self->subjects.list.count; at++) {
        const ks_subject *subject = &self->subjects.list.items[at];
        if (!has_launches_of(subject, kernel))
            continue;
        self->is_visited[at] = true;
        only_shape = subject->shape == only_shape ? only_shape : NULL;
        double ns = fmax(median_ns(self, at), 0) * (double)subject->launches;
        if (ns > most_ns) {
            most_ns = ns;
            kernel->subjects = &self->subjects;
            kernel->subject = at;
        }
    }
    if (!kernel->subjects)
        return;
    /* The counters' own duration differs from the true one by a little, and by more if it is cold.
     */
    double ratio = median_ns(self, kernel->subject) / kernel->duration_ns;
    if (only_shape && ratio > 0.5 && ratio < 2)
        return;
    kernel->shape = self->subjects.list.items[kernel->subject].shape;
    kernel->duration_ns = median_ns(self, kernel->subject);
    kernel->time_ns = fmin(kernel->time_ns, kernel->duration_ns * kernel->launches);
    kernel->launches = NAN;
}

static ks_status visit_sampled(const ks_analysis *analysis, void *walker) {
    walk *self = walker;
    const ks_sampled_kernel *sampled = analysis->listing.kernel;
    const ks_node *root = analysis->tree.nodes.count ? analysis->tree.nodes.items : NULL;
    ks_kernel_facts kernel = {
        .label = analysis->label,
        .library = sampled->library,
        .shape = &self->profile->kernels.rows[sampled->kernel],
        .device = &self->profile->devices.rows[sampled->device],
        .start = {.file = root ? root->file : "", .line = root ? root->line : KS_NONE},
        .duration_ns = sampled->duration_ns,
        .launches = (double)sampled->launches / fmax((double)sampled->passes, 1),
        .analysis = analysis,
    };
    kernel.time_ns = kernel.duration_ns * kernel.launches;
    ks_region_labels(&analysis->listing, &kernel.config, &kernel.annotation);
    find_launches(self, &kernel);
    return complete_and_visit(self, &kernel);
}

static ks_status visit_unsampled(walk *self, size_t at) {
    const ks_subject *subject = &self->subjects.list.items[at];
    ks_kernel_facts kernel = {
        .label = subject->kernel,
        .annotation = subject->annotation,
        .config = subject->config,
        .shape = subject->shape,
        .device = &self->profile->devices.rows[subject->device],
        .start = {.file = "", .line = KS_NONE},
        .duration_ns = median_ns(self, at),
        .launches = (double)subject->launches,
        .subjects = &self->subjects,
        .subject = at,
    };
    kernel.time_ns = kernel.duration_ns * kernel.launches;
    ks_status status = ks_owner_of_kernel(kernel.shape->mangled_name, &kernel.library);
    kernel.library = kernel.library ? kernel.library : "";
    return status == KS_OK ? complete_and_visit(self, &kernel) : status;
}

ks_status ks_kernel_facts_walk(const ks_profile *profile, ks_kernel_visitor *visit, void *result) {
    walk self = {profile, .visit = visit, .result = result};
    ks_status status = ks_subjects_find(profile, &self.subjects);
    /* Having no launches is no failure here, as samples can stand alone. */
    if (status == KS_ERROR_ARGUMENT)
        status = KS_OK;
    self.is_visited = calloc(self.subjects.list.count + 1, sizeof *self.is_visited);
    if (status == KS_OK && !self.is_visited)
        status = ks_out_of_memory();
    if (status == KS_OK && profile->sampling.sampled_kernels.count > 0)
        status = ks_hotspots_walk(profile, visit_sampled, &self);
    for (size_t at = 0; status == KS_OK && at < self.subjects.list.count; at++)
        if (!self.is_visited[at] && self.subjects.list.items[at].shape)
            status = visit_unsampled(&self, at);
    free(self.is_visited);
    ks_subjects_clear(&self.subjects);
    return status;
}
