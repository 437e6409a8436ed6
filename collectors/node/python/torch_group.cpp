#include "collectors/node/python/torch_group.hpp"

#include <charconv>

#include "core/limits.hpp"
#include "os/memory_map.hpp"

namespace waitline {
namespace {

/// The object is smaller than this many words.
constexpr std::size_t kWordsSearched = 96;
/// A condition has two futex words, and its waiters take them in turn.
constexpr std::uint64_t kConditionBytes = 48;

}  // namespace

std::optional<TorchGroup> TorchGroup::around(pid_t thread, std::uint64_t futex) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const std::uint64_t start = futex / kWord * kWord - kWordsSearched * kWord;
  const std::vector<std::uint64_t> words = read_values<std::uint64_t>(thread, start, kWordsSearched);
  if (words.size() != kWordsSearched) return std::nullopt;
  // c10d::Backend has its rank and size, a level of debugging, and its name. That is a count of the groups before it,
  // and so a short std::string: a pointer to its own letters, their number, and the letters.
  for (std::size_t name = kWordsSearched - 3; name >= 2; --name) {
    if (words[name] != start + (name + 2) * kWord || words[name + 1] > kWord) continue;
    const char* letters = reinterpret_cast<const char*>(&words[name + 2]);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(letters, letters + words[name + 1], number);
    const TorchGroup group{number + 1, static_cast<std::uint32_t>(words[name - 2]),
                           static_cast<std::uint32_t>(words[name - 2] >> 32U), futex};
    if (error == std::errc() && end == letters + words[name + 1] && group.rank < group.size && group.size <= kMaxRanks)
      return group;
  }
  return std::nullopt;
}

bool TorchGroup::is_idle_on(std::uint64_t futex) const {
  return std::max(futex, condition) - std::min(futex, condition) < kConditionBytes;
}

}  // namespace waitline
