// OLE 1 MiB
#include <stdio.h>

int main(void) {
    printf("%-*d", (1 << 20) + 1, 7);
}
