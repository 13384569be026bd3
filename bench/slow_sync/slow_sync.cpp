// An LD_PRELOAD library that makes each fsync and fdatasync take at least 10 ms.

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace troupe {
namespace {

constexpr std::chrono::milliseconds sync_time{10};

int sync_with_delay(long syscall_number, int descriptor) {
  const auto end = std::chrono::steady_clock::now() + sync_time;
  if (syscall(syscall_number, descriptor) != 0)
    return -1;
  std::this_thread::sleep_until(end);
  return 0;
}

} // namespace
} // namespace troupe

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int fsync(int descriptor) {
  return troupe::sync_with_delay(SYS_fsync, descriptor);
}

extern "C" int fdatasync(int descriptor) {
  return troupe::sync_with_delay(SYS_fdatasync, descriptor);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
