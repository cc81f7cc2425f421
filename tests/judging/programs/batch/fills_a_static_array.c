// MLE 64 MiB
volatile char table[128 << 20];

int main(void) {
    for (int i = 0; i < sizeof table; i += 4096) table[i] = 1;
}
