// WA expected a guess
int main(void) {
    return 0;
}
