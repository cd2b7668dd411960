/* In a shared library of its own: the least that a call into libsde could cost. */
int empty_call(void *counter, long long amount);

int
empty_call(void *counter, long long amount)
{
    (void)counter, (void)amount;
    return 1;
}
