// WA out of range
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    puts("0");
    fflush(stdout);
    if (getchar() == EOF) abort();
}
