// OLE
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    printf("%*d", 2 << 20, 7);
    abort();
}
