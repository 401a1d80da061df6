/* The sampler's rules, and its behaviour when a vendor call or an allocation fails. */
#include "on_doubles/fixture.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "kernelscope/hotspots.h"
#include "profile/profile.h"

#define SMALL "cubin=" TEST_DATA "/cubins/small.lines.cubin"

static const fake_kernel kernels[] = {
    {"small", 20000, SMALL, .grid = {132}},
    {"_Z7unknownv", 10000, "callee=50", .grid = {132}},
};

static int launch_both_ways(void *unused) {
    (void)unused;
    return fake_launch(&kernels[0]) || fake_launch(&kernels[1]) || fake_launch_graph(kernels, 1, 1);
}

static ks_status measure(void *unused) {
    ks_hotspots_options options = {sizeof options, "small|unknown", .repeat = 3, .counters = true};
    ks_profile *profile;
    fake_reset();
    ks_status status = ks_hotspots_measure(launch_both_ways, unused, &options, &profile);
    assert_string_equal(fake_leaks(), "");
    assert_true((status == KS_OK) == (profile != NULL));
    if (profile) {
        assert_int_equal(profile->sampling.sampled_kernels.count, 3);
        assert_int_equal(profile->sampling.samples.count, 16);
        assert_int_equal(profile->sampling.instruction_counts.count, 12);
    }
    ks_profile_free(profile);
    return status;
}

static void each_allocation_can_fail(void **state) {
    (void)state;
    assert_ok(measure(NULL));
    for (long nth = 1, struck = true; struck; nth++) {
        fail_allocation(nth);
        ks_status status = measure(NULL);
        struck = allocation_has_failed();
        fail_allocation(0);
        assert_true(status == KS_OK || (struck && status == KS_ERROR_MEMORY));
    }
}

static void each_vendor_call_can_fail(void **state) {
    (void)state;
    for (long nth = 1, struck = true; struck; nth++) {
        ks_hotspots_options options = {sizeof options, .repeat = 3, .counters = true};
        ks_profile *profile;
        fake_reset();
        fake_fail_nth_call(nth);
        ks_status status = ks_hotspots_measure(launch_both_ways, NULL, &options, &profile);
        struck = fake_failed_call() != NULL;
        assert_true(status == KS_OK || struck);
        if (status == KS_OK)
            assert_int_equal(profile->sampling.samples.count, 16);
        assert_string_equal(fake_leaks(), "");
        ks_profile_free(profile);
    }
}

static int launch_calls(void *unused) {
    (void)unused;
    return fake_launch(&(fake_kernel){
        "calls", 20000, "callee=9 cubin=" TEST_DATA "/cubins/shapes.sm_80.cubin", .grid = {132}});
}

static ks_status analyse_every_way(void *profile) {
    ks_status (*const tabulators[])(const ks_profile *, ks_table **) = {
        ks_hotspots_kernels, ks_hotspots_functions, ks_hotspots_lines, ks_hotspots_stalls};
    ks_status (*const printers[])(const ks_profile *, char **) = {ks_hotspots_format,
                                                                  ks_hotspots_fold};
    ks_table *table;
    ks_status status = ks_hotspots_instructions(profile, "echo", &table);
    ks_table_free(table);
    for (size_t at = 0; status == KS_OK && at < KS_COUNT(tabulators); at++) {
        status = tabulators[at](profile, &table);
        ks_table_free(table);
    }
    for (size_t at = 0; status == KS_OK && at < KS_COUNT(printers); at++) {
        char *text;
        status = printers[at](profile, &text);
        ks_string_free(text);
    }
    char *source = NULL;
    if (status == KS_OK)
        status = ks_hotspots_source(profile, 0, &source);
    ks_string_free(source);
    return status;
}

