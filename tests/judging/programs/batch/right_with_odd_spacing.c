// AC
#include <stdio.h>

int main(void) {
    printf("\r\n  7 \t");
}
