// Takes for granted that no number is negative.
#include <assert.h>
#include <stdio.h>

int main(void) {
    long long a, b;
    if (scanf("%lld %lld", &a, &b) != 2) return 1;
    assert(a >= 0 && b >= 0);
    printf("%lld\n", a + b);
}
