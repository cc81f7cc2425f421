// RE SIGABRT
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    puts("500");
    fflush(stdout);
    char reply[16];
    if (scanf("%15s", reply) != 1) return 1;
    abort();
}
