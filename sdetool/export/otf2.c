/* OTF2 has a file for each location. Here location N has the values of rank N, and the lanes come
 * after the ranks. An open file costs libotf2 a descriptor and megabytes of buffer, so everything
 * is spooled first, and the locations are then written one at a time. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "export/exporter.h"
#include "export/otf2_archive.h"
#include "export/spool.h"
#include "model/value.h"
#include "protocol/clock.h"
#include "util/memory.h"
#include "util/text.h"

enum {
    LONGEST_TEXT = 65535, /* a definition must fit in a chunk */
    EMPTY_STRING = 0,
    ROOT_NODE = 0,
    UNFINISHED_MARKER = 0,
};

enum attribute {
    UNFINISHED_ATTRIBUTE,
    EXACT_ATTRIBUTE,
};

/* The subject of each is an event's id. */
enum entry_kind {
    INTEGER,
    REAL,
    BEGUN,
    ENDED,
    UNFINISHED,
};

/* What an event is in the archive. OTF2 numbers each sort of definition from 0, without gaps. */
struct references {
    OTF2_MetricRef metric;
    OTF2_RegionRef region;
    OTF2_MarkerRef marker; /* 0 if it has none */
    bool is_metric, is_real;
};

struct state {
    OTF2_Archive *archive;
    struct spool spool;            /* a queue for each location */
    struct references *references; /* by event id */
    OTF2_MarkerWriter *markers;    /* NULL until there is one */
    OTF2_EvtWriter *events;        /* of the location that is being written */
    OTF2_AttributeList *attributes;
    OTF2_GlobalDefWriter *definitions;
    OTF2_StringRef string_count;
    OTF2_SystemTreeNodeRef node_count;
    void *hosts_by_name;
};

struct host {
    char *name;
    OTF2_SystemTreeNodeRef node;
};

static char *
name_of(const char *text, FILE *output)
{
    (void)output;
    return text_cut(text_printable(text), LONGEST_TEXT);
}

static OTF2_LocationRef
location_of(const struct trace *trace, const struct lane *lane)
{
    return trace->run->size + lane->id;
}

static void
begin(struct trace *trace)
{
    const struct run *run = trace->run;
    struct state *state = trace->state = new_zeroed(1, sizeof *state);
    OTF2_MarkerRef marker = UNFINISHED_MARKER;

    state->archive = archive_begin(trace->path);
    archive_check_system(
        spool_open(&state->spool, archive_draft_folder(), run->size + run->lanes.count));
    state->references = new_zeroed(run->events.count, sizeof *state->references);
    FOR_EACH(const struct event, event, &trace->events)
        state->references[event->id] = (struct references){.metric = (OTF2_MetricRef)event_index,
                                                           .marker = event->marks ? ++marker : 0,
                                                           .is_metric = true,
                                                           .is_real = event->was_real};
    FOR_EACH(const struct event, region, &trace->regions)
        state->references[region->id].region = (OTF2_RegionRef)region_index;
}

/* ---- While the recording is played ---- */

static void
write_marker(const struct trace *trace, OTF2_MarkerRef marker, OTF2_LocationRef location,
             const char *text, int64_t time)
{
    struct state *state = trace->state;

    if (!state->markers) {
        state->markers = archive_check_handle(OTF2_Archive_GetMarkerWriter(state->archive));
        archive_check(OTF2_MarkerWriter_WriteDefMarker(state->markers, UNFINISHED_MARKER, "region",
                                                       "unfinished", OTF2_SEVERITY_LOW));
        FOR_EACH(const struct event, event, &trace->events)
            if (state->references[event->id].marker)
                archive_check(OTF2_MarkerWriter_WriteDefMarker(
                    state->markers, state->references[event->id].marker, "mark",
                    trace->texts[event->id], OTF2_SEVERITY_NONE));
    }
    archive_check(OTF2_MarkerWriter_WriteMarker(state->markers, (OTF2_TimeStamp)time, 0, marker,
                                                OTF2_MARKER_SCOPE_LOCATION, location, text));
}

