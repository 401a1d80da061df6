/* The contract of kernelscope/session.h, for timing. */
#include "on_doubles/fixture.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "on_doubles/program.h"

#define EVICT "kernelscope_evict "

static void each_launch_belongs_to_its_config_run_and_region(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    int64_t config, region;
    launch("before", 9);
    measure(session, "first", "k", 100);
    for (int size = 1; size <= 2; size++) {
        assert_ok(ks_session_add_config(session, size == 1 ? "small" : "large", &config));
        assert_ok(ks_session_begin_run(session, config, 7));
        assert_ok(ks_session_begin_region(session, "sized", &region));
        assert_int_equal(region, size);
        for (int repeat = 0; repeat < size; repeat++)
            launch("k", INT64_C(1000) * size + repeat);
        assert_ok(ks_session_end_region(session));
        launch("between", 9);
    }
    ks_profile *profile = finish(session);
    assert_int_equal(profile->regions.rows[0].config, KS_NONE);
    assert_int_equal(profile->regions.rows[0].run, 0);
    assert_string_equal(profile->configs.rows[profile->regions.rows[2].config].label, "large");
    assert_int_equal(profile->regions.rows[2].run, 7);
    assert_int_equal(profile->kernels.count, 1);
    assert_launches(profile, "0:k=100 1:k=1000 2:k=2000 2:k=2001");
}

static void a_kernel_keeps_its_names_and_shape_by_every_launch_call(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    fake_kernel kernel = {"_ZN2ns4fillIfEEvPT_",     .grid = {4, 3, 2},
                          .block = {32, 2},          .registers = 40,
                          .static_shared_bytes = 64, .dynamic_shared_bytes = 128};
    assert_ok(ks_session_begin_region(session, "a", NULL));
    for (kernel.api = FAKE_LAUNCH; kernel.api <= FAKE_LAUNCH_COOPERATIVE; kernel.api++)
        fake_launch(&kernel);
    kernel.cluster[0] = kernel.cluster[1] = kernel.cluster[2] = 1;
    fake_launch(&kernel);
    assert_ok(ks_session_end_region(session));
    ks_profile *profile = finish(session);
    assert_int_equal(profile->kernels.count, 2);
    const ks_kernel *seen = profile->kernels.rows;
    assert_string_equal(seen->full_name, "void ns::fill<float>(float*)");
    const int64_t shape[] = {4, 3, 2, 32, 2, 1, 0, 0, 0, 40, 64, 128};
    assert_memory_equal(&seen->grid_x, shape, sizeof shape);
    assert_int_equal(seen[1].cluster_x, 1);
    assert_launches(profile, "0:fill=1000 0:fill=1000 0:fill=1000 0:fill=1000");
}

static void eviction_follows_the_cache_control(void **state) {
    (void)state;
    const char *expected[] = {[KS_CACHE_ALL] = "outside " EVICT "a " EVICT "b",
                              [KS_CACHE_NONE] = "outside a b",
                              [KS_CACHE_REGION] = "outside " EVICT "a b"};
    for (ks_cache_control control = 0; control < KS_COUNT(expected); control++) {
        fake_reset();
        ks_session *session = open_session((ks_session_options){.cache_control = control});
        launch("outside", 1);
        assert_ok(ks_session_begin_region(session, "r", NULL));
        launch("a", 10);
        launch("b", 20);
        assert_ok(ks_session_end_region(session));
        assert_launches(finish(session), "0:a=10 0:b=20");
        assert_string_equal(fake_history(), expected[control]);
    }
}

static void ignored_kernels_go_by_any_name_and_are_not_evicted_for(void **state) {
    (void)state;
    const char *names[] = {"fill", "void ns::fill<float>(float*)", "_ZN2ns4fillIfEEvPT_"};
    for (size_t at = 0; at < KS_COUNT(names); at++) {
        fake_reset();
        ks_session *session = open_session(
            (ks_session_options){.ignored_kernels = &names[at], .ignored_kernel_count = 1});
        measure(session, "a", names[2], 10);
        measure(session, "b", "fill_more", 20);
        assert_launches(finish(session), "1:fill_more=20");
        assert_string_equal(fake_history(), "_ZN2ns4fillIfEEvPT_ " EVICT "fill_more");
    }
}

