// TLE CPU time
int main(void) {
    for (;;) {}
}
