#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char role[16], word[32];
    if (scanf("%15s %31s", role, word) != 2) return 1;
    if (role[0] == 's') {
        for (int bit = 0; bit < 20; bit++) putchar('a' + (atoi(word) >> bit & 1));
        putchar('\n');
    } else {
        int n = 0;
        for (int bit = 0; word[bit]; bit++) n |= (word[bit] - 'a') << bit;
        printf("%d\n", n);
    }
}
