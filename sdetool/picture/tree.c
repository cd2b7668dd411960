/* The tree of regions, with the figures of `--by-region`. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "picture/markup.h"
#include "picture/sections.h"
#include "show/number.h"
#include "show/regions.h"

enum {
    MOST_ROWS = 1000,
    MOST_GAINS = 12, /* of one path */
    MOST_GAINS_IN_VIEW = 2,
    DEEPEST_INDENT = 16,
};

struct tree {
    const struct run *run;
    FILE *output;
    long start;
    bool *is_final; /* by event id */
    size_t paths, deepest, shown;
    __int128_t longest;
};

/* A large tree loses its deepest levels first, so that the outer regions are all there. */
static void
survey(struct tree *tree)
{
    struct list level = {0};

    list_add(&level, &tree->run->paths.root);
    while (level.count) {
        struct list next = {0};

        FOR_EACH(const struct path, path, &level) {
            tree->longest = path->time > tree->longest ? path->time : tree->longest;
            FOR_EACH(const struct path, child, &path->children)
                list_add(&next, child);
        }
        tree->deepest += tree->paths < MOST_ROWS / 2 || tree->paths + next.count <= MOST_ROWS;
        tree->paths += next.count;
        list_clear(&level, NULL);
        level = next;
    }
}

static void
print_gains(const struct tree *tree, const struct path *path)
{
    struct list gains = regions_gains(path, UINT64_MAX);

    if (gains.count > MOST_GAINS_IN_VIEW)
        fprintf(tree->output, "<details><summary>%zu counters</summary>", gains.count);
    for (size_t i = 0; i < gains.count && i < MOST_GAINS; i++) {
        const struct path *gain = gains.items[i];
        struct sde_value value = value_of_sum(gain->gain);

        markup_text(tree->output, "<p><code>", gain->event->name, NAME_WIDTH, "</code> ");
        if (value.type == SDE_TYPE_NONE)
            fputs("<small class=doubt>(too large for 64 bits)</small>", tree->output);
        else
            markup_value(tree->output, value);
    }
    if (gains.count > MOST_GAINS)
        fprintf(tree->output, "<p class=limit>Left out: %zu more.", gains.count - MOST_GAINS);
    fputs(gains.count > MOST_GAINS_IN_VIEW ? "</details>\n" : "\n", tree->output);
    list_clear(&gains, NULL);
}

static void
print_rows(struct tree *tree, const struct path *path)
{
    FILE *output = tree->output;
    double percent = 100 / fmax((double)tree->longest, 1);

    if (path->depth > tree->deepest || markup_exceeds(output, tree->start, TREE_BYTES))
        return;
    fprintf(output, "<tr><th style=\"padding-left:%zuem\">",
            path->depth < DEEPEST_INDENT ? path->depth - 1 : DEEPEST_INDENT - 1);
    markup_text(output, "<code>", path->event->name, NAME_WIDTH, "</code>");
    if (path->depth > DEEPEST_INDENT)
        fprintf(output, " <small>level %zu</small>", path->depth);
    if (path->unfinished)
        fprintf(output, " <small class=doubt>(%" PRIu64 " unfinished)</small>", path->unfinished);
    if (!tree->is_final[path->event->id])
        fputs(" <small class=doubt>(not final)</small>", output);
    fputs("<td>", output);
    markup_count(output, path->count);
    fprintf(output, "<td>%s<td>%s<td class=bar><i style=\"width:%.1f%%\"></i><td class=gains>",
            path->count ? duration_text(path->time).text : "-",
            path->unfinished ? "-" : duration_text(path_own_time(path)).text,
            (double)path->time * percent);
    print_gains(tree, path);
    tree->shown++;
    FOR_EACH(const struct path, child, &path->children)
        print_rows(tree, child);
}

void
section_tree(const struct run *run, FILE *output)
{
    if (!run->paths.all.count)
        return;

    struct tree tree = {run, output, ftell(output), .is_final = regions_finality(run)};

    survey(&tree);
    fputs("<section id=regions><h2>Regions</h2>\n<p class=about>Threads and ranks are added up. "
          "Own time is what was spent in no region inside.</p>\n<div class=scroll>"
          "<table class=numbers>\n<thead><tr><th>Region<th>Entries<th>Time<th>Own time"
          "<th class=bar><th class=gains>Gains<tbody>\n",
          output);
    FOR_EACH(const struct path, path, &run->paths.root.children)
        print_rows(&tree, path);
    fputs("</table></div>\n", output);
    if (tree.shown < tree.paths)
        fprintf(output,
                "<p class=limit>Left out: %zu of %zu paths. <code>--by-region</code> prints them "
                "all.</p>\n",
                tree.paths - tree.shown, tree.paths);
    if (run->entries_without_path)
        fprintf(output, "<p class=limit>%" PRIu64 " region entries are not in the tree.</p>\n",
                run->entries_without_path);
    fputs("</section>\n", output);
    free(tree.is_final);
}
