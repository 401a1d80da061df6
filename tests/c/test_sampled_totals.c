/* Divides samples that a real GPU took among kernels whose reads are known. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/sampled/alignment.h"
#include "capture/sampled/series.h"
#include "metrics/plan.h"
#include "support/check.h"
#include "vendor/cupti.h"

enum {
    READ,
    ACTIVE,
    ELAPSED,
    WIDTH,
    KERNELS = 10
};

static const double mib = 1 << 20;
static const char *const names[] = {"dram__bytes_read.sum", "sm__cycles_active.avg",
                                    "sm__cycles_elapsed.avg"};
static const size_t columns[] = {READ, ACTIVE, ELAPSED};

typedef struct recording {
    ks_sampled_stretch stretch;
    ks_activity launches[KERNELS];
    double bytes[KERNELS], values[KERNELS][WIDTH];
    ks_profile *profile;
    size_t lost;
} recording;

/* Joins each `joined` samples, as a longer interval would have. */
static void load(recording *self, size_t joined) {
    *self = (recording){{{columns, WIDTH}, .region = KS_NONE}};
    ks_pm_samples *samples = &self->stretch.samples;
    FILE *file = fopen(TEST_DATA "/sampled/graph.txt", "r");
    assert_non_null(file);
    char line[160], *next;
    double *row = NULL;
    for (size_t kernel = 0, sample = 0; fgets(line, sizeof line, file);) {
        ks_time_span span = {strtoll(line + 1, &next, 10)};
        span.end_ns = strtoll(next, &next, 10);
        if (*line == 'K') {
            self->launches[kernel] =
                (ks_activity){.start_ns = span.start_ns, .end_ns = span.end_ns};
            self->bytes[kernel] = strtod(next, NULL) * mib;
            assert_ok(ks_array_push(&self->stretch.work, (ks_gpu_work){span.start_ns, span.end_ns,
                                                                       &self->launches[kernel]}));
            kernel++;
        } else if (*line == 'S') {
            if (sample++ % joined == 0 || !row)
                row = memset(ks_pm_samples_add(samples, span), 0, WIDTH * sizeof *row);
            samples->periods.items[samples->periods.count - 1].end_ns = span.end_ns;
            for (size_t column = 0; column < WIDTH; column++)
                row[column] += strtod(next, &next);
        }
    }
    fclose(file);
}

static void unload(recording *self) {
    ks_pm_samples_clear(&self->stretch.samples);
    free(self->stretch.work.items);
    ks_profile_free(self->profile);
}

static ks_status keep(void *owner, const ks_activity *launch, size_t metric, double value,
                      const char *reason) {
    recording *self = owner;
    assert_true(isnan(value) == (reason != NULL));
    self->values[launch - self->launches][metric] = value;
    return KS_OK;
}

static ks_status divide(void *owner) {
    recording *self = owner;
    ks_profile_free(self->profile);
    ks_status status = ks_profile_new(&self->profile);
    for (size_t at = 0; status == KS_OK && at < WIDTH; at++)
        status = ks_table_push(&self->profile->metrics.table, &(ks_metric){names[at]});
    if (status == KS_OK)
        status = ks_series_add(self->profile, &self->stretch, 100);
    return status == KS_OK
               ? ks_sampled_totals_add(self->profile, &self->stretch, keep, self, &self->lost)
               : status;
}

static double true_bytes(const recording *self, const ks_sampled_total *total) {
    double bytes = 0;
    for (size_t at = 0; at < KERNELS; at++)
        if (self->launches[at].start_ns >= total->start_ns &&
            self->launches[at].end_ns <= total->end_ns)
            bytes += self->bytes[at];
    return bytes;
}

static void long_kernels_are_right_and_every_bound_holds(void **state) {
    (void)state;
    const double code_and_constants = 64 << 10; /* which a kernel reads too */
    for (size_t joined = 1; joined <= 8; joined *= 2) {
        recording self;
        load(&self, joined);
        assert_ok(divide(&self));
        for (size_t at = 0; at < self.profile->sampled_totals.count; at++) {
            const ks_sampled_total *total = &self.profile->sampled_totals.rows[at];
            if (total->metric != READ)
                continue;
            double truth = true_bytes(&self, total), off = fabs(total->value - truth);
            assert_true(off <= total->error + code_and_constants);
            assert_true(truth < 400 * mib || joined == 8 ||
                        off < (joined == 1 ? 0.003 : 0.02) * truth);
        }
        unload(&self);
    }
}

static void kernels_of_two_samples_are_a_group(void **state) {
    (void)state;
    recording self;
    load(&self, 1);
    assert_ok(divide(&self));
    for (size_t at = 0; at < KERNELS; at++)
        assert_true(isnan(self.values[at][READ]) == (self.bytes[at] == 8 * mib));
    assert_int_equal(self.profile->sampled_totals.rows[5].launches, 3);
    assert_int_equal(self.lost, 0);
    unload(&self);
}

/* An H200 began 416 of a kernel's 2,048 blocks in a sample that ended 255 ns before it started. */
static void blocks_that_start_before_their_record_are_the_kernels(void **state) {
    (void)state;
    const double blocks[] = {0, 0, 416, 1291, 341, 0, 0};
    recording self = {{{columns, 1}, .region = KS_NONE}, {{.start_ns = 6255, .end_ns = 9840}}};
    for (int64_t at = 0; at < (int64_t)KS_COUNT(blocks); at++)
        *ks_pm_samples_add(&self.stretch.samples, (ks_time_span){2000 * at, 2000 * at + 2000}) =
            blocks[at];
    assert_ok(ks_array_push(&self.stretch.work, (ks_gpu_work){6255, 9840, self.launches}));
    assert_ok(divide(&self));
    assert_true(self.values[0][0] == 2048);
    unload(&self);
}

