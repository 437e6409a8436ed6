// Making a process's ring and handing it over, with or without MPI.
#pragma once

#include <sys/resource.h>

#include "collectors/mpi/step_aside.hpp"

namespace waitline::probe {

inline bool is_switched_off() {
  const char* off = std::getenv("WAITLINE_OFF");
  return off != nullptr && *off != '\0' && *off != '0';
}

inline TickSource choose_clock() {
#if defined(__x86_64__)
  // The kernel uses the cycle counter only if it is steady and the same on all cores.
  const FileDescriptor file(
      open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC));
  const char* wanted = std::getenv("WAITLINE_CLOCK");
  std::array<char, 8> name{};
  if (file && read(file.get(), name.data(), name.size() - 1) > 0 && std::strcmp(name.data(), "tsc\n") == 0 &&
      (wanted == nullptr || std::strcmp(wanted, "monotonic") != 0)) {
    return TickSource::kCycleCounter;
  }
#endif
  return TickSource::kMonotonic;
}

/// Returns null, with errno set, on failure.
inline ring::Header* create_within_limit(std::uint32_t records, FileDescriptor& file) {
  // Beyond this limit, growing a file raises a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < ring::size_in_bytes(records)) {
    errno = EFBIG;
    return nullptr;
  }
  return ring::create(records, file);
}

/// The file stays open, so that a collector that comes later can find the ring through /proc.
inline void offer_to_collector(ring::Header& header, FileDescriptor& file) {
  header.listening.store(true);
  __atomic_store_n(&header.identity.owner, getpid(), __ATOMIC_RELEASE);
  if (ring::hand_over(socket_name(), "ring", file.release())) return;
  // If nobody fetches it, the probe falls dormant once its ring is full.
  header.listening_until.store(header.identity.init_exit);
  if (!ring::invite(socket_name())) header.listening.store(false);
}

}  // namespace waitline::probe
