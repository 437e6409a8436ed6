#include "wire/link/uplink.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/limits.hpp"
#include "os/system.hpp"
#include "wire/codec/codec.hpp"
#include "wire/link/address.hpp"

namespace waitline {
namespace {

constexpr Duration kHeartbeat = 1s;
constexpr Duration kRetry = 100ms;
constexpr Duration kGoodClock = 250us;
constexpr Duration kWarnAfter = 5s;
constexpr Duration kWasStopped = 3s;

}  // namespace

Feed::Feed(const JobInfo& job, const std::string& node, std::uint64_t post)
    : announcement_{.job = job, .source = SourceId{random_id()}, .node = node, .post = post},
      outbox_(job.key, announcement_.source) {}

void Feed::add_rank(WorldRank rank) {
  std::vector<WorldRank>& ranks = announcement_.ranks;
  ranks.insert(std::ranges::upper_bound(ranks, rank), rank);
  next_announcement_ = {};
}

void Feed::add_note(const Note& note) {
  std::vector<Note>& notes = announcement_.notes;
  if (notes.size() == kMaxNotes || std::ranges::find(notes, note) != notes.end()) return;
  notes.push_back(note);
  next_announcement_ = {};
}

void Feed::set_note(const Note& note) {
  const auto earlier = std::ranges::find(announcement_.notes, note.kind, &Note::kind);
  if (earlier == announcement_.notes.end()) return add_note(note);
  *earlier = note;
}

void Feed::drop_note(NoteKind kind) {
  std::erase_if(announcement_.notes, [&](const Note& note) { return note.kind == kind; });
}

void Feed::publish(const JobInfo& job) {
  announcement_.job = job;
  withheld_ = false;
}

void Feed::add(Chunk chunk) {
  sites_.insert(sites_.end(), chunk.sites.begin(), chunk.sites.end());
  outbox_.add(std::move(chunk));
}

Uplink::Uplink(Network& network, const std::string& endpoint, std::string node, std::uint64_t post)
    : network_(network),
      node_(std::move(node)),
      post_(post),
      endpoints_{endpoint},
      last_pong_(node_now()),
      last_pump_(last_pong_) {
  connections_.push_back(std::make_unique<Connection>(network, endpoint));
}

JobKey Uplink::first_free(JobKey key) const {
  while (feeds_.contains(key)) key = JobKey{mix(raw(key) + 1)};
  return key;
}

Feed& Uplink::open(JobInfo job) {
  job.key = first_free(job.key);
  return feeds_.try_emplace(job.key, job, node_, post_).first->second;
}

void Uplink::take_next_key(JobKey taken) {
  const JobKey next = first_free(taken);
  auto entry = feeds_.extract(taken);
  Feed& feed = entry.mapped();
  entry.key() = feed.announcement_.job.key = next;
  feed.outbox_.rename(next);
  feed.next_announcement_ = {};
  feeds_.insert(std::move(entry));
}

void Uplink::pump() {
  // While this process was stopped, as by Ctrl-Z, it asked nothing.
  if (const Duration pause = node_now() - last_pump_; pause > kWasStopped) last_pong_ += pause;
  last_pump_ = node_now();
  for (std::uint32_t from = 0; from < connections_.size(); ++from) {
    if (!connections_[from]) continue;
    while (auto message = connections_[from]->receive()) take(AggregatorRank{from}, *message);
  }
  const NodeTime now = node_now();
  // The ping goes first, so that it queues behind nothing.
  if (now >= next_ping_) {
    const bool sent = connections_.front()->send(encode(Ping{now, node_, post_}));
    const bool settled = clock_.ready() && (feeds_.empty() || clock_.uncertainty(now) < kGoodClock);
    next_ping_ = now + ((sent && settled) || (warned_of_silence_ && feeds_.empty()) ? kHeartbeat : kRetry);
  }
  watch_silence(now);
  for (auto& [job, feed] : feeds_) {
    if (feed.dismissed_) continue;
    announce(feed, now);
    feed.outbox_.send_due(now, [&](AggregatorRank to, const Batch& batch) {
      Connection* link = connection(to);
      return link != nullptr && link->writable() && link->send(encode(batch));
    });
  }
}

bool Uplink::wait(std::span<const int> files, Duration at_most) {
  std::vector<Connection*> open;
  for (const auto& link : connections_) {
    if (link) open.push_back(link.get());
  }
  return Connection::wait(open, files, std::min(at_most, next_ping_ - node_now())) || node_now() >= next_ping_;
}

void Uplink::watch_silence(NodeTime now) {
  const bool silent = now - last_pong_ > kWarnAfter;
  if (std::exchange(warned_of_silence_, silent) == silent) return;
  if (silent) {
    spdlog::warn(
        "no answer from the aggregator at {}: it is down, cut off, or does not take this key; events wait here",
        endpoints_.front());
  } else {
    spdlog::info("the aggregator at {} answers", endpoints_.front());
  }
}

void Uplink::announce(Feed& feed, NodeTime now) {
  if (feed.withheld_) return;
  Announcement& announcement = feed.announcement_;
  const bool closed = feed.complete_ && feed.outbox_.empty();
  if (now < feed.next_announcement_ && closed == announcement.closed) return;
  announcement.closed = closed;
  announcement.known_plan = feed.outbox_.stamp();
  announcement.clock_uncertainty = clock_.ready() ? std::optional(clock_.uncertainty(now)) : std::nullopt;
  const bool sent = connections_.front()->send(encode(announcement));
  feed.next_announcement_ = now + (sent && !closed ? kHeartbeat : kRetry);
}

Connection* Uplink::connection(AggregatorRank aggregator) {
  const std::uint32_t index = raw(aggregator);
  if (index >= connections_.size() || endpoints_[index].empty()) return nullptr;
  if (!connections_[index] && node_now() < next_lookup_) return nullptr;
  try {
    if (!connections_[index]) {
      Address address = Address::parse(endpoints_[index], 0);
      if (address.is_wildcard()) address.ip = Address::parse(endpoints_.front(), 0).ip;
      connections_[index] = std::make_unique<Connection>(network_, address.endpoint());
    }
  } catch (const std::exception& error) {
    spdlog::error("cannot reach aggregator {}: {}", index, error.what());
    next_lookup_ = node_now() + kWarnAfter;
  }
  return connections_[index].get();
}

void Uplink::take(AggregatorRank from, Message& message) {
  if (const auto* acknowledgement = std::get_if<Acknowledgement>(&message)) {
    const auto feed = feeds_.find(acknowledgement->job);
    if (feed != feeds_.end()) feed->second.outbox_.acknowledge(from, *acknowledgement, node_now());
  } else if (const auto* bad = std::get_if<BadFrame>(&message)) {
    if (std::exchange(last_complaint_, bad->detail) != bad->detail) {
      spdlog::error("refused a frame from aggregator {}: {}", raw(from), bad->detail);
    }
  } else if (from != kFirstAggregator) {
    return;
  } else if (const auto* pong = std::get_if<Pong>(&message)) {
    take_pong(*pong);
  } else if (auto* answer = std::get_if<Answer>(&message)) {
    answers_.push_back(std::move(*answer));
  } else if (const auto* notice = std::get_if<PlanNotice>(&message)) {
    take_plan(*notice);
  } else if (const auto* order = std::get_if<PauseNotice>(&message)) {
    if (const auto feed = feeds_.find(order->job); feed != feeds_.end()) feed->second.pause_ = order->pause;
  } else if (const auto* farewell = std::get_if<Farewell>(&message)) {
    const auto found = feeds_.find(farewell->job);
    if (found == feeds_.end() || found->second.dismissed_) return;
    Feed& feed = found->second;
    if (farewell->key_is_taken) return feed.outbox_.stamp().instance == 0 ? take_next_key(farewell->job) : void();
    feed.dismissed_ = feed.announcement_.closed || !farewell->reason.empty();
    if (!feed.announcement_.closed && feed.dismissed_) {
      spdlog::warn("job {} is no longer watched: {}", feed.job().id, farewell->reason);
    }
  }
}

void Uplink::take_pong(const Pong& pong) {
  last_pong_ = node_now();
  if (std::exchange(instance_, pong.instance) != pong.instance) clock_ = {};
  clock_.add(pong.sent, pong.answered, last_pong_);
  if (!clock_.ready()) next_ping_ = {};
}

void Uplink::take_plan(const PlanNotice& notice) {
  const auto found = feeds_.find(notice.plan.job);
  if (found == feeds_.end() || notice.plan.owners.size() != found->second.job().ranks) return;
  endpoints_.resize(notice.endpoints.size());
  connections_.resize(notice.endpoints.size());
  for (std::size_t index = 1; index < endpoints_.size(); ++index) {
    if (endpoints_[index] != notice.endpoints[index]) connections_[index].reset();
    endpoints_[index] = notice.endpoints[index];
  }
  Feed& feed = found->second;
  const PlanStamp known = feed.outbox_.stamp();
  feed.outbox_.adopt(notice.plan);
  if (known.instance != 0 && known.instance != notice.plan.stamp.instance) {
    feed.outbox_.add({.sites = feed.sites_});
    feed.pause_ = {};
  }
}

}  // namespace waitline