static int64_t error_after_aligning(int64_t error_ns, size_t known_kernels) {
    recording self;
    load(&self, 1);
    assert_ok(divide(&self));
    ks_pm_samples *samples = &self.stretch.samples;
    int64_t true_ns = samples->periods.items[0].start_ns;
    for (size_t at = 0; at < samples->periods.count; at++) {
        samples->periods.items[at].start_ns += error_ns;
        samples->periods.items[at].end_ns += error_ns;
    }
    self.stretch.work.count = known_kernels;
    assert_ok(ks_align_samples(self.profile, &self.stretch));
    error_ns = samples->periods.items[0].start_ns - true_ns;
    unload(&self);
    return error_ns;
}

static void samples_on_a_wrong_clock_are_moved_to_within_two_of_their_work(void **state) {
    (void)state;
    assert_int_equal(error_after_aligning(0, KERNELS), 0);
    for (int64_t error_ns = -30000; error_ns <= 30000; error_ns += 1700)
        assert_true(llabs(error_after_aligning(error_ns, KERNELS)) <= 4000);
}

static void work_that_has_no_record_moves_no_sample(void **state) {
    (void)state;
    assert_int_equal(error_after_aligning(0, KERNELS / 2), 0);
}

static void a_clock_counts_only_for_the_kernels_own_time(void **state) {
    (void)state;
    recording self;
    load(&self, 8);
    self.stretch.work.items[0] = self.stretch.work.items[3];
    self.stretch.work.count = 1;
    assert_ok(divide(&self));
    double ghz =
        self.values[3][ELAPSED] / (double)(self.launches[3].end_ns - self.launches[3].start_ns);
    assert_true(ghz > 1.9 && ghz < 2.05);
    unload(&self);
}

static void a_missing_sample_costs_just_its_kernel_and_shows_in_the_series(void **state) {
    (void)state;
    recording self;
    load(&self, 1);
    ks_pm_samples *samples = &self.stretch.samples;
    size_t gone = ks_pm_sample_after(samples, self.launches[2].start_ns + 50000);
    size_t after = --samples->periods.count - gone;
    memmove(&samples->periods.items[gone], &samples->periods.items[gone + 1],
            after * sizeof(ks_time_span));
    memmove(&samples->values.items[gone * WIDTH], &samples->values.items[(gone + 1) * WIDTH],
            after * WIDTH * sizeof(double));
    assert_ok(divide(&self));
    assert_int_equal(self.lost, 1);
    assert_true(isnan(self.values[2][READ]) && !isnan(self.values[1][READ] + self.values[3][READ]));
    size_t gaps = 0;
    for (size_t at = 0; at < self.profile->series.count; at++)
        gaps += isnan(self.profile->series.rows[at].value) != 0;
    assert_int_equal(gaps, WIDTH);
    unload(&self);
}

static void a_thinned_series_keeps_its_sum(void **state) {
    (void)state;
    recording self;
    load(&self, 1);
    assert_ok(divide(&self));
    double thinned = 0, whole = 0;
    for (size_t at = 0; at < self.profile->series.count; at++)
        thinned +=
            self.profile->series.rows[at].metric == READ ? self.profile->series.rows[at].value : 0;
    for (size_t at = 0; at < self.stretch.samples.periods.count; at++)
        whole += ks_pm_value(&self.stretch.samples, at, READ);
    assert_true(self.profile->series.count <= 100 + WIDTH && thinned == whole);
    unload(&self);
}

/* An H200 took its 129 samples around a kernel that reads 64 MiB. The first is from before them. */
static void the_real_cupti_evaluates_a_real_image_with_our_plan(void **state) {
    (void)state;
    static _Alignas(8) uint8_t image[1 << 19];
    if (ks_cupti_load() != KS_OK)
        skip();
    FILE *file = fopen(TEST_DATA "/sampled/reads_64_mib.image", "rb");
    assert_non_null(file);
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    ks_plan *plan;
    ks_status status =
        ks_plan_new_sampled(&(const char *){"pmsampling:dram__bytes_read.sum"}, 1, "GH100", &plan);
    if (status == KS_ERROR_UNSUPPORTED)
        skip();
    assert_ok(status);
    double bytes = 0, value;
    for (size_t sample = 1; sample < 129; sample++) {
        assert_ok(ks_counter_group_evaluate(plan->groups, image, size, sample, &value));
        bytes += value;
    }
    assert_true(bytes == 64 * mib + 68096); /* as CUPTI gave it on that machine */
    ks_plan_free(plan);
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    recording self;
    load(&self, 8);
    fail_each_allocation(divide, &self);
    unload(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_kernels_are_right_and_every_bound_holds),
        cmocka_unit_test(kernels_of_two_samples_are_a_group),
        cmocka_unit_test(blocks_that_start_before_their_record_are_the_kernels),
        cmocka_unit_test(samples_on_a_wrong_clock_are_moved_to_within_two_of_their_work),
        cmocka_unit_test(work_that_has_no_record_moves_no_sample),
        cmocka_unit_test(a_clock_counts_only_for_the_kernels_own_time),
        cmocka_unit_test(a_missing_sample_costs_just_its_kernel_and_shows_in_the_series),
        cmocka_unit_test(a_thinned_series_keeps_its_sum),
        cmocka_unit_test(the_real_cupti_evaluates_a_real_image_with_our_plan),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
