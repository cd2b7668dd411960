/* A process for the lister to load a shared library into. The lister takes the place of main. */
#include <stdio.h>

int
main(void)
{
    fputs("This program is a part of `sdetool list`.\n", stderr);
    return 2;
}
