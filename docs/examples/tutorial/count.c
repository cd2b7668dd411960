#include <stdio.h>

long wordfreq_add(const char *word);

int
main(void)
{
    char word[64];
    int distinct = 0;

    while (scanf("%63s", word) == 1)
        distinct += wordfreq_add(word) == 1;
    printf("%d distinct words\n", distinct);
}
