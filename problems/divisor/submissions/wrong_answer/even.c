// Not every composite number is even.
#include <stdio.h>

int main(void) {
    puts("2");
}
