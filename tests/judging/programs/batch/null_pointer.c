// RE SIGSEGV
int main(void) {
    *(volatile int *)0 = 1;
}
