#include "wire/codec/event_codec.hpp"

#include <bit>
#include <cstddef>
#include <cstring>

#include "wire/codec/checked.hpp"

namespace waitline {
namespace {

using checked::require;

enum Change : std::uint8_t {
  kHead = 1U << 0U,     // site, kind, role, flags and thread
  kTimes = 1U << 1U,    // they are not those of the event before
  kChannel = 1U << 2U,  // of a collective, its communicator
  kPeer = 1U << 3U,     // its size, member and root
  kBytes = 1U << 4U,    // its lead and trail
  kRequest = 1U << 5U,  // its sequence, if that is not the next
  kSum = 1U << 6U,
  kMark = 1U << 7U,  // it is not the call's entry
};

constexpr std::size_t kFewestBytes = 2;
constexpr std::size_t kMostBytes = 96;
constexpr std::size_t kHeadBytes = 12;
static_assert(offsetof(Event, thread) - offsetof(Event, site) == kHeadBytes - 1 &&
              std::endian::native == std::endian::little);

std::uint32_t traits_of(const Event& event) {
  std::uint32_t traits = 0;
  std::memcpy(&traits, &event.kind, sizeof traits);
  return traits;
}

constexpr bool has_only_request(EventKind kind) {
  return kind == EventKind::kSendDone || kind == EventKind::kReceiveCancelled;
}

std::uint64_t bits(JobTime time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); }
std::uint64_t zigzag(std::uint64_t difference) { return difference << 1U ^ (0 - (difference >> 63U)); }
std::uint64_t unzigzag(std::uint64_t code) { return code >> 1U ^ (0 - (code & 1U)); }
JobTime moment_at(std::uint64_t nanoseconds) { return checked::moment(static_cast<std::int64_t>(nanoseconds)); }

}  // namespace

class EventCodec::Output {
 public:
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) *next++ = static_cast<char>(value | 0x80U);
    *next++ = static_cast<char>(value);
  }
  void copy(const void* data, std::size_t size) { next = static_cast<char*>(std::memcpy(next, data, size)) + size; }

  char* next;
};

class EventCodec::Input {
 public:
  std::uint8_t byte() {
    require(next != end, "its events are cut short");
    return static_cast<std::uint8_t>(*next++);
  }
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7fU) << (shift % 64);
      if (part < 0x80) return value;
    }
  }
  std::uint32_t small_number() { return static_cast<std::uint32_t>(number()); }
  void copy(void* data, std::size_t size) {
    require(static_cast<std::size_t>(end - next) >= size, "its events are cut short");
    std::memcpy(data, std::exchange(next, next + size), size);
  }

  const char* next;
  const char* end;
};

inline std::uint64_t& EventCodec::next_sum(const Event& event) {
  const bool sends = event.kind == EventKind::kSend || event.kind == EventKind::kSendCancelled;
  return next_sums_[(raw(event.message.envelope.peer) * 0x9e3779b9U >> 27U) * 2 + (sends ? 1 : 0)];
}

inline std::uint8_t EventCodec::pack_message(const Event& event, MessagePart<JobTime>& recent, Output& out) {
  const MessagePart<JobTime>& message = event.message;
  std::uint8_t changes = 0;
  const auto differs = [&](auto value, auto& known, Change change) {
    if (value == known) return false;
    changes |= change;
    known = value;
    return true;
  };
  if (const auto step = static_cast<std::int32_t>(message.request - recent.request);
      differs(message.request, recent.request, kRequest))
    out.number(zigzag(static_cast<std::uint64_t>(step)));
  if (has_only_request(event.kind)) return changes;
  if (message.envelope.channel() != recent.envelope.channel()) {
    changes |= kChannel;
    out.number(message.envelope.comm ^ std::exchange(recent.envelope.comm, message.envelope.comm));
    out.number(
        static_cast<std::uint32_t>(message.envelope.tag ^ std::exchange(recent.envelope.tag, message.envelope.tag)));
  }
  if (differs(message.envelope.peer, recent.envelope.peer, kPeer)) out.number(raw(message.envelope.peer));
  if (event.kind == EventKind::kPost) return changes;
  if (differs(message.bytes, recent.bytes, kBytes)) out.number(message.bytes);
  std::uint64_t& sum = next_sum(event);
  if (differs(message.sum, sum, kSum)) out.copy(&sum, sizeof sum);
  sum += sum_step(message.envelope.channel());
  if (message.mark == event.enter) return changes;
  out.number(zigzag(bits(event.enter) - bits(message.mark)));
  return changes | kMark;
}

