// A frame is "WAITLN", a 16-bit version, and a Cap'n Proto message.
#pragma once

#include <string>
#include <string_view>

#include "wire/codec/messages.hpp"

namespace waitline {

inline constexpr std::string_view kFrameMagic = "WAITLN";
inline constexpr std::uint16_t kWireVersion = 5;
inline constexpr std::size_t kFramePrefixBytes = 8;

std::string encode(const Ping& ping);
std::string encode(const Pong& pong);
std::string encode(const Announcement& announcement);
std::string encode(const PlanNotice& notice);
std::string encode(const PauseNotice& notice);
std::string encode(const Batch& batch);
std::string encode(const Acknowledgement& acknowledgement);
std::string encode(const Farewell& farewell);
std::string encode(const Query& query);
std::string encode(const Answer& answer);

/// Takes any bytes, at any alignment. Texts come out printable, and times within a range that cannot overflow.
Message decode(std::string_view frame);

}  // namespace waitline
