#include <stdio.h>

int main(void) {
    long long n;
    if (scanf("%lld", &n) != 1) return 1;
    n %= 1000000007;
    printf("%lld\n", n * (n + 1) / 2 % 1000000007);
}