static void
write_mark(struct trace *trace, const struct rank_event *rank_event, uint64_t crossings,
           int64_t time)
{
    const struct state *state = trace->state;
    OTF2_MarkerRef marker = state->references[rank_event->event->id].marker;
    char text[40];

    snprintf(text, sizeof text, "crossings: %" PRIu64, crossings);
    if (marker)
        write_marker(trace, marker, rank_event->rank, text, time);
}

static void
add_entry(struct state *state, OTF2_LocationRef location, enum entry_kind kind,
          const struct event *event, uint64_t bits, int64_t time)
{
    archive_check_system(spool_add(&state->spool, location,
                                   (struct spool_entry){time, bits, kind, (uint32_t)event->id}));
}

static void
add_value(struct trace *trace, const struct rank_event *rank_event, struct sde_value value,
          int64_t time)
{
    struct state *state = trace->state;
    struct references *references = &state->references[rank_event->event->id];
    bool is_real = value.type == SDE_TYPE_REAL;
    OTF2_MetricValue number = is_real ? (OTF2_MetricValue){.floating_point = value.real}
                                      : (OTF2_MetricValue){.signed_int = value.integer};

    references->is_real |= is_real; /* as is the mean of several processes' integers */
    if (references->is_metric)
        add_entry(state, rank_event->rank, is_real ? REAL : INTEGER, rank_event->event,
                  number.unsigned_int, time);
}

static void
enter(struct trace *trace, const struct lane *lane, const struct event *region, int64_t time)
{
    add_entry(trace->state, location_of(trace, lane), BEGUN, region, 0, time);
}

static void
leave(struct trace *trace, const struct lane *lane, const struct event *region, bool is_finished,
      int64_t time)
{
    OTF2_LocationRef location = location_of(trace, lane);

    add_entry(trace->state, location, is_finished ? ENDED : UNFINISHED, region, 0, time);
    if (!is_finished)
        write_marker(trace, UNFINISHED_MARKER, location, trace->texts[region->id], time);
}

/* ---- The locations' files ---- */

/* A metric has one type, so an event that was ever real has doubles throughout. An integer that
 * this rounds goes along as an attribute. */
static void
write_sample(const struct state *state, const struct spool_entry *entry)
{
    const struct references *references = &state->references[entry->subject];
    OTF2_Type type = references->is_real ? OTF2_TYPE_DOUBLE : OTF2_TYPE_INT64;
    OTF2_MetricValue number = {.unsigned_int = entry->bits};

    if (references->is_real && entry->kind == INTEGER) {
        struct sde_value value = value_of_integer(number.signed_int);

        if (value_exactly(value) != value.real)
            archive_check(
                OTF2_AttributeList_AddInt64(state->attributes, EXACT_ATTRIBUTE, value.integer));
        number.floating_point = value.real;
    }
    archive_check(OTF2_EvtWriter_Metric(state->events, state->attributes,
                                        (OTF2_TimeStamp)entry->time, references->metric, 1, &type,
                                        &number));
}

/* Writing an event empties the list of attributes. */
static void
write_entry(void *user, const struct spool_entry *entry)
{
    const struct state *state = user;
    OTF2_RegionRef region = state->references[entry->subject].region;
    OTF2_TimeStamp time = (OTF2_TimeStamp)entry->time;

    if (entry->kind == UNFINISHED)
        archive_check(OTF2_AttributeList_AddUint8(state->attributes, UNFINISHED_ATTRIBUTE, 1));
    if (entry->kind == INTEGER || entry->kind == REAL)
        write_sample(state, entry);
    else if (entry->kind == BEGUN)
        archive_check(OTF2_EvtWriter_Enter(state->events, NULL, time, region));
    else
        archive_check(OTF2_EvtWriter_Leave(state->events, state->attributes, time, region));
}

