// Output Limit Exceeded: it never notices the end of the input.
#include <stdio.h>

int main(void) {
    long long a, b;
    while (scanf("%lld %lld", &a, &b)) printf("The sum of these two numbers is %lld\n", a + b);
}