static void copies_are_recorded_only_on_request(void **state) {
    (void)state;
    for (int wanted = 0; wanted <= 1; wanted++) {
        ks_session *session = open_session((ks_session_options){.record_copies = wanted});
        fake_copy(1, 1, 0);
        assert_ok(ks_session_begin_region(session, "a", NULL));
        fake_copy(4096, 300, 0);
        launch("k", 10);
        fake_memset(64, 200, 0);
        assert_ok(ks_session_end_region(session));
        ks_profile *profile = finish(session);
        assert_int_equal(profile->activities.rows[0].bytes, wanted ? 4096 : KS_NONE);
        assert_launches(profile, wanted ? "0:copy=300 0:k=10 0:memset=200" : "0:k=10");
    }
}

static void a_side_stream_that_is_never_joined_is_waited_for(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    assert_ok(ks_session_begin_region(session, "a", NULL));
    fake_launch(&(fake_kernel){"slow", 30000000, .stream = 3});
    launch("quick", 10);
    assert_ok(ks_session_end_region(session));
    assert_launches(finish(session), "0:slow=30000000 0:quick=10");
}

static void a_graph_gives_each_node_after_one_eviction(void **state) {
    (void)state;
    const fake_kernel nodes[] = {{"a", .duration_ns = 10}, {"b", .duration_ns = 20}};
    const fake_kernel stray = {"stray", .duration_ns = 5000000};
    ks_session *session = open_session((ks_session_options){0});
    for (int run = 0; run < 2; run++) {
        fake_launch_graph(&stray, 1, 2);
        assert_ok(ks_session_begin_region(session, "graph", NULL));
        fake_launch_graph(nodes, 2, 1);
        assert_ok(ks_session_end_region(session));
    }
    assert_launches(finish(session), "0:a=10 0:b=20 1:a=10 1:b=20");
    assert_string_equal(fake_history(), "stray " EVICT "a b stray " EVICT "a b");
}

static void a_region_during_stream_capture_leaves_the_capture_whole(void **state) {
    (void)state;
    for (ks_cache_control control = KS_CACHE_ALL; control <= KS_CACHE_REGION; control++) {
        ks_session *session = open_session((ks_session_options){.cache_control = control});
        fake_begin_capture(1);
        assert_ok(ks_session_begin_region(session, "captured", NULL));
        fake_launch(&(fake_kernel){"node", .stream = 1});
        assert_ok(ks_session_end_region(session));
        assert_int_equal(fake_end_capture(1), 1);
        measure(session, "real", "k", 10);
        assert_launches(finish(session), "1:k=10");
    }
}

static void a_launch_beside_a_capture_is_measured_and_harmless(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    fake_begin_capture(1);
    measure(session, "a", "k", 10);
    assert_int_equal(fake_end_capture(1), 0);
    assert_launches(finish(session), "0:k=10");
}

static void a_range_spans_its_regions_kernels(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){.replay_mode = KS_REPLAY_RANGE});
    assert_ok(ks_session_begin_region(session, "a", NULL));
    fake_launch(&(fake_kernel){"long", 200000000, .stream = 1});
    launch("short", 10);
    assert_ok(ks_session_end_region(session));
    assert_launches(finish(session), "0:range=200000000");
    assert_string_equal(fake_history(), EVICT "long short");
}