/* Readers want both files of each location, even if they have nothing to say. */
static void
write_locations(struct state *state)
{
    OTF2_Archive *archive = state->archive;

    state->attributes = must(OTF2_AttributeList_New());
    archive_check(OTF2_Archive_OpenEvtFiles(archive));
    archive_check(OTF2_Archive_OpenDefFiles(archive));
    for (OTF2_LocationRef location = 0; location < state->spool.queue_count; location++) {
        state->events = archive_check_handle(OTF2_Archive_GetEvtWriter(archive, location));
        archive_check_system(spool_read(&state->spool, location, write_entry, state));
        archive_check(OTF2_Archive_CloseEvtWriter(archive, state->events));
        archive_check(OTF2_Archive_CloseDefWriter(
            archive, archive_check_handle(OTF2_Archive_GetDefWriter(archive, location))));
    }
    archive_check(OTF2_Archive_CloseDefFiles(archive));
    archive_check(OTF2_Archive_CloseEvtFiles(archive));
    archive_check(OTF2_AttributeList_Delete(state->attributes));
}

/* ---- The global definitions ---- */

static OTF2_StringRef
define_string(struct state *state, const char *text)
{
    if (!*text && state->string_count)
        return EMPTY_STRING;

    char *shown = name_of(text, NULL);

    archive_check(OTF2_GlobalDefWriter_WriteString(state->definitions, state->string_count, shown));
    free(shown);
    return state->string_count++;
}

/* The same, but it frees the text. */
static OTF2_StringRef
define_new_string(struct state *state, char *text)
{
    OTF2_StringRef string = define_string(state, text);

    free(text);
    return string;
}

static void
define_attribute(struct state *state, enum attribute attribute, const char *name,
                 const char *description, OTF2_Type type)
{
    OTF2_StringRef name_string = define_string(state, name);

    archive_check(OTF2_GlobalDefWriter_WriteAttribute(state->definitions, attribute, name_string,
                                                      define_string(state, description), type));
}

static OTF2_SystemTreeNodeRef
define_node(struct state *state, const char *name, const char *class_name,
            OTF2_SystemTreeNodeRef parent, OTF2_SystemTreeDomain domain)
{
    OTF2_SystemTreeNodeRef node = state->node_count++;
    OTF2_StringRef name_string = define_string(state, name);

    archive_check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
        state->definitions, node, name_string, define_string(state, class_name), parent));
    archive_check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(state->definitions, node, domain));
    return node;
}

static int
compare_hosts(const void *left, const void *right)
{
    return strcmp(((const struct host *)left)->name, ((const struct host *)right)->name);
}

static void
free_host(void *host)
{
    free(((struct host *)host)->name);
    free(host);
}

/* The process is NULL for a rank that is missing. */
static OTF2_SystemTreeNodeRef
obtain_host(struct state *state, const struct process *process)
{
    struct host *wanted = new_zeroed(1, sizeof *wanted);

    wanted->name = must(strdup(process && *process->host ? process->host : "unknown"));

    struct host *host = *(void **)must(tsearch(wanted, &state->hosts_by_name, compare_hosts));

    if (host == wanted)
        host->node = define_node(state, host->name, "node", ROOT_NODE,
                                 OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    else
        free_host(wanted);
    return host->node;
}

static void
define_location(struct state *state, OTF2_LocationRef location, OTF2_StringRef name, uint32_t rank)
{
    archive_check(OTF2_GlobalDefWriter_WriteLocation(state->definitions, location, name,
                                                     OTF2_LOCATION_TYPE_CPU_THREAD,
                                                     spool_count(&state->spool, location), rank));
}

/* A missing rank keeps its place, so that a viewer's process N is always rank N. */
static void
define_ranks(struct state *state, const struct trace *trace)
{
    size_t next = 0;

    define_node(state, "job", "machine", OTF2_UNDEFINED_SYSTEM_TREE_NODE,
                OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t rank = 0; rank < trace->run->size; rank++) {
        const struct process *process = next < trace->ranks.count ? trace->ranks.items[next] : NULL;
        bool is_present = process && process->rank == rank;
        OTF2_SystemTreeNodeRef host = obtain_host(state, is_present ? process : NULL);
        OTF2_StringRef name = define_new_string(
            state, new_text("rank %" PRIu32 "%s", rank, is_present ? "" : " (missing)"));

        archive_check(OTF2_GlobalDefWriter_WriteLocationGroup(state->definitions, rank, name,
                                                              OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                                              host, OTF2_UNDEFINED_LOCATION_GROUP));
        define_location(state, rank, name, rank);
        next += is_present;
    }
    tdestroy(state->hosts_by_name, free_host);
    FOR_EACH(const struct lane, lane, &trace->run->lanes)
        define_location(state, location_of(trace, lane),
                        define_new_string(state, new_text("thread %" PRIu64, lane->tid)),
                        lane->process->rank);
}

/* OTF2 cannot name a metric's values, so the description lists them. The caller frees it. */
static char *
describe(const struct event *event)
{
    char *text = NULL;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));

    fputs(event->description, stream);
    if (event->labels.count)
        fputs(*event->description ? " (" : "(", stream);
    FOR_EACH(const struct label, label, &event->labels)
        fprintf(stream, "%" PRId64 " = %s%s", label->value, label->text,
                label_index + 1 < event->labels.count ? ", " : ")");
    archive_check_system(fclose(stream) == 0);
    return text;
}

