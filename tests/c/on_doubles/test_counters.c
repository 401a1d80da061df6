/* The contract of kernelscope/session.h, for counters in each replay mode. */
#include "on_doubles/fixture.h"

#include <math.h>

#include "on_doubles/program.h"

#define EVICT "kernelscope_evict "

/* The first alone takes one pass, and both take two. Unless set, each reads as the duration. */
static const char *const metrics[] = {"dram__bytes_read.sum",
                                      "smsp__sass_inst_executed_op_shared_ld.sum"};

static ks_session *open_passes(size_t passes, ks_replay_mode mode) {
    return open_session(
        (ks_session_options){.metrics = metrics, .metric_count = passes, .replay_mode = mode});
}

static bool must_repeat(ks_session *session) {
    bool again;
    assert_ok(ks_session_end_pass(session, &again));
    return again;
}

/* The failure may come from this call or an earlier one; the next call always has it. */
static void assert_refused(ks_session *session, const char *fragment) {
    ks_session_end_region(session);
    assert_fails(ks_session_end_pass(session, &(bool){0}), KS_ERROR_UNSUPPORTED, fragment);
    ks_session_close(session);
}

static void launch_strays(int count) {
    for (int stray = 0; stray < count; stray++)
        launch("stray", 9999);
}

/* That many make a single pass take more room. */
static void keep_place_among_strays(bool is_selective) {
    enum {
        RUNS = 1100
    };
    fake_reset();
    fake_set("has_sessions", is_selective);
    ks_session *session = open_passes(1, KS_REPLAY_KERNEL);
    for (int run = 0; run < RUNS; run++) {
        launch_strays(run % 7 ? run % 3 : run / 2 % 100);
        if (run % 31 == 0)
            fake_launch_graph((fake_kernel[]){{.name = "x"}, {.name = "y"}}, 2, 0);
        measure(session, "a", "k", 1 + run);
    }
    ks_profile *profile = finish(session);
    assert_int_equal(profile->activities.count, RUNS);
    for (size_t row = 0; row < RUNS; row++)
        assert_int_equal(value_of(profile, row, 0), 1 + row);
    assert_int_equal(fake_calls("cuptiCheckpointSave"), 0);
    ks_profile_free(profile);
}

static void one_pass_keeps_its_place_among_any_number_of_strays(void **state) {
    (void)state;
    keep_place_among_strays(true);
    keep_place_among_strays(false);
}

static void kernel_replay_starts_each_pass_cold_and_applies_the_kernel_once(void **state) {
    (void)state;
    ks_session *session = open_passes(2, KS_REPLAY_KERNEL);
    assert_ok(ks_session_begin_region(session, "a", NULL));
    fake_launch(&(fake_kernel){"add", 10, .adds = 1});
    assert_ok(ks_session_end_region(session));
    assert_false(must_repeat(session));
    assert_launches(finish(session), "0:add=10,10");
    assert_int_equal(fake_get("memory"), 1);
    assert_string_equal(fake_history(), "save restore " EVICT "add restore " EVICT "add");
    assert_int_equal(fake_calls("cuModuleLoadData"), 2);
}

static void only_the_first_replayed_launch_pays_for_an_extra_restore(void **state) {
    (void)state;
    ks_session *session = open_passes(2, KS_REPLAY_KERNEL);
    for (int run = 0; run < 3; run++)
        measure(session, "a", "k", 10);
    ks_profile_free(finish(session));
    assert_int_equal(fake_calls("cuptiCheckpointRestore"),
                     1 + 3 + 1 /* undoes the second's trial */);
}

static void kernel_replay_leaves_the_caches_alone_if_asked(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){
        .metrics = metrics, .metric_count = 2, .cache_control = KS_CACHE_NONE});
    measure(session, "a", "k", 10);
    ks_profile_free(finish(session));
    assert_string_equal(fake_history(), "save k restore k");
    assert_int_equal(fake_calls("cuModuleLoadData"), 0);
}

static void kernel_replay_refuses_a_collective_and_lets_it_run_once(void **state) {
    (void)state;
    ks_session *session = open_passes(2, KS_REPLAY_KERNEL);
    assert_ok(ks_session_begin_region(session, "a", NULL));
    launch("ncclDevKernel_AllReduce", 10);
    assert_refused(session, "replay_mode=\"function\"");
    assert_string_equal(fake_history(), "ncclDevKernel_AllReduce");
}

