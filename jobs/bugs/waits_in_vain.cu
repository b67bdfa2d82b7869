// Waits for a flag that nothing sets. It gives up after a few seconds, to be safe to run anywhere.
__global__ void wait_for_flag(const volatile int* flag, int* done) {
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < 6'000'000'000) {
  }
  *done = 1;
}
