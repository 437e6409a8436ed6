#include "tests/support/random_job.hpp"

#include <numeric>

namespace waitline::test {
namespace {

class RandomRank {
 public:
  RandomRank(Dice& dice, RankTimeline& timeline) : dice_(&dice), timeline_(&timeline) {}

  void catch_up(Duration time) { now_ = std::max(now_, time); }

  void send(To to) {
    const auto [enter, exit] = next_span();
    if (dice_->one_in(2)) return open_.push_back(timeline_->isend(to, enter));
    timeline_->send(to, enter, exit, dice_->one_in(4) ? Role::kTimed : Role::kWaitingSend);
  }

  void receive(From from) {
    if (dice_->one_in(8)) {
      const auto [enter, exit] = next_span();
      timeline_->probe(from, enter, exit);
    }
    if (dice_->one_in(12)) doomed_.push_back(timeline_->irecv(from, next_span().enter));
    const auto [enter, exit] = next_span();
    from.any_source = dice_->one_in(4);
    from.any_tag = dice_->one_in(4);
    if (dice_->one_in(3)) return timeline_->recv(from, enter, exit);
    open_.push_back(timeline_->irecv(from, enter));
  }

  void complete_some(std::size_t keep) {
    dice_->shuffle(open_);
    while (open_.size() > keep) {
      const auto first = open_.end() - 1 - dice_->below(open_.size() - keep);
      const auto [enter, exit] = next_span();
      timeline_->wait({first, open_.end()}, enter, exit, dice_->one_in(5) ? Role::kPoll : Role::kWaitAll);
      open_.erase(first, open_.end());
    }
    for (; doomed_.size() > keep / 2; doomed_.pop_back()) timeline_->cancel(doomed_.back(), next_span().enter);
  }

  void join(Role role, Group group) {
    const auto [enter, exit] = next_span();
    group.moves = (dice_->one_in(4) ? 0 : kSendsBytes) | (dice_->one_in(4) ? 0 : kReceivesBytes);
    timeline_->collective(role, enter, exit, std::move(group));
  }

 private:
  Span next_span() {
    const Duration enter = now_ + 1ms * dice_->below(4);
    now_ = enter + 1ms * dice_->below(20);
    return {enter, now_};
  }

  Dice* dice_;
  RankTimeline* timeline_;
  Duration now_ = 1ms;
  std::vector<RankTimeline::Request> open_;
  std::vector<RankTimeline::Request> doomed_;
};

void exchange_messages(Dice& dice, std::vector<RandomRank>& ranks) {
  struct Step {
    std::uint32_t rank;
    bool sends;
    To other;
  };
  // A burst on one pair reaches beyond the matcher's short search.
  const bool burst = dice.one_in(8);
  const std::uint32_t pair = dice.below(ranks.size());
  std::vector<Step> steps;
  for (std::uint32_t left = burst ? 30 : dice.below(2 * ranks.size()); left > 0; --left) {
    const std::uint32_t from = burst ? pair : dice.below(ranks.size());
    const std::uint32_t to = burst ? 0 : dice.below(ranks.size());
    const auto tag = static_cast<std::int32_t>(dice.below(burst ? 20 : 2));
    const std::uint32_t comm = 1 + dice.below(2);
    steps.push_back({from, true, {to, tag, comm, dice.below(1000)}});
    steps.push_back({to, false, {from, tag, comm}});
  }
  dice.shuffle(steps);
  for (const auto& [rank, sends, other] : steps) {
    sends ? ranks[rank].send(other) : ranks[rank].receive({other.rank, other.tag, other.comm});
  }
}

}  // namespace

Timeline random_job(Dice& dice, std::uint32_t ranks, std::uint32_t rounds) {
  Timeline job(ranks);
  std::vector<RandomRank> actors;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) actors.emplace_back(dice, job.rank(rank));
  std::vector<Group> groups;
  for (std::uint64_t comm = 10; comm < 14; ++comm) {
    Group& group = groups.emplace_back(Group{comm, std::vector<std::uint32_t>(ranks)});
    std::iota(group.members.begin(), group.members.end(), 0);
    dice.shuffle(group.members);
    if (comm > 10) group.members.resize(1 + dice.below(ranks));
  }
  for (std::uint32_t round = 0; round < rounds; ++round) {
    for (RandomRank& actor : actors) actor.catch_up(round * 600ms);
    exchange_messages(dice, actors);
    for (RandomRank& actor : actors) actor.complete_some(round + 1 == rounds || dice.one_in(2) ? 0 : dice.below(4));
    for (RandomRank& actor : actors) actor.catch_up(round * 600ms + 550ms);
    Group group = groups[dice.below(groups.size())];
    group.root = dice.below(group.members.size());
    const auto role =
        static_cast<Role>(raw(Role::kBarrier) + dice.below(raw(Role::kFinalize) - raw(Role::kBarrier) + 1));
    for (const std::uint32_t member : group.members) actors[member].join(role, group);
  }
  return job;
}

}  // namespace waitline::test
