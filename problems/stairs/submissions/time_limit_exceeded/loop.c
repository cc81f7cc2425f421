// Row by row: enough for the first two groups.
#include <stdio.h>

int main(void) {
    long long n;
    if (scanf("%lld", &n) != 1) return 1;
    long long blocks = 0;
    for (long long row = 1; row <= n; row++) blocks = (blocks + row) % 1000000007;
    printf("%lld\n", blocks);
}