static void each_allocation_of_an_analysis_can_fail(void **state) {
    (void)state;
    ks_hotspots_options options = {sizeof options, .repeat = 2, .counters = true};
    ks_profile *profile;
    assert_ok(ks_hotspots_measure(launch_calls, NULL, &options, &profile));
    assert_true(profile->sampling.routines.count > 2);
    const char *file = profile->sampling.frames.rows[0].file;
    assert_ok(ks_table_push(&profile->sampling.sources.table, &(ks_source){file, "a\nb"}));
    assert_ok(ks_table_push(&profile->sampling.sources.table, &(ks_source){file, "a\nc"}));
    fail_each_allocation(analyse_every_way, profile);
    ks_profile_free(profile);
}

static void calls_must_come_in_order(void **state) {
    (void)state;
    ks_profile *profile;
    ks_sampler *sampler, *second;
    bool again;
    assert_ok(ks_profile_new(&profile));
    assert_fails(ks_sampler_open(NULL, NULL, &sampler), KS_ERROR_ARGUMENT, "needs a profile");
    assert_ok(ks_sampler_open(profile, NULL, &sampler));
    assert_fails(ks_sampler_open(profile, NULL, &second), KS_ERROR_BUSY, "can't nest");
    assert_fails(ks_sampler_end_region(sampler), KS_ERROR_STATE, "No region is open");
    assert_fails(ks_sampler_begin_region(sampler, 0), KS_ERROR_ARGUMENT, "no region 0");
    assert_ok(ks_sampler_begin_region(sampler, KS_NONE));
    assert_fails(ks_sampler_end_pass(sampler, &again), KS_ERROR_STATE, "still open");
    assert_int_equal(fake_launch(&kernels[0]), 0);
    assert_ok(ks_sampler_end_region(sampler));
    assert_ok(ks_sampler_finish(sampler));
    assert_fails(ks_sampler_finish(sampler), KS_ERROR_STATE, "has finished");
    assert_string_equal(profile->sampling.sampled_kernels.rows[0].timing, KS_TIMING_SAMPLED);
    ks_sampler_close(sampler);
    ks_sampler_close(NULL);
    ks_profile_free(profile);
}

static void *launch_often(void *kernel) {
    for (int count = 0; count < 20; count++)
        fake_launch(kernel);
    return NULL;
}

static int launch_from_two_threads(void *unused) {
    (void)unused;
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, launch_often, (void *)&kernels[1]), 0);
    launch_often((void *)&kernels[0]);
    return pthread_join(other, NULL);
}

static void threads_keep_their_own_samples(void **state) {
    (void)state;
    ks_hotspots_options options = {sizeof options, "small", .repeat = 2};
    ks_profile *profile;
    ks_table *functions;
    assert_ok(ks_hotspots_measure(launch_from_two_threads, NULL, &options, &profile));
    assert_int_equal(profile->sampling.sampled_kernels.rows[0].sampled_launches, 20);
    assert_ok(ks_hotspots_functions(profile, &functions));
    assert_int_equal(ks_table_row_count(functions), 1);
    ks_table_free(functions);
    ks_profile_free(profile);
}

static atomic_bool is_loading;

static void *load_slowly(void *unused) {
    is_loading = true;
    fake_load_module(INT64_C(30) * 1000 * 1000);
    return unused;
}

static int launch_beside_a_load(void *unused) {
    pthread_t other;
    is_loading = false;
    assert_int_equal(pthread_create(&other, NULL, load_slowly, unused), 0);
    while (!is_loading)
        sched_yield();
    launch_often((void *)&kernels[0]);
    return pthread_join(other, NULL);
}

static void records_never_start_while_another_thread_loads_code(void **state) {
    (void)state;
    ks_hotspots_options options = {sizeof options, .repeat = 2};
    ks_profile *profile;
    assert_ok(ks_hotspots_measure(launch_beside_a_load, NULL, &options, &profile));
    assert_int_equal(profile->sampling.sampled_kernels.rows[0].sampled_launches, 20);
    ks_profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DOUBLES(each_allocation_can_fail),
        ON_DOUBLES(each_vendor_call_can_fail),
        ON_DOUBLES(each_allocation_of_an_analysis_can_fail),
        ON_DOUBLES(calls_must_come_in_order),
        ON_DOUBLES(threads_keep_their_own_samples),
        ON_DOUBLES(records_never_start_while_another_thread_loads_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
