#include "agg/cluster/aggregator.hpp"

namespace waitline {

std::optional<Acknowledgement> Aggregator::accept(Batch& batch) {
  Shard* target = shard(batch.job);
  if (target == nullptr) return std::nullopt;
  const Shard::Verdict verdict = target->accept(batch);
  if (verdict == Shard::Verdict::kMalformed) ++refused_.malformed;
  if (verdict != Shard::Verdict::kApplied) return std::nullopt;
  return Acknowledgement{batch.job, batch.stamp, batch.number, keeps_ ? target->last_kept(batch.source) : batch.number};
}

void Aggregator::note_kept(bool will_keep) {
  keeps_ = will_keep;
  for (auto& [job, shard] : shards_) shard.note_kept();
  if (coordinator_ != nullptr) coordinator_->note_kept(will_keep);
}

Shard* Aggregator::shard(JobKey job) {
  const auto found = shards_.find(job);
  return found == shards_.end() ? nullptr : &found->second;
}

template <class Visit>
void Aggregator::for_each_job_mail(Post& in, Visit visit) {
  for (std::uint32_t from = 0; from < in.size(); ++from) {
    for (auto& [job, mail] : in[from].jobs) {
      if (Shard* target = shard(job)) visit(*target, AggregatorRank{from}, mail);
    }
  }
}

Post Aggregator::begin_step(JobTime now) {
  Post out(seat_.count);
  if (coordinator_ != nullptr) {
    const Orders orders = coordinator_->give_orders(now);
    for (Mail& mail : out) mail.orders = orders;
  }
  for (auto& [job, shard] : shards_) shard.send_parts(out);
  round_ = Round::kParts;
  return out;
}

std::optional<Post> Aggregator::continue_step(Post in) {
  switch (round_) {
    case Round::kParts:
      round_ = Round::kWholes;
      return take_parts(in);
    case Round::kWholes:
      return take_wholes(in);
    case Round::kWindows:
      return play_windows(in);
    case Round::kResults:
      take_results(in);
  }
  return std::nullopt;
}

Post Aggregator::take_parts(Post& in) {
  orders_ = std::move(in.front().orders).value_or(Orders{});
  Post out(seat_.count);
  for_each_job_mail(in, [&](Shard& shard, AggregatorRank from, JobMail& mail) { shard.take_parts(from, mail, out); });
  return out;
}

Post Aggregator::take_wholes(Post& in) {
  for_each_job_mail(in, [](Shard& shard, AggregatorRank, const JobMail& mail) { shard.take_wholes(mail); });
  // No summary is in flight now, so ranks can move and jobs can end.
  for (const JobKey job : orders_.finished) {
    if (Shard* ending = shard(job)) ending->finish();
  }
  round_ = Round::kWindows;
  window_round_ = 0;
  return play_windows(in);
}

Post Aggregator::play_windows(Post& in) {
  Post out(seat_.count);
  for (const WindowOrder& order : orders_.windows)
    shards_.at(order.job).play_window_round(order, window_round_, in, out);
  if (orders_.windows.empty() || window_round_++ == Shard::kWindowRounds) send_results(out);
  return out;
}

void Aggregator::send_results(Post& out) {
  round_ = Round::kResults;
  for (const Plan& plan : orders_.plans) {
    const auto [shard, opened] = shards_.try_emplace(plan.job, plan, seat_, max_pending_, tap_);
    if (!opened) shard->second.change_plan(plan, out);
  }
  for (auto& [job, shard] : shards_) {
    const bool finished = std::ranges::find(orders_.finished, job) != orders_.finished.end();
    // Findings are judged after a window, and a checkpoint holds only the samples that aggregator 0 has.
    const bool is_judged = std::ranges::count(orders_.windows, job, &WindowOrder::job) > 0;
    shard.send_ledger(orders_.count_interactions || finished, is_judged || orders_.checkpoint || orders_.stop, out);
  }
  out.front().refused = std::exchange(refused_, {});
  out.front().usage = usage_;
}

Post Aggregator::announce_restored(JobTime now) {
  Post out(seat_.count);
  if (coordinator_ == nullptr) return out;
  const Orders orders = coordinator_->resume(now);
  for (Mail& mail : out) mail.orders = orders;
  return out;
}

Post Aggregator::send_saved(SavedShards&& saved) {
  for (const Plan& plan : orders_.plans) shards_.try_emplace(plan.job, plan, seat_, max_pending_, tap_);
  Post out(seat_.count);
  for (auto& [job, part] : saved) shards_.at(job).send_saved(std::move(part), out);
  return out;
}

void Aggregator::take_saved(Post in) {
  for_each_job_mail(in, [](Shard& shard, AggregatorRank, JobMail& mail) { shard.take_moved(mail); });
  if (coordinator_ != nullptr) coordinator_->take_results({}, in);
}

void Aggregator::take_results(Post& in) {
  for_each_job_mail(in, [](Shard& shard, AggregatorRank, JobMail& mail) { shard.take_moved(mail); });
  for (const JobKey job : orders_.finished) shards_.erase(job);
  for (auto& [job, shard] : shards_) shard.end_step();
  if (coordinator_ != nullptr) coordinator_->take_results(orders_, in);
}

}  // namespace waitline