static void a_launch_that_the_driver_refuses_shifts_nothing(void **state) {
    (void)state;
    const fake_kernel refused = {"refused", .block = {2048}};
    for (size_t passes = 1; passes <= 2; passes++) {
        for (int mode = KS_REPLAY_KERNEL; mode <= KS_REPLAY_FUNCTION; mode += KS_REPLAY_FUNCTION) {
            ks_session *session = open_passes(passes, mode);
            do {
                measure(session, "a", "k", 10);
                assert_int_not_equal(fake_launch(&refused), 0);
                assert_ok(ks_session_begin_region(session, "b", NULL));
                assert_int_not_equal(fake_launch(&refused), 0);
                assert_ok(ks_session_fail_region(session, "refused"));
                measure(session, "c", "k", 30);
            } while (must_repeat(session));
            assert_launches(finish(session), passes == 1 ? "0:k=10 2:k=30" : "0:k=10,10 2:k=30,30");
        }
    }
}

static void function_replay_repeats_the_runs_under_the_same_ids(void **state) {
    (void)state;
    fake_set("has_sessions", 0); /* test_batches.c has the same with them */
    ks_session *session = open_passes(2, KS_REPLAY_FUNCTION);
    for (int batch = 0; batch < 2; batch++) {
        int passes = 0;
        do {
            int64_t region;
            assert_ok(ks_session_begin_region(session, "a", &region));
            assert_int_equal(region, 2 * batch);
            launch("k", 10 + batch);
            assert_ok(ks_session_end_region(session));
            launch_strays(passes++ ? 1 : 5); /* as when the first call compiles */
            measure(session, "b", "k", 20 + batch);
        } while (must_repeat(session));
        assert_int_equal(passes, 2);
    }
    assert_launches(finish(session), "0:k=10,10 1:k=20,20 2:k=11,11 3:k=21,21");
    assert_int_equal(fake_calls("cuptiCheckpointSave"), 0);
}

static void a_pass_grows_to_hold_a_long_run(void **state) {
    (void)state;
    ks_session *session = open_passes(2, KS_REPLAY_FUNCTION);
    do {
        for (int at = 0; at < 100; at++)
            measure(session, "a", "k", 1 + at);
    } while (must_repeat(session));
    ks_profile *profile = finish(session);
    assert_int_equal(profile->activities.count, 100);
    for (size_t row = 0; row < 100; row++)
        assert_int_equal(value_of(profile, row, 0) + value_of(profile, row, 1), 2 * (1 + row));
    ks_profile_free(profile);
}

static void passes_that_differ_are_an_error(void **state) {
    (void)state;
    const struct {
        const char *region;
        fake_kernel kernel;
        int count;
        const char *fragment;
    } second_passes[] = {
        {"a", {.name = "other"}, 1, "different kernels"},
        {"a", {"k", .grid = {2}}, 1, "different kernels"},
        {"a", {.name = "k"}, 2, "launched more"},
        {"a", {.name = "k"}, 0, "launched fewer"},
        {"b", {.name = "k"}, 1, "different annotations"},
    };
    for (size_t at = 0; at < KS_COUNT(second_passes); at++) {
        ks_session *session = open_passes(2, KS_REPLAY_FUNCTION);
        measure(session, "a", "k", 10);
        assert_true(must_repeat(session));
        ks_session_begin_region(session, second_passes[at].region, NULL);
        for (int count = 0; count < second_passes[at].count; count++)
            fake_launch(&second_passes[at].kernel);
        assert_refused(session, second_passes[at].fragment);
    }
}

static void finishing_before_the_last_pass_is_an_error(void **state) {
    (void)state;
    ks_session *session = open_passes(2, KS_REPLAY_FUNCTION);
    ks_profile *profile;
    measure(session, "a", "k", 10);
    assert_fails(ks_session_finish(session, &profile), KS_ERROR_STATE, "need 2 passes");
    ks_session_close(session);
}

static void a_range_sums_its_kernels_and_graphs_after_one_eviction(void **state) {
    (void)state;
    const fake_kernel nodes[] = {{"x", .duration_ns = 1}, {"y", .duration_ns = 20}};
    ks_session *session = open_passes(2, KS_REPLAY_RANGE);
    do {
        assert_ok(ks_session_begin_region(session, "a", NULL));
        fake_launch_graph(nodes, 2, 1);
        launch("k", 300);
        assert_ok(ks_session_end_region(session));
        launch_strays(1);
    } while (must_repeat(session));
    assert_launches(finish(session), "0:range=321,321");
    assert_string_equal(fake_history(), EVICT "x y k stray " EVICT "x y k stray");
}

static void a_graph_is_refused_kernel_by_kernel(void **state) {
    (void)state;
    for (size_t passes = 1; passes <= 2; passes++) {
        ks_session *session = open_passes(passes, KS_REPLAY_KERNEL);
        assert_ok(ks_session_begin_region(session, "a", NULL));
        fake_launch_graph(&(fake_kernel){.name = "x"}, 1, 0);
        assert_refused(session, "replay_mode=\"range\"");
    }
}

