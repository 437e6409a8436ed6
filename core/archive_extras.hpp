// What OTF2 has no record for, such as a probe or a fence, Waitline's archives hold as parameters inside the call.
// Other tools pass over them.
#pragma once

#include <array>
#include <cstdint>

#include "core/event.hpp"

namespace waitline {

/// Tells a recording from the archive of a job that aborted.
inline constexpr const char* kRecordingDescription = "A flight recording by Waitline";

/// The first two apply to the record that follows them.
enum class Extra : std::uint8_t {
  kChannel,     // of a half, or the id of a collective's communicator
  kBegan,       // the time at which a receive was posted, or a non-blocking collective started
  kSend,        // an ExtraFields with a peer
  kReceive,     // the same
  kCollective,  // an ExtraFields
};
inline constexpr auto kExtraNames = std::to_array<const char*>(
    {"waitline:channel", "waitline:began", "waitline:send", "waitline:receive", "waitline:collective"});

struct ExtraFields {
  Role role = Role::kTimed;
  std::uint8_t flags = 0;
  std::uint32_t size = 0;
  std::uint32_t peer_or_member = 0;

  [[nodiscard]] constexpr std::uint64_t value() const {
    return std::uint64_t{raw(role)} << 56U | std::uint64_t{flags} << 48U | std::uint64_t{size} << 24U | peer_or_member;
  }
  static constexpr ExtraFields of(std::uint64_t value) {
    constexpr std::uint32_t kMask = 0xffffff;
    return {static_cast<Role>(value >> 56U), static_cast<std::uint8_t>(value >> 48U),
            static_cast<std::uint32_t>(value >> 24U) & kMask, static_cast<std::uint32_t>(value) & kMask};
  }
};

}  // namespace waitline
