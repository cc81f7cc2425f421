// TLE still waiting
#include <unistd.h>

int main(void) {
    sleep(100);
}