inline void EventCodec::pack(const Event& event, Output& out) {
  const std::size_t place = (raw(event.site) + traits_of(event)) * 0x9e3779b97f4a7c15ULL >> 56U;
  Event& recent = recent_[place];
  char* const lead = std::exchange(out.next, out.next + 2);
  std::uint8_t changes = 0;
  if (!known_[place] || recent.site != event.site || traits_of(recent) != traits_of(event)) [[unlikely]] {
    changes = kHead;
    known_[place] = true;
    recent = {{}, {}, event.site, event.kind, event.role, event.flags, event.thread};
    if (event.kind == EventKind::kCollective) recent.collective = {};
    out.copy(&event.site, kHeadBytes);
  }
  if (event.enter != enter_ || event.exit != exit_) {
    changes |= kTimes;
    out.number(zigzag(bits(event.enter) - bits(exit_)));
    out.number(bits(event.exit) - bits(event.enter));
    enter_ = event.enter;
    exit_ = event.exit;
  }
  if (event.has_message()) {
    changes |= pack_message(event, recent.message, out);
  } else if (event.kind == EventKind::kCollective) {
    const CollectivePart& part = event.collective;
    const CollectivePart last = std::exchange(recent.collective, part);
    changes |= (part.comm != last.comm ? kChannel : 0) | (part.sequence != last.sequence + 1 ? kRequest : 0) |
               (part.size != last.size || part.member != last.member || part.root != last.root ? kPeer : 0) |
               (part.detail != last.detail ? kBytes : 0);
    if ((changes & kChannel) != 0) out.copy(&part.comm, sizeof part.comm);
    if ((changes & kRequest) != 0) out.number(part.sequence);
    if ((changes & kPeer) != 0) {
      for (const std::uint32_t value : {part.size, raw(part.member), raw(part.root)}) out.number(value);
    }
    if ((changes & kBytes) != 0) {
      for (const std::uint64_t word : part.detail.words) out.number(word);
    }
  }
  lead[0] = static_cast<char>(place);
  lead[1] = static_cast<char>(changes);
}

void EventCodec::pack(std::span<const Event> events, std::string& bytes) {
  constexpr std::size_t kAtOnce = 64;
  std::array<char, kAtOnce * kMostBytes> buffer;
  while (!events.empty()) {
    const std::span<const Event> some = events.first(std::min(events.size(), kAtOnce));
    Output out{buffer.data()};
    for (const Event& event : some) pack(event, out);
    bytes.append(buffer.data(), static_cast<std::size_t>(out.next - buffer.data()));
    events = events.subspan(some.size());
  }
}

inline void EventCodec::unpack_message(Event& event, std::uint8_t changes, MessagePart<JobTime>& recent, Input& in) {
  MessagePart<JobTime>& message = event.message;
  if ((changes & kRequest) != 0) recent.request += static_cast<std::uint32_t>(unzigzag(in.number()));
  message.request = recent.request;
  if (has_only_request(event.kind)) return;
  if ((changes & kChannel) != 0) {
    recent.envelope.comm ^= in.small_number();
    recent.envelope.tag ^= static_cast<std::int32_t>(in.number());
  }
  if ((changes & kPeer) != 0) recent.envelope.peer = WorldRank{in.small_number()};
  message.envelope = {recent.envelope.comm, recent.envelope.tag, recent.envelope.peer};
  message.mark = event.enter;
  if (event.kind == EventKind::kPost) return;
  if ((changes & kBytes) != 0) recent.bytes = in.number();
  message.bytes = recent.bytes;
  std::uint64_t& sum = next_sum(event);
  if ((changes & kSum) != 0) in.copy(&sum, sizeof sum);
  message.sum = std::exchange(sum, sum + sum_step(message.envelope.channel()));
  if ((changes & kMark) != 0) message.mark = moment_at(bits(event.enter) - unzigzag(in.number()));
}

inline void EventCodec::unpack(Event& event, Input& in) {
  const std::uint8_t place = in.byte();
  const std::uint8_t changes = in.byte();
  Event& recent = recent_[place];
  if ((changes & kHead) != 0) [[unlikely]] {
    known_[place] = true;
    recent = {};
    in.copy(&recent.site, kHeadBytes);
    if (recent.kind == EventKind::kCollective) recent.collective = {};
  }
  require(known_[place], "an event refers to one that was not sent");
  if ((changes & kTimes) != 0) {
    enter_ = moment_at(bits(exit_) + unzigzag(in.number()));
    exit_ = moment_at(bits(enter_) + in.number());
    require(enter_ <= exit_, "a call returns before it is entered");
  }
  event.enter = enter_;
  event.exit = exit_;
  std::memcpy(&event.site, &recent.site, kHeadBytes);
  if (event.has_message()) return unpack_message(event, changes, recent.message, in);
  if (event.kind != EventKind::kCollective) return;
  CollectivePart& part = recent.collective;
  if ((changes & kChannel) != 0) in.copy(&part.comm, sizeof part.comm);
  part.sequence = (changes & kRequest) != 0 ? in.small_number() : part.sequence + 1;
  if ((changes & kPeer) != 0) {
    part.size = in.small_number();
    part.member = CommRank{in.small_number()};
    part.root = CommRank{in.small_number()};
  }
  if ((changes & kBytes) != 0) {
    for (std::uint64_t& word : part.detail.words) word = in.number();
  }
  if (event.has(kNonblocking)) checked::span(part.detail.since_start().count());
  const auto [lead, trail] = part.detail.as<CollectiveDetail::Margins>();
  require(event.has(kNonblocking) || event.has(kHasDetails) ||
              checked::span(lead.count()) + checked::span(trail.count()) <= event.exit - event.enter,
          "a collective outlasts its call");
  event.collective = part;
}

std::vector<Event> EventCodec::unpack(std::string_view& bytes, std::size_t count) {
  require(count <= bytes.size() / kFewestBytes, "its events are cut short");
  std::vector<Event> events(count);
  Input in{bytes.data(), bytes.data() + bytes.size()};
  for (Event& event : events) unpack(event, in);
  bytes = {in.next, in.end};
  return events;
}

}  // namespace waitline
