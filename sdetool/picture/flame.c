#include "picture/flame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "picture/assets.h"
#include "picture/markup.h"
#include "show/profile.h"
#include "util/memory.h"

enum {
    ROW = 20, /* pixels */
    MARGIN = 12,
    FILE_WIDTH = 1200,
    MOST_BYTES = 800000,
    MOST_FRAME_MARKUP = 260, /* the bytes of a frame, without its two copies of the name */
    THINNEST = 10000,        /* a frame has at least one part in so many */
    SHADES = 6,
};

struct frame {
    const struct call *call;
    uint64_t start; /* the weight to its left */
    size_t depth;
    bool is_drawn;
};

struct flame {
    const struct profile *profile;
    struct list frames; /* each before its callees */
    size_t rows, left_out;
    struct list notes; /* of text */
};

static int
compare_names(const void *left, const void *right)
{
    return strcmp(((const struct call *)left)->function, ((const struct call *)right)->function);
}

static void
add_frames(struct flame *flame, const struct call *call, uint64_t start, size_t depth)
{
    struct frame *frame = new_zeroed(1, sizeof *frame);
    struct list callees = {0};

    *frame = (struct frame){call, start, depth, false};
    list_add(&flame->frames, frame);
    FOR_EACH(const struct call, callee, &call->callees)
        list_add(&callees, callee);
    list_sort(&callees, compare_names);
    FOR_EACH(const struct call, callee, &callees) {
        add_frames(flame, callee, start, depth + 1);
        start += callee->weight;
    }
    list_clear(&callees, NULL);
}

/* The widest first, which also puts each frame after its caller. */
static int
compare_widths(const void *left_item, const void *right_item)
{
    const struct frame *left = left_item, *right = right_item;

    if (left->call->weight != right->call->weight)
        return ORDER(right->call->weight, left->call->weight);
    return left->depth != right->depth ? ORDER(left->depth, right->depth)
                                       : ORDER(left->start, right->start);
}

static char *
name_of(const struct call *call)
{
    return markup_escaped(call->function ? call->function : "all", NAME_WIDTH);
}

static void
choose_frames(struct flame *flame)
{
    struct list by_width = {0};
    size_t bytes = 0;

    FOR_EACH(struct frame, frame, &flame->frames)
        list_add(&by_width, frame);
    list_sort(&by_width, compare_widths);
    flame->left_out = by_width.count;
    FOR_EACH(struct frame, frame, &by_width) {
        char *name = name_of(frame->call);

        bytes += MOST_FRAME_MARKUP + 2 * strlen(name);
        free(name);
        if (bytes > MOST_BYTES || frame->call->weight < flame->profile->functions.weight / THINNEST)
            break;
        frame->is_drawn = true;
        flame->left_out--;
        flame->rows = frame->depth < flame->rows ? flame->rows : frame->depth + 1;
    }
    list_clear(&by_width, NULL);
}

static struct flame
lay_out(const struct profile *profile)
{
    struct flame flame = {.profile = profile};

    if (profile->functions.weight)
        add_frames(&flame, &profile->functions, 0, 0);
    choose_frames(&flame);
    list_add(&flame.notes, profile_summary(profile));
    if (!flame.rows)
        list_add(&flame.notes, new_text("No event was sampled, so there is nothing to draw."));
    if (profile->lost)
        list_add(&flame.notes, new_text("There were too many different stacks, and %" PRIu64
                                        " events are unsampled.",
                                        profile->lost));
    if (profile->has_other_events)
        list_add(&flame.notes,
                 new_text("Some processes profiled another event, and are left out."));
    if (flame.left_out)
        list_add(&flame.notes, new_text("Left out: the narrowest %zu of %zu frames, which "
                                        "--folded has.",
                                        flame.left_out, flame.frames.count));
    return flame;
}

static void
flame_free(struct flame *flame)
{
    list_clear(&flame->frames, free);
    list_clear(&flame->notes, free);
}

/* A function has the same colour in every graph. */
static unsigned
shade_of(const char *name)
{
    return sdei_hash(name, strlen(name)) % SHADES;
}

/* Widths are percentages, so that the graph fits any window while its text keeps its size. Each
 * frame is an svg element, since that clips its text. */
static void
print_frames(const struct flame *flame, FILE *output)
{
    double percent = 100 / (double)flame->profile->functions.weight;

    FOR_EACH(const struct frame, frame, &flame->frames) {
        if (!frame->is_drawn)
            continue;

        const struct call *call = frame->call;
        char *name = name_of(call);

        fprintf(output,
                "<svg class=\"frame f%u\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\">"
                "<title>%s\n%" PRIu64 " events (%.2f%%), %" PRIu64 " of them its own</title>"
                "<rect width=\"100%%\" height=\"%d\"/><text x=\"4\" y=\"14\">%s</text></svg>\n",
                shade_of(name), (double)frame->start * percent,
                (flame->rows - 1 - frame->depth) * ROW, (double)call->weight * percent, ROW, name,
                call->weight, (double)call->weight * percent, call->own, ROW, name);
        free(name);
    }
}

void
flame_print_file(const struct profile *profile, uint64_t missing_ranks, FILE *output)
{
    struct flame flame = lay_out(profile);

    if (missing_ranks)
        list_add(&flame.notes, new_text("The profile lacks %" PRIu64 " missing rank%s.",
                                        missing_ranks, plural(missing_ranks)));

    size_t top = (flame.notes.count + 2) * ROW + MARGIN;

    fprintf(output,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame-file\" width=\"%d\" "
            "height=\"%zu\">\n",
            FILE_WIDTH, top + (flame.rows + 1) * ROW + MARGIN);
    fprintf(output,
            "<style><![CDATA[\n%s]]></style>\n"
            "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
            "<text class=\"heading\" x=\"1%%\" y=\"%d\">Flame graph</text>\n",
            flame_css, ROW + MARGIN / 2);
    FOR_EACH(const char, note, &flame.notes) {
        fprintf(output, "<text x=\"1%%\" y=\"%zu\">", (note_index + 2) * ROW + MARGIN);
        markup_text(output, "", note, SENTENCE_WIDTH, "</text>\n");
    }
    fprintf(output, "<svg class=\"flame\" x=\"1%%\" y=\"%zu\" width=\"98%%\">\n", top);
    print_frames(&flame, output);
    fprintf(output,
            "</svg>\n<text id=\"frame\" x=\"1%%\" y=\"%zu\"/>\n"
            "<script><![CDATA[\n%s]]></script>\n</svg>\n",
            top + (flame.rows + 1) * ROW, flame_js);
    flame_free(&flame);
}

void
flame_print_in_page(const struct profile *profile, FILE *output)
{
    struct flame flame = lay_out(profile);

    FOR_EACH(const char, note, &flame.notes)
        markup_text(output, note_index ? "<p class=limit>" : "<p class=about>", note,
                    SENTENCE_WIDTH, "</p>\n");
    fprintf(output, "<svg class=flame width=\"100%%\" height=%zu>\n", flame.rows * ROW);
    print_frames(&flame, output);
    fputs("</svg>\n<p id=frame class=about></p>\n", output);
    flame_free(&flame);
}
