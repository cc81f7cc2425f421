// CE error
int main(void) {
    return 0
}