static void several_gpus_and_contexts_are_told_apart(void **state) {
    (void)state;
    fake_set("devices", 2);
    ks_session *session = open_session((ks_session_options){0});
    measure(session, "first", "k", 10);
    fake_use_device(1);
    measure(session, "second", "k", 20);
    fake_create_context(0);
    measure(session, "short-lived", "k", 30);
    fake_destroy_context();
    fake_create_context(1); /* at the address of the one before */
    measure(session, "its successor", "k", 40);
    ks_profile *profile = finish(session);
    for (size_t at = 0; at < profile->activities.count; at++)
        assert_int_equal(profile->devices.rows[profile->activities.rows[at].device].ordinal,
                         at % 2);
    assert_launches(profile, "0:k=10 1:k=20 2:k=30 3:k=40");
}

static void a_failed_region_keeps_its_launches_and_its_reason(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    assert_ok(ks_session_begin_region(session, "a", NULL));
    launch("k", 10);
    assert_int_not_equal(fake_launch(&(fake_kernel){"refused", .block = {2048}}), 0);
    assert_ok(ks_session_fail_region(session, "too many threads"));
    measure(session, "b", "k", 20);
    ks_profile *profile = finish(session);
    assert_string_equal(profile->regions.rows[0].status, KS_REGION_FAILED);
    assert_string_equal(profile->regions.rows[0].reason, "too many threads");
    assert_string_equal(profile->regions.rows[1].status, KS_REGION_OK);
    assert_launches(profile, "0:k=10 1:k=20");
}

static void peeking_shows_the_work_so_far(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    const ks_profile *so_far;
    for (size_t count = 1; count <= 3; count++) {
        measure(session, "a", "k", 10);
        assert_ok(ks_session_peek(session, &so_far));
        assert_int_equal(so_far->activities.count, count);
    }
    assert_launches(finish(session), "0:k=10 1:k=10 2:k=10");
}

static void a_call_out_of_order_is_refused_and_harms_nothing(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0}), *second;
    ks_profile *profile;
    assert_fails(ks_session_end_region(session), KS_ERROR_STATE, "No region");
    assert_fails(ks_session_begin_run(session, 5, 0), KS_ERROR_ARGUMENT, "no config 5");
    assert_fails(ks_session_begin_region(session, NULL, NULL), KS_ERROR_ARGUMENT, "name");
    assert_ok(ks_session_begin_region(session, "outer", NULL));
    assert_fails(ks_session_begin_region(session, "inner", NULL), KS_ERROR_STATE, "'outer'");
    assert_fails(ks_session_finish(session, &profile), KS_ERROR_STATE, "still open");
    assert_fails(ks_session_open(NULL, &second), KS_ERROR_BUSY, "Another Kernelscope");
    assert_fails(ks_detach(), KS_ERROR_BUSY, "Another Kernelscope");
    assert_fails(ks_prepare(), KS_ERROR_BUSY, "Another Kernelscope");
    launch("k", 10);
    assert_ok(ks_session_end_region(session));
    assert_ok(ks_session_finish(session, &profile));
    assert_fails(ks_session_begin_run(session, KS_NONE, 0), KS_ERROR_STATE, "finished");
    ks_session_close(session);
    assert_launches(profile, "0:k=10");
}

static void bad_options_are_refused(void **state) {
    (void)state;
    const ks_session_options bad[] = {
        {.size = 0},
        {sizeof *bad, .cache_control = 9},
        {sizeof *bad, .replay_mode = -1},
        {sizeof *bad, .metric_count = 1},
        {sizeof *bad, .ignored_kernel_count = 1},
        {sizeof *bad, .ignored_kernels = (const char *[]){NULL}, .ignored_kernel_count = 1},
        {sizeof *bad, .thermal = &(ks_thermal_options){0}},
    };
    for (size_t at = 0; at < KS_COUNT(bad); at++) {
        ks_session *session;
        assert_int_equal(ks_session_open(&bad[at], &session), KS_ERROR_ARGUMENT);
        assert_null(session);
    }
    assert_int_equal(ks_session_end_region(NULL), KS_ERROR_ARGUMENT);
    ks_session_close(NULL);
}

