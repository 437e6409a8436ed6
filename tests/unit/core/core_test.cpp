#include <map>

#include "core/containers/fifo.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/random_job.hpp"

namespace waitline::test {
namespace {

TEST_CASE("FlatMap and Fifo behave like the standard containers", "[core]") {
  Dice dice(GENERATE(1, 2, 3));
  FlatMap<int> map;
  std::map<std::uint64_t, int> model_map;
  Fifo<int> queue;
  std::deque<int> model_queue;
  for (int step = 0; step < 20'000; ++step) {
    const std::uint64_t key = std::uint64_t{dice.below(100)} * 64;
    if (dice.one_in(2) || queue.empty()) {
      map[key] = model_map[key] = step;
      queue.push_back(model_queue.emplace_back(step));
    } else {
      map.erase(key);
      model_map.erase(key);
      const std::uint32_t index = dice.below(queue.size());
      REQUIRE(queue[index] == model_queue[index]);
      queue.erase(index);
      model_queue.erase(model_queue.begin() + index);
    }
  }
  CHECK(map.size() == model_map.size());
  for (const auto& [key, value] : model_map) CHECK(*map.find(key) == value);
}

TEST_CASE("users' text stays text", "[core]") {
  CHECK(printable("größe 名") == "größe 名");
  CHECK(printable("a\x1b]0;b\a\n") == "a?]0;b??");
  CHECK(printable("\xc2\x9b \xc0\xaf \xed\xa0\x80") == "?? ?? ???");
  CHECK(printable("ääääää", 8) == "ää...");
}

TEST_CASE("ranks and counts read well", "[core]") {
  const auto describe = [](const std::vector<std::uint32_t>& numbers) {
    std::vector<WorldRank> ranks(numbers.size());
    std::ranges::transform(numbers, ranks.begin(), [](std::uint32_t number) { return WorldRank{number}; });
    return describe_ranks(ranks);
  };
  CHECK(describe({3}) == "rank 3");
  CHECK(describe({0, 1, 2, 5}) == "ranks 0-2, 5");
  CHECK(describe({0, 2, 4, 6, 8, 10, 11}) == "ranks 0, 2, 4, 6, 8 and 2 more");
  CHECK(counted(1, "event") == "1 event");
  CHECK(counted(1234567, "event") == "1,234,567 events");
}

}  // namespace
}  // namespace waitline::test
