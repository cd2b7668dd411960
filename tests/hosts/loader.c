/* A host that forks while another thread holds the loader's lock, as one that is unwinding does.
 * In the child, that lock stays held for ever. */
#include <link.h>
#include <sys/mman.h>

#include "harness.h"

static atomic_llong is_inside, may_leave;
static long long *variable;

static int
stay_inside(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    is_inside = 1;
    await(&may_leave, 1);
    return 1;
}

static void *
walk_objects(void *unused)
{
    dl_iterate_phdr(stay_inside, NULL);
    return unused;
}

static void
register_and_read(void)
{
    *variable = 12;
    REQUIRE(!papi_sde_register_counter(library, "v", PAPI_SDE_INSTANT, 0, variable));
    REQUIRE(total_of("L::v") == 12);
    REQUIRE(!papi_sde_unregister_counter(library, "v"));
}

TEST_EACH(a_child_may_register_though_a_thread_was_walking_the_loaded_objects, 3)
{
    long long on_stack = 0;
    long long *on_heap = malloc(sizeof *on_heap);
    long long *mapped =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t walker = spawn(walk_objects, NULL);

    variable = (long long *[]){on_heap, mapped, &on_stack}[_i];
    await(&is_inside, 1);

    int status = in_child(register_and_read);

    may_leave = 1;
    join(walker);
    variable = NULL;
    free(on_heap);
    OK(status);
}
