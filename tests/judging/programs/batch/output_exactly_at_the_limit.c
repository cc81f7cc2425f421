// AC
#include <stdio.h>

int main(void) {
    printf("%-*d", 1 << 20, 7);
}
