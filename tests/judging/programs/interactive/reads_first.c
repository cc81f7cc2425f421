// TLE still waiting
#include <stdio.h>

int main(void) {
    getchar();
}