static void closing_in_mid_region_leaves_nothing_for_the_next_session(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){.clock_control = KS_CLOCK_BASE});
    assert_ok(ks_session_begin_region(session, "abandoned", NULL));
    launch("old", 5000000);
    ks_session_close(session);
    assert_string_equal(fake_leaks(), "");
    session = open_session((ks_session_options){0});
    measure(session, "a", "new", 10);
    assert_launches(finish(session), "0:new=10");
}

static void a_failure_inside_a_launch_comes_from_every_later_call(void **state) {
    (void)state;
    fake_set("free_bytes", 1024);
    ks_session *session = open_session((ks_session_options){0});
    ks_profile *profile;
    assert_ok(ks_session_begin_region(session, "a", NULL));
    launch("k", 10);
    assert_fails(ks_session_end_region(session), KS_ERROR_MEMORY, "cache_control=\"none\"");
    assert_fails(ks_session_finish(session, &profile), KS_ERROR_MEMORY, "cache_control=\"none\"");
    assert_null(profile);
    ks_session_close(session);
    assert_string_equal(fake_history(), "k");
}

static void a_kernel_that_faults_is_named_as_the_cause(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    ks_profile *profile;
    assert_ok(ks_session_begin_region(session, "a", NULL));
    fake_launch(&(fake_kernel){"k", .faults = true});
    ks_session_end_region(session);
    assert_fails(ks_session_finish(session, &profile), KS_ERROR_VENDOR, "A kernel faulted");
    ks_session_close(session);
}

static void another_profiler_is_displaced_only_on_request(void **state) {
    (void)state;
    ks_session *session;
    fake_set("rival", 1);
    assert_fails(ks_session_open(NULL, &session), KS_ERROR_BUSY, "Another profiler");
    assert_int_equal(fake_get("rival"), 1);
    session = open_session((ks_session_options){.take_over = true});
    measure(session, "a", "k", 10);
    assert_launches(finish(session), "0:k=10");
}

static void a_clock_that_another_profiler_left_is_replaced_each_time(void **state) {
    (void)state;
    for (int turn = 0; turn < 2; turn++) {
        fake_set("rival_clock", 1);
        ks_session *session = open_session((ks_session_options){0});
        measure(session, "a", "k", 10);
        assert_launches(finish(session), "0:k=10");
    }
    assert_int_equal(fake_calls("cuptiFinalize"), 0);
    assert_ok(ks_detach());
    assert_int_equal(fake_calls("cuptiFinalize"), 1);
}

static void preparing_leaves_cupti_free(void **state) {
    (void)state;
    assert_ok(ks_prepare());
    assert_int_equal(fake_calls("cuptiUnsubscribe"), 1);
    ks_session *session = open_session((ks_session_options){0});
    measure(session, "a", "k", 10);
    assert_launches(finish(session), "0:k=10");
}

static void our_own_clock_is_registered_only_once(void **state) {
    (void)state;
    for (int turn = 0; turn < 3; turn++)
        ks_session_close(open_session((ks_session_options){0}));
    assert_int_equal(fake_calls("cuptiActivityRegisterTimestampCallback"), 1);
}

static void a_forked_child_makes_no_cupti_call(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0}), *own;
    measure(session, "a", "k", 10);
    if (fork() == 0) {
        fake_fail_nth_call(1);
        bool refused = ks_session_begin_region(session, "b", NULL) == KS_ERROR_UNSUPPORTED;
        ks_session_close(session);
        refused &= !fake_failed_call();
        fake_fail_nth_call(0);
        _exit(!refused || ks_session_open(NULL, &own) != KS_ERROR_UNSUPPORTED);
    }
    int status;
    wait(&status);
    assert_int_equal(status, 0);
    assert_launches(finish(session), "0:k=10");
}

enum {
    THREADS = 3,
    LAUNCHES = 3000 /* a thread; enough to fill buffers on the way */
};

