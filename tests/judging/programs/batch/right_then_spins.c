// TLE
#include <stdio.h>

int main(void) {
    puts("7");
    fflush(stdout);
    for (;;) {}
}
