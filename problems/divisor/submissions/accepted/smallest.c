#include <stdio.h>

int main(void) {
    int n, d = 2;
    if (scanf("%d", &n) != 1) return 1;
    while (n % d) d++;
    printf("%d\n", d);
}
