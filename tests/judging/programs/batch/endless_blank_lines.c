// OLE
#include <stdio.h>

int main(void) {
    for (;;) putchar('\n');
}