static void a_capture_between_runs_stays_whole(void **state) {
    (void)state;
    for (size_t passes = 1; passes <= 2; passes++) {
        for (ks_replay_mode mode = KS_REPLAY_KERNEL; mode <= KS_REPLAY_FUNCTION; mode++) {
            ks_session *session = open_passes(passes, mode);
            do {
                measure(session, "a", "k", 10);
                fake_begin_capture(1);
                assert_ok(ks_session_begin_region(session, "captured", NULL));
                fake_launch(&(fake_kernel){"node", .stream = 1});
                assert_ok(ks_session_end_region(session));
                assert_int_equal(fake_end_capture(1), 1);
                measure(session, "b", "k", 20);
            } while (must_repeat(session));
            ks_profile *profile = finish(session);
            assert_int_equal(profile->activities.count, 2);
            assert_int_equal(value_of(profile, 1, passes - 1), 20);
            ks_profile_free(profile);
        }
    }
}

static void a_counter_that_overflowed_is_absent_with_a_reason(void **state) {
    (void)state;
    ks_session *session = open_passes(1, KS_REPLAY_KERNEL);
    assert_ok(ks_session_begin_region(session, "a", NULL));
    fake_launch(&(fake_kernel){"k", .counters = "dram__bytes_read.sum=inf"});
    assert_ok(ks_session_end_region(session));
    ks_profile *profile = finish(session);
    assert_true(isnan(profile->values.rows[0].value));
    assert_non_null(strstr(profile->values.rows[0].reason, "overflowed"));
    ks_profile_free(profile);
}

static void *launch_slowly(void *unused) {
    fake_launch(&(fake_kernel){"slow", .stream = 1, .call_ms = 60, .adds = 100});
    return unused;
}

static void a_launch_under_way_as_a_region_begins_is_neither_counted_nor_undone(void **state) {
    (void)state;
    for (size_t passes = 1; passes <= 2; passes++) {
        fake_reset();
        ks_session *session = open_passes(passes, KS_REPLAY_KERNEL);
        pthread_t thread;
        pthread_create(&thread, NULL, launch_slowly, NULL);
        while (fake_calls("cuStreamIsCapturing") == 0) /* until the listener has heard it */
            usleep(100);
        assert_ok(ks_session_begin_region(session, "a", NULL));
        fake_launch(&(fake_kernel){"k", 10, .call_ms = 120, .adds = 1});
        pthread_join(thread, NULL);
        ks_status status = ks_session_end_region(session);
        assert_int_equal(fake_get("memory"), 101);
        assert_ok(status);
        assert_launches(finish(session), passes == 1 ? "0:k=10" : "0:k=10,10");
    }
}

static void another_threads_launches_never_get_the_wrong_counters(void **state) {
    (void)state;
    for (int turn = 0; turn < 40; turn++) {
        ks_session *session = open_passes(1 + turn % 2, KS_REPLAY_KERNEL);
        start_background_launches();
        for (int run = 0; run < 10; run++)
            measure(session, "a", "own", 77);
        ks_profile *profile = finish(session);
        stop_background_launches();
        assert_int_equal(count_launches(profile, "own", 77), 10);
        assert_int_equal(count_launches(profile, "background", 5), profile->activities.count - 10);
        ks_profile_free(profile);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DOUBLES(one_pass_keeps_its_place_among_any_number_of_strays),
        ON_DOUBLES(kernel_replay_starts_each_pass_cold_and_applies_the_kernel_once),
        ON_DOUBLES(only_the_first_replayed_launch_pays_for_an_extra_restore),
        ON_DOUBLES(kernel_replay_leaves_the_caches_alone_if_asked),
        ON_DOUBLES(kernel_replay_refuses_a_collective_and_lets_it_run_once),
        ON_DOUBLES(a_launch_that_the_driver_refuses_shifts_nothing),
        ON_DOUBLES(function_replay_repeats_the_runs_under_the_same_ids),
        ON_DOUBLES(a_pass_grows_to_hold_a_long_run),
        ON_DOUBLES(passes_that_differ_are_an_error),
        ON_DOUBLES(finishing_before_the_last_pass_is_an_error),
        ON_DOUBLES(a_range_sums_its_kernels_and_graphs_after_one_eviction),
        ON_DOUBLES(a_graph_is_refused_kernel_by_kernel),
        ON_DOUBLES(a_capture_between_runs_stays_whole),
        ON_DOUBLES(a_counter_that_overflowed_is_absent_with_a_reason),
        ON_DOUBLES(a_launch_under_way_as_a_region_begins_is_neither_counted_nor_undone),
        ON_DOUBLES(another_threads_launches_never_get_the_wrong_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
