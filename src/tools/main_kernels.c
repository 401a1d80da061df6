#include "tools/main_kernels.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/launch_index.h"
#include "base/phrase.h"
#include "capture/injection/shapes.h"
#include "capture/sampling/choice.h"
#include "frameworks/functors.h"
#include "kernelscope/explain.h"

enum {
    MOST_CHOSEN = 5,
    ENOUGH_PERCENT = 90,
    MOST_NAMED = 3
};

/* Measuring tells kernels apart by their symbols, so each symbol's shapes and codes count as one.
 */
typedef struct candidate {
    const ks_kernel *kernel; /* in the shape with the most time */
    double ns, main_ns;
} candidate;

typedef KS_ARRAY(candidate) candidates;

static int by_time(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->ns != b->ns)
        return a->ns > b->ns ? -1 : 1;
    return (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

static ks_status add_group(const ks_launch_index *index, size_t group, ks_map *positions,
                           candidates *found) {
    const ks_profile *profile = index->profile;
    const ks_kernel *kernel = &profile->kernels.rows[ks_launch_index_first(index, group)->kernel];
    const char *symbol = kernel->mangled_name;
    const ks_groups *groups = &index->groups;
    double ns = 0;
    for (size_t at = groups->starts[group]; at < groups->starts[group + 1]; at++) {
        const ks_activity *launch = &profile->activities.rows[groups->items[at]];
        ns += (double)(launch->end_ns - launch->start_ns);
    }
    int64_t position = ks_map_get(positions, symbol, strlen(symbol));
    if ((uint64_t)position < found->count) {
        candidate *known = &found->items[position];
        *known = ns > known->main_ns ? (candidate){kernel, known->ns + ns, ns}
                                     : (candidate){known->kernel, known->ns + ns, known->main_ns};
        return KS_OK;
    }
    ks_status status = ks_map_put(positions, symbol, strlen(symbol), (int64_t)found->count);
    return status == KS_OK ? ks_array_push(found, (candidate){kernel, ns, ns}) : status;
}

static ks_status list_candidates(const ks_profile *profile, candidates *found) {
    ks_launch_index index;
    ks_map positions = {0};
    ks_status status = ks_launch_index_build(profile, (ks_launch_query){KS_BY_SHAPE}, &index);
    for (size_t group = 0; status == KS_OK && group < index.groups.count; group++)
        status = add_group(&index, group, &positions, found);
    ks_map_clear(&positions);
    ks_launch_index_clear(&index);
    if (status != KS_OK)
        return status;
    if (found->count == 0)
        return ks_fail(KS_ERROR_NO_WORK, "There is nothing to explain, as no kernel was launched. "
                                         "Check that the work runs on the GPU every time.");
    qsort(found->items, found->count, sizeof *found->items, by_time);
    return KS_OK;
}

/* Leaves only those that match in `found`. */
static ks_status match(candidates *found, const char *pattern, ks_main_kernels *kernels) {
    ks_choice choice;
    ks_status status = ks_choice_init(&choice, pattern, NULL, 0);
    size_t kept = 0;
    for (size_t at = 0; status == KS_OK && at < found->count; at++) {
        const char *symbol = found->items[at].kernel->mangled_name;
        bool is_match;
        status = ks_choice_test(&choice, symbol, &is_match);
        if (status == KS_OK && is_match)
            found->items[kept++] = found->items[at];
        else if (status == KS_OK)
            status = ks_array_push(&kernels->others, symbol);
    }
    found->count = kept;
    if (status == KS_OK && kept == 0)
        status = ks_fail(KS_ERROR_ARGUMENT,
                         "No kernel matches '%s'. Choose among those that were launched: %s.",
                         pattern, choice.passed_over.bytes.items);
    ks_choice_clear(&choice);
    return status;
}

static double sum_ns(const candidate *first, size_t count) {
    double ns = 0;
    for (size_t at = 0; at < count; at++)
        ns += first[at].ns;
    return ns;
}

static ks_status warn_of_rest(ks_profile *profile, const candidate *rest, size_t count,
                              double all_ns) {
    ks_text list = {0};
    for (size_t at = 0; at < count && at < MOST_NAMED; at++) {
        ks_text_printf(&list, "%s%.100s", at ? ", " : "", rest[at].kernel->name);
        ks_text_add_functor(&list, rest[at].kernel->full_name);
    }
    if (count > MOST_NAMED)
        ks_text_printf(&list, " and %zu more", count - MOST_NAMED);
    char *names;
    ks_status status = ks_text_finish(&list, &names);
    if (status == KS_OK)
        status = ks_profile_warn(
            profile, KS_NONE, "left_out",
            "Kernels with %s of the time were not looked at closely: %s. To see one, "
            "measure again and choose it by name.",
            ks_phrase_percent(100 * sum_ns(rest, count) / all_ns).text, names);
    free(names);
    return status;
}

ks_status ks_main_kernels_choose(ks_profile *timed, const char *pattern, size_t count,
                                 ks_main_kernels *kernels) {
    candidates found = {0};
    ks_status status = list_candidates(timed, &found);
    double all_ns = sum_ns(found.items, found.count), chosen_ns = 0;
    if (status == KS_OK)
        status = match(&found, pattern, kernels);
    double enough_ns = sum_ns(found.items, found.count) * ENOUGH_PERCENT / 100;
    for (size_t at = 0; status == KS_OK && at < found.count; at++) {
        const char *symbol = found.items[at].kernel->mangled_name;
        bool is_chosen =
            count ? at < count : at == 0 || (at < MOST_CHOSEN && chosen_ns < enough_ns);
        status = is_chosen ? ks_array_push(&kernels->chosen, found.items[at].kernel)
                           : ks_array_push(&kernels->others, symbol);
        chosen_ns += found.items[at].ns;
    }
    size_t taken = kernels->chosen.count;
    if (status == KS_OK && taken < found.count)
        status = warn_of_rest(timed, found.items + taken, found.count - taken, all_ns);
    free(found.items);
    return status;
}

void ks_main_kernels_clear(ks_main_kernels *kernels) {
    free((void *)kernels->chosen.items);
    free((void *)kernels->others.items);
}

ks_status ks_explain_choose(ks_profile *timed, size_t count, char **shapes) {
    if (!timed || !shapes)
        return ks_fail(KS_ERROR_ARGUMENT, "Give a profile and a place for the list.");
    *shapes = NULL;
    ks_main_kernels kernels = {0};
    ks_status status = ks_main_kernels_choose(timed, NULL, count, &kernels);
    ks_text text = {0};
    for (size_t at = 0; status == KS_OK && at < kernels.chosen.count; at++)
        ks_shapes_add(&text, kernels.chosen.items[at]);
    ks_main_kernels_clear(&kernels);
    return status == KS_OK ? ks_text_finish(&text, shapes) : status;
}
