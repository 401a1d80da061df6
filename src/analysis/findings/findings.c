#include "analysis/findings/findings.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/explain/kernel_facts.h"
#include "analysis/findings/rules.h"
#include "analysis/hotspots/rows.h"
#include "analysis/timeline/timeline.h"
#include "cubin/framework.h"

#define ENTRY(function, id, scope, kind, topic)                                                    \
    {function, KS_SCOPE_##scope, id, KS_KIND_##kind, topic},

static const struct rule {
    ks_rule_function *apply;
    ks_rule_scope scope;
    const char *id, *kind, *topic;
} rules[] = {KS_RULES(ENTRY)};

static const char *const scope_names[] = {"profile",  "sweep",   "totals", "timeline",
                                          "counters", "samples", "lines",  "kernel",
                                          "calls",    "median",  "ratio"};

static const ks_field fields[] = {
    KS_FIELD(ks_finding, rule),         KS_FIELD(ks_finding, kernel),
    KS_FIELD(ks_finding, annotation),   KS_FIELD(ks_finding, config),
    KS_FIELD(ks_finding, file),         KS_FIELD(ks_finding, line),
    KS_FIELD(ks_finding, function),     KS_FIELD(ks_finding, source),
    KS_FIELD(ks_finding, evidence),     KS_FIELD(ks_finding, advice),
    KS_FIELD(ks_finding, headline),     KS_FIELD(ks_finding, detail),
    KS_FIELD(ks_finding, kind),         KS_FIELD(ks_finding, topic),
    KS_FIELD(ks_finding, scope),        KS_FIELD(ks_finding, subject),
    KS_FIELD(ks_finding, count),        KS_FIELD(ks_finding, limit),
    KS_FIELD(ks_finding, bottleneck),   KS_FIELD(ks_finding, next_limit),
    KS_FIELD(ks_finding, speedup),      KS_FIELD(ks_finding, speedup_low),
    KS_FIELD(ks_finding, speedup_high), KS_FIELD(ks_finding, warp_time_pct),
    KS_FIELD(ks_finding, time_ns),      KS_FIELD(ks_finding, saved_ns),
    KS_FIELD(ks_finding, gain),         KS_FIELD(ks_finding, next_step)};
const ks_schema ks_findings_schema = KS_SCHEMA(findings, ks_finding, fields);

static ks_finding subject_of(const ks_facts *facts) {
    ks_finding about = {.subject = KS_NONE, .time_ns = NAN};
    if (facts->kernel) {
        about.subject = facts->kernel->number;
        about.kernel = facts->kernel->label;
        about.annotation = facts->kernel->annotation;
        about.config = facts->kernel->config;
        about.time_ns = facts->kernel->time_ns;
    } else if (facts->timeline) {
        about.time_ns = facts->timeline->wall_ns / (double)facts->timeline->gpus.count;
    } else if (facts->subjects) {
        const ks_subject *subject = &facts->subjects->list.items[facts->subject];
        about.subject = (int64_t)facts->subject;
        about.kernel = subject->kernel;
        about.annotation = subject->annotation;
        about.config = subject->config;
    } else if (facts->analysis) {
        about.subject = facts->analysis->listing.id;
        about.kernel = facts->analysis->label;
        ks_region_labels(&facts->analysis->listing, &about.config, &about.annotation);
    }
    return about;
}

ks_status ks_findings_apply(ks_findings *found, ks_rule_scope scope, const ks_facts *facts) {
    found->list.schema = &ks_findings_schema;
    found->defaults = subject_of(facts);
    found->defaults.scope = scope_names[scope];
    bool has_limit = false;
    for (const struct rule *rule = rules; rule < rules + KS_COUNT(rules); rule++) {
        bool is_limit = rule->scope == scope && strcmp(rule->kind, KS_KIND_LIMIT) == 0;
        if (found->status != KS_OK || rule->scope != scope || (is_limit && has_limit))
            continue;
        found->defaults.rule = rule->id;
        found->defaults.kind = rule->kind;
        found->defaults.topic = rule->topic;
        size_t earlier = found->list.count;
        rule->apply(facts, found);
        has_limit |= is_limit && found->list.count > earlier;
    }
    return found->status;
}

void ks_findings_clear(ks_findings *found) {
    ks_table_clear(&found->list.table);
    ks_map_clear(&found->texts);
    *found = (ks_findings){0};
}

ks_status ks_findings_hand_over(ks_findings *found, ks_status status, ks_table **table) {
    if (status == KS_OK)
        status = ks_table_new(&ks_findings_schema, table);
    if (status == KS_OK) {
        **table = found->list.table;
        found->list.table = (ks_table){0};
    }
    ks_findings_clear(found);
    return status;
}

bool ks_findings_check(ks_findings *found, ks_status status) {
    if (found->status == KS_OK)
        found->status = status;
    return found->status == KS_OK;
}

static const char *either(const char *given, const char *otherwise) {
    return given ? given : otherwise;
}

void ks_findings_add(ks_findings *found, ks_finding finding) {
    const ks_finding *defaults = &found->defaults;
    finding.rule = either(finding.rule, defaults->rule);
    finding.kernel = either(finding.kernel, defaults->kernel);
    finding.annotation = either(finding.annotation, defaults->annotation);
    finding.config = either(finding.config, defaults->config);
    finding.kind = defaults->kind;
    finding.topic = defaults->topic;
    finding.scope = defaults->scope;
    finding.subject = defaults->subject;
    finding.line = finding.line > 0 ? finding.line : KS_NONE;
    finding.count = 1;
    if (finding.speedup == 0)
        finding.speedup = finding.speedup_low = finding.speedup_high = finding.warp_time_pct = NAN;
    finding.time_ns = defaults->time_ns;
    finding.saved_ns = finding.time_ns * (1 - 1 / finding.speedup);
    finding.evidence = finding.detail = either(finding.detail, "");
    if (finding.headline)
        finding.evidence = ks_findings_printf(found, "%s.%s%s", finding.headline,
                                              *finding.detail ? " " : "", finding.detail);
    ks_findings_check(found, ks_table_push(&found->list.table, &finding));
}

/* Frees `text`, which is NULL if memory ran out. */
static const char *keep(ks_findings *found, char *text) {
    const char *kept = text ? ks_map_intern(&found->texts, text) : NULL;
    free(text);
    if (!kept)
        ks_findings_check(found, ks_out_of_memory());
    return either(kept, "");
}

const char *ks_findings_printf(ks_findings *found, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return keep(found, size < 0 ? NULL : text);
}

ks_finding ks_findings_split(ks_findings *found, const char *message) {
    const char *last = NULL;
    for (const char *stop = strstr(message, ". "); stop && stop[2]; stop = strstr(last, ". "))
        last = stop + 2;
    if (!last)
        return (ks_finding){.detail = message};
    return (ks_finding){.detail =
                            ks_findings_printf(found, "%.*s", (int)(last - message) - 1, message),
                        .advice = last};
}

const char *ks_findings_name(ks_findings *found, const char *text, size_t most) {
    if (*ks_utf8_skip(text, most)) {
        const char *tail = text;
        for (const char *end = ks_utf8_skip(text, most / 3 - 1); *end; end = ks_utf8_skip(end, 1))
            tail = ks_utf8_skip(tail, 1);
        int head = (int)(ks_utf8_skip(text, most * 2 / 3) - text);
        text = ks_findings_printf(found, "%.*s\u2026%s", head, text, tail);
    }
    ks_text visible = {0};
    char *name;
    ks_text_add_visible(&visible, text);
    ks_text_finish(&visible, &name);
    return keep(found, name);
}

const char *ks_findings_place(ks_findings *found, const char *file, int64_t line) {
    char room[KS_FILE_LABEL_SIZE];
    const char *name = ks_findings_name(found, ks_file_label(file, room), 80);
    return *name ? ks_findings_printf(found, "%s:%" PRId64, name, line) : name;
}

const char *ks_findings_label(ks_findings *found, const char *first, const char *second,
                              const char *third, size_t most) {
    const char *parts[] = {first, strcmp(second, first) != 0 ? second : "",
                           strcmp(third, first) != 0 && strcmp(third, second) != 0 ? third : ""};
    const char *label = "";
    for (size_t at = 0; at < KS_COUNT(parts); at++)
        if (*parts[at])
            label = ks_findings_printf(found, "%s%s%s", label, *label ? " \u00b7 " : "",
                                       ks_findings_name(found, parts[at], most));
    return label;
}
