// Its guess stays in the buffer, so both sides wait for ever.
#include <stdio.h>

int main(void) {
    int low = 1, high = 1000;
    char reply[16];
    for (;;) {
        int guess = (low + high) / 2;
        printf("%d\n", guess);
        if (scanf("%15s", reply) != 1 || reply[0] == 'c') return 0;
        if (reply[0] == 'l') high = guess - 1;
        else low = guess + 1;
    }
}
