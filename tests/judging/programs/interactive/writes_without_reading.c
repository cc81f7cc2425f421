// WA more than 10
#include <stdio.h>

int main(void) {
    for (;;) puts("1");
}
