// Packs events into a few bytes each. A program repeats itself, so an event is mostly like the last one of its site.
//
// An event is a byte that names a recent event, a byte of `Change` bits, its times, and the fields that differ from
// that recent one. Numbers are base-128 varints, and differences are zigzag-coded.
#pragma once

#include <array>
#include <bitset>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/event.hpp"

namespace waitline {

/// One object packs some runs in turn, and a new one unpacks them in the same order.
class EventCodec {
 public:
  EventCodec() {}

  /// Appends to `bytes`. Fields that mean nothing for an event's kind are left out.
  void pack(std::span<const Event> events, std::string& bytes);
  /// Takes that many events off the front of `bytes`. Throws std::invalid_argument if they are malformed.
  std::vector<Event> unpack(std::string_view& bytes, std::size_t count);

 private:
  class Output;
  class Input;
  static constexpr std::size_t kRecent = 256;

  void pack(const Event& event, Output& out);
  std::uint8_t pack_message(const Event& event, MessagePart<JobTime>& recent, Output& out);
  void unpack(Event& event, Input& in);
  void unpack_message(Event& event, std::uint8_t changes, MessagePart<JobTime>& recent, Input& in);
  std::uint64_t& next_sum(const Event& event);

  union {
    std::array<Event, kRecent> recent_;  // only those in `known_` were ever written
  };
  std::bitset<kRecent> known_;
  std::array<std::uint64_t, 64> next_sums_{};  // by a hash of peer and direction
  JobTime enter_{};
  JobTime exit_{};
};

}  // namespace waitline
