// WA out of range
#include <stdio.h>

int main(void) {
    puts("0");
    fflush(stdout);
    for (;;) {}
}
