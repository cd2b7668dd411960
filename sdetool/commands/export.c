#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "config.h"
#include "export/timeline.h"
#include "input/options.h"
#include "launch/explain.h"
#include "model/replay.h"
#include "model/total.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/output.h"

struct options {
    const struct exporter *exporter;
    const char *folder, *path;
};

struct job {
    const struct exporter *exporter;
    struct trace trace;
};

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    static const struct exporter *const exporters[] = {
        &paje_exporter,
        &paraver_exporter,
        &perfetto_exporter,
        &csv_exporter,
#if HAVE_OTF2
        &otf2_exporter,
#endif
        NULL
    };
    struct options *options = state->input;

    if (key == 'f') {
        size_t i = 0;

        if (!HAVE_OTF2 && !strcmp(argument, "otf2"))
            fail(EXIT_USAGE, "this sdetool was built without libotf2: install OTF2 3 (on Debian, "
                             "libopen-trace-format2-dev), and build again with -Dotf2=enabled");
        while (exporters[i] && strcmp(exporters[i]->name, argument) != 0)
            i++;
        options->exporter = exporters[i];
    } else if (key == 'o') {
        options->path = argument;
    } else if (key == ARGP_KEY_END && !options->exporter) {
        argp_error(state, "choose a --format: paje, paraver, perfetto, otf2 or csv");
    } else if (key == ARGP_KEY_END &&
               (!options->path || (options->exporter->extension && !strcmp(options->path, "-")))) {
        argp_error(state, "give a file to write, with -o");
    } else {
        return options_parse_folder(key, argument, state, &options->folder);
    }
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"format", 'f', "FORMAT", 0, "paje, paraver, perfetto, otf2 or csv", 0},
            {"output", 'o', "FILE", 0,
             "The file to write, or - for stdout if the format has one file. Paraver writes "
             "FILE.prv, FILE.pcf and FILE.row. "
             "OTF2 writes FILE.otf2, FILE.def, the folder FILE and perhaps FILE.marker",
             0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "DIR -f FORMAT -o FILE",
    .doc = "Convert a recording to a timeline for a viewer, with the ranks merged by time.\v"
           "Example:\n  sdetool export --format perfetto -o trace.json run",
};

static int
compare_ranks(const void *left, const void *right)
{
    return (int)((const struct process *)left)->rank - (int)((const struct process *)right)->rank;
}

static struct list
list_ranks(const struct run *run)
{
    bool *is_listed = new_zeroed(run->size, sizeof *is_listed);
    struct list ranks = {0};

    FOR_EACH(const struct process, process, &run->processes) {
        if (process->is_identified && !is_listed[process->rank])
            list_add(&ranks, process);
        is_listed[process->rank] |= process->is_identified;
    }
    list_sort(&ranks, compare_ranks);
    free(is_listed);
    return ranks;
}

static void
name_event(struct job *job, const struct event *event)
{
    const char **doubt = &job->trace.doubts[event->id];

    FOR_EACH(const struct rank_event, rank_event, &event->rank_events) {
        struct total total = total_of_rank_event(rank_event);

        if (total.is_stale || total.is_estimate || total.is_too_large)
            *doubt = total.is_stale ? "stale" : total.is_estimate ? "estimate" : "incomplete";
    }

    char *name = *doubt && !job->exporter->marks_doubts ? new_text("%s (%s)", event->name, *doubt)
                                                        : new_text("%s", event->name);

    job->trace.texts[event->id] = job->exporter->name_of(name, job->trace.output);
    free(name);
}

/* Numbers the lanes of each rank, and lists the regions that their slices may be of. */
static void
prepare_slices(struct job *job)
{
    const struct run *run = job->trace.run;

    job->trace.lanes = new_zeroed(run->size, sizeof *job->trace.lanes);
    FOR_EACH(struct lane, lane, &run->lanes) {
        list_add(&job->trace.lanes[lane->process->rank], lane);
        lane->number = (uint32_t)job->trace.lanes[lane->process->rank].count;
    }
    FOR_EACH(const struct event, event, &run->events) {
        if (!event->has_slices)
            continue;
        list_add(&job->trace.regions, event);
        if (!job->trace.texts[event->id])
            name_event(job, event);
    }
}

static bool
write_trace(const struct exporter *exporter, struct run *run, const struct output *output)
{
    struct job job = {exporter,
                      {.run = run,
                       .output = output->stream,
                       .path = output->path,
                       .events = run_chosen_with_modifiers(run),
                       .ranks = list_ranks(run),
                       .duration = run->end - run->start,
                       .texts = new_zeroed(run->events.count, sizeof(char *)),
                       .doubts = new_zeroed(run->events.count, sizeof(char *))}};

    FOR_EACH(const struct event, event, &job.trace.events)
        name_event(&job, event);
    prepare_slices(&job);
    exporter->begin(&job.trace);
    timeline_play(exporter, &job.trace);
    if (exporter->end)
        exporter->end(&job.trace);
    for (size_t id = 0; id < run->events.count; id++)
        free(job.trace.texts[id]);
    for (size_t rank = 0; rank < run->size; rank++)
        list_clear(&job.trace.lanes[rank], NULL);
    free(job.trace.lanes);
    free(job.trace.texts);
    free(job.trace.doubts);
    list_clear(&job.trace.events, NULL);
    list_clear(&job.trace.regions, NULL);
    list_clear(&job.trace.ranks, NULL);
    return !job.trace.has_failed;
}

static char *
with_extension(const char *path, const char *extension)
{
    const char *present = strrchr(path, '.');

    return new_text("%s%s", path,
                    !extension || (present && !strcmp(present, extension)) ? "" : extension);
}

static bool
write_file(const struct exporter *exporter, struct run *run, const char *path)
{
    struct output output = output_open(path, NULL);

    output_begin(&output);

    bool is_successful = write_trace(exporter, run, &output);

    return output_close(&output) && is_successful;
}

int
command_export(int argc, char **argv)
{
    struct options options = {0};
    struct run run = {0};

    options_parse(&parser, argc, argv, &options);
    replay_open_recording(&run, options.folder);
    explain_untraced(&run, false, true);
    signal(SIGXFSZ, SIG_IGN); /* a failed write is then an error to report */

    char *path = with_extension(options.path, options.exporter->extension);
    bool is_successful = options.exporter->is_archive
                             ? write_trace(options.exporter, &run, &(struct output){.path = path})
                             : write_file(options.exporter, &run, path);

    if (is_successful && options.exporter->is_archive && strcmp(path, options.path) != 0)
        warning("the file to open is '%s'", path);
    free(path);
    run_free(&run);
    return is_successful ? EXIT_SUCCESS : EXIT_FAILURE;
}
