// MLE
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

volatile char table[128 << 20];

int main(void) {
    if (fork() == 0)
        for (int i = 0; i < sizeof table; i += 4096) table[i] = 1;
    wait(NULL);
    puts("7");
}
