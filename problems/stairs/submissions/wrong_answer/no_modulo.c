// Enough for the first group.
#include <stdio.h>

int main(void) {
    long long n;
    if (scanf("%lld", &n) != 1) return 1;
    printf("%llu\n", n * (n + 1ULL) / 2);
}
