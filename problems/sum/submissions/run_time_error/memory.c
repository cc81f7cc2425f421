// Memory Limit Exceeded, which the format files under run-time errors.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    long long a, b;
    if (scanf("%lld %lld", &a, &b) != 2) return 1;
    size_t size = 512 << 20;
    volatile char *table = malloc(size);
    for (size_t i = 0; i < size; i += 4096) table[i] = 1;
    printf("%lld\n", a + b);
}
