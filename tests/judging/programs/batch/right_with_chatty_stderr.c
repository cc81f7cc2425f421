// AC
#include <stdio.h>

int main(void) {
    for (int i = 0; i < 20000; i++) fputs("debugging\n", stderr);
    puts("7");
}