static void *launch_many(void *stream) {
    for (int count = 0; count < LAUNCHES; count++)
        fake_launch(&(fake_kernel){"k", 10 + *(int *)stream, .stream = *(int *)stream});
    return NULL;
}

static void launches_count_from_every_thread(void **state) {
    (void)state;
    ks_session *session = open_session((ks_session_options){0});
    pthread_t threads[THREADS];
    int streams[THREADS], counts[THREADS] = {0};
    assert_ok(ks_session_begin_region(session, "a", NULL));
    for (int at = 0; at < THREADS; at++) {
        streams[at] = at;
        pthread_create(&threads[at], NULL, launch_many, &streams[at]);
    }
    for (int at = 0; at < THREADS; at++)
        pthread_join(threads[at], NULL);
    assert_ok(ks_session_end_region(session));
    ks_profile *profile = finish(session);
    for (size_t at = 0; at < profile->activities.count; at++) {
        const ks_activity *activity = &profile->activities.rows[at];
        assert_in_range(activity->end_ns - activity->start_ns, 10, 10 + THREADS - 1);
        counts[activity->end_ns - activity->start_ns - 10]++;
    }
    assert_memory_equal(counts, ((int[]){LAUNCHES, LAUNCHES, LAUNCHES}), sizeof counts);
    ks_profile_free(profile);
}

static void sessions_come_and_go_while_another_thread_launches(void **state) {
    (void)state;
    start_background_launches();
    for (int turn = 0; turn < 100; turn++) {
        ks_session *session = open_session((ks_session_options){.cache_control = turn % 3});
        measure(session, "a", "own", 77);
        ks_profile *profile = finish(session);
        assert_int_equal(count_launches(profile, "own", 77), 1);
        assert_int_equal(count_launches(profile, "background", 5), profile->activities.count - 1);
        ks_profile_free(profile);
    }
    stop_background_launches();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DOUBLES(each_launch_belongs_to_its_config_run_and_region),
        ON_DOUBLES(a_kernel_keeps_its_names_and_shape_by_every_launch_call),
        ON_DOUBLES(eviction_follows_the_cache_control),
        ON_DOUBLES(ignored_kernels_go_by_any_name_and_are_not_evicted_for),
        ON_DOUBLES(copies_are_recorded_only_on_request),
        ON_DOUBLES(a_side_stream_that_is_never_joined_is_waited_for),
        ON_DOUBLES(a_graph_gives_each_node_after_one_eviction),
        ON_DOUBLES(a_region_during_stream_capture_leaves_the_capture_whole),
        ON_DOUBLES(a_launch_beside_a_capture_is_measured_and_harmless),
        ON_DOUBLES(a_range_spans_its_regions_kernels),
        ON_DOUBLES(several_gpus_and_contexts_are_told_apart),
        ON_DOUBLES(a_failed_region_keeps_its_launches_and_its_reason),
        ON_DOUBLES(peeking_shows_the_work_so_far),
        ON_DOUBLES(a_call_out_of_order_is_refused_and_harms_nothing),
        ON_DOUBLES(bad_options_are_refused),
        ON_DOUBLES(closing_in_mid_region_leaves_nothing_for_the_next_session),
        ON_DOUBLES(a_failure_inside_a_launch_comes_from_every_later_call),
        ON_DOUBLES(a_kernel_that_faults_is_named_as_the_cause),
        ON_DOUBLES(another_profiler_is_displaced_only_on_request),
        ON_DOUBLES(a_clock_that_another_profiler_left_is_replaced_each_time),
        ON_DOUBLES(preparing_leaves_cupti_free),
        ON_DOUBLES(our_own_clock_is_registered_only_once),
        ON_DOUBLES(a_forked_child_makes_no_cupti_call),
        ON_DOUBLES(launches_count_from_every_thread),
        ON_DOUBLES(sessions_come_and_go_while_another_thread_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
