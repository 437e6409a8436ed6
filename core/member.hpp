// The commands, workers and threads of a job without MPI.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

/// Frames and checkpoints have these numbers.
enum class MemberKind : std::uint8_t { kCommand = 0, kWorker = 1, kThread = 2 };
inline constexpr MemberKind kLastMemberKind = MemberKind::kThread;

constexpr std::string_view name_of(MemberKind kind) {
  return std::to_array<std::string_view>({"command", "worker", "thread"}).at(raw(kind));
}

/// A report keeps those that ran or lived longest.
inline constexpr std::size_t kMaxMembers = 64;

/// A process's row is that of its first thread.
struct Member {
  MemberKind kind = MemberKind::kCommand;
  std::string name;
  std::uint32_t id = 0;  // 0 for the sum of all brief ones of that name
  Duration alive{};
  Duration running{};

  /// One that only waits can be the step that takes longest, but mostly waits for one that runs.
  [[nodiscard]] Duration weight() const { return running + (kind == MemberKind::kThread ? 0ns : alive / 8); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, name, id, alive, running);
  }
};

inline void keep_weightiest(std::vector<Member>& members) {
  std::ranges::stable_sort(members, std::greater{}, &Member::weight);
  members.resize(std::min(members.size(), kMaxMembers));
}

}  // namespace waitline
