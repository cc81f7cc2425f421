// WA
#include <stdio.h>

int main(void) {
    puts("\xff\xfe");
}