/* Each metric is a class of its own, as events change at different times. A recording has only
 * the changes, so a level holds until the next sample. */
static void
define_metric(struct state *state, const struct trace *trace, const struct event *event)
{
    const struct references *references = &state->references[event->id];
    OTF2_MetricMemberRef member = references->metric;
    OTF2_StringRef name = define_string(state, trace->texts[event->id]);
    OTF2_StringRef description = define_new_string(state, describe(event));

    archive_check(OTF2_GlobalDefWriter_WriteMetricMember(
        state->definitions, member, name, description,
        event->kind == KIND_HARDWARE ? OTF2_METRIC_TYPE_PAPI : OTF2_METRIC_TYPE_USER,
        event_is_flow(event) ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_NEXT,
        references->is_real ? OTF2_TYPE_DOUBLE : OTF2_TYPE_INT64, OTF2_BASE_DECIMAL, 0,
        define_string(state, event->unit)));
    archive_check(OTF2_GlobalDefWriter_WriteMetricClass(state->definitions, references->metric, 1,
                                                        &member, OTF2_METRIC_ASYNCHRONOUS,
                                                        OTF2_RECORDER_KIND_CPU));
}

static void
define_region(struct state *state, const struct trace *trace, const struct event *region)
{
    OTF2_StringRef name = define_string(state, trace->texts[region->id]);

    archive_check(OTF2_GlobalDefWriter_WriteRegion(
        state->definitions, state->references[region->id].region, name, name,
        define_string(state, region->description), OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER,
        OTF2_REGION_FLAG_NONE, EMPTY_STRING, 0, 0));
}

static void
write_definitions(struct state *state, const struct trace *trace)
{
    state->definitions = archive_check_handle(OTF2_Archive_GetGlobalDefWriter(state->archive));
    archive_check(OTF2_GlobalDefWriter_WriteClockProperties(
        state->definitions, NANOSECONDS_PER_SECOND, 0, (uint64_t)trace->duration,
        (uint64_t)trace->run->start));
    define_string(state, "");
    define_attribute(state, UNFINISHED_ATTRIBUTE, "unfinished",
                     "The region's entry never ended, and lasted until now at most",
                     OTF2_TYPE_UINT8);
    define_attribute(state, EXACT_ATTRIBUTE, "exact", "The integer that this value is rounded from",
                     OTF2_TYPE_INT64);
    define_ranks(state, trace);
    FOR_EACH(const struct event, event, &trace->events)
        define_metric(state, trace, event);
    FOR_EACH(const struct event, region, &trace->regions)
        define_region(state, trace, region);
}

static void
end(struct trace *trace)
{
    struct state *state = trace->state;

    if (state->markers)
        archive_check(OTF2_Archive_CloseMarkerWriter(state->archive, state->markers));
    write_locations(state);
    write_definitions(state, trace);
    spool_close(&state->spool);
    archive_finish(state->archive);
    free(state->references);
    free(state);
}

const struct exporter otf2_exporter = {.name = "otf2",
                                       .extension = ANCHOR_EXTENSION,
                                       .is_archive = true,
                                       .name_of = name_of,
                                       .begin = begin,
                                       .value = add_value,
                                       .mark = write_mark,
                                       .enter = enter,
                                       .leave = leave,
                                       .end = end};
