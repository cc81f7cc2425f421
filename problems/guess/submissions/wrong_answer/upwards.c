// Tries each number in turn.
#include <stdio.h>

int main(void) {
    int low = 1;
    char reply[16];
    for (;;) {
        int guess = low;
        printf("%d\n", guess);
        fflush(stdout);
        if (scanf("%15s", reply) != 1 || reply[0] == 'c') return 0;
        low = guess + 1;
    }
}
