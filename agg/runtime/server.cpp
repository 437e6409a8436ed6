#include "agg/runtime/server.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "os/system.hpp"
#include "wire/codec/codec.hpp"

namespace waitline {
namespace {

constexpr Duration kStep = 100ms;
constexpr Duration kIdleStep = 250ms;
/// A user waits for the last few.
constexpr Duration kHurriedStep = 2ms;
constexpr Duration kWasStopped = 2s;
constexpr Duration kBetweenComplaints = 10s;

}  // namespace

Server::Server(Gateway& gateway, Team& team, Aggregator& aggregator, Coordinator* coordinator, Bulletin* bulletin,
               std::vector<std::string> endpoints, Answerer answer)
    : gateway_(gateway),
      team_(team),
      aggregator_(aggregator),
      coordinator_(coordinator),
      bulletin_(bulletin),
      endpoints_(std::move(endpoints)),
      answer_(std::move(answer)),
      memory_file_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      // Job time starts from the wall clock, so that it carries on after a restart, and then runs monotonically.
      clock_offset_(std::chrono::system_clock::now().time_since_epoch() - node_now().time_since_epoch()),
      next_step_(node_now()) {}

JobTime Server::job_now() const { return JobTime{node_now().time_since_epoch() + clock_offset_}; }

void Server::step() {
  // While this process was stopped, as by Ctrl-Z, nobody could be heard.
  if (coordinator_ != nullptr && next_step_ != NodeTime{} && node_now() > next_step_ + kWasStopped)
    coordinator_->excuse_silence(job_now());
  measure_usage();
  aggregator_.step(job_now(), [&](Post out) { return team_.exchange(std::move(out)); });
  huge_pages_.give_back_gaps(node_now());
  next_step_ = node_now() + (aggregator_.orders().idle ? kIdleStep : kStep);
  if (coordinator_ == nullptr) return;
  publish_plans();
  bulletin_->outdate();
}

void Server::hurry() {
  is_hurried_ = true;
  bulletin_->ring();
}

void Server::measure_usage() {
  std::array<char, 128> pages{};
  char* resident = pages.data();
  if (pread(memory_file_.get(), pages.data(), pages.size() - 1, 0) > 0) std::strtoull(pages.data(), &resident, 10);
  aggregator_.usage() = {from_seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
                         std::strtoull(resident, nullptr, 10) * static_cast<std::uint64_t>(getpagesize()),
                         gateway_.received_bytes()};
}

void Server::serve_until_step() {
  if (bulletin_ != nullptr) bulletin_->attend();
  for (NodeTime now = node_now(); now < next_step_; now = node_now()) {
    if (is_hurried_) next_step_ = std::min(next_step_, now + kHurriedStep);
    if (auto delivery = gateway_.receive(next_step_ - now, bulletin_ != nullptr ? bulletin_->file() : -1))
      take(delivery->peer, delivery->message);
    if (bulletin_ != nullptr) bulletin_->attend();
    huge_pages_.follow_heap();
  }
}

void Server::take(const std::string& peer, Message& message) {
  const auto* ping = std::get_if<Ping>(&message);
  const auto* announcement = std::get_if<Announcement>(&message);
  if (auto* batch = std::get_if<Batch>(&message)) {
    if (const auto acknowledgement = aggregator_.accept(*batch)) gateway_.send(peer, encode(*acknowledgement));
  } else if (ping != nullptr && coordinator_ != nullptr) {
    gateway_.send(peer, encode(Pong{ping->sent, job_now(), coordinator_->instance()}));
    coordinator_->hear_from(ping->node, ping->post, job_now());
  } else if (announcement != nullptr && coordinator_ != nullptr) {
    take_announcement(peer, *announcement);
  } else if (const auto* query = std::get_if<Query>(&message); query != nullptr && coordinator_ != nullptr) {
    answer_(*query, [this, peer](const Answer& answer) {
      bulletin_->add_errand([this, peer, frame = encode(answer)] { gateway_.send(peer, frame); });
    });
  } else if (const auto* bad = std::get_if<BadFrame>(&message)) {
    refuse(peer, *bad);
  } else {
    refuse(peer, {BadFrame::Cause::kMalformed, "it is not meant for this aggregator"});
  }
}

void Server::take_announcement(const std::string& peer, const Announcement& announcement) {
  const JobKey job = announcement.job.key;
  switch (coordinator_->hear(announcement, job_now())) {
    case Coordinator::Standing::kKeyIsTaken:
      return gateway_.send(peer, encode(Farewell{.job = job, .key_is_taken = true}));
    case Coordinator::Standing::kEnded:
      return gateway_.send(peer, encode(Farewell{job, "the aggregators have closed its report"}));
    case Coordinator::Standing::kRefused:
      return gateway_.send(peer,
                           encode(Farewell{job, "the aggregators are at their limit of jobs, ranks or collectors"}));
    case Coordinator::Standing::kClosing:
      return;
    case Coordinator::Standing::kRunning:
      break;
  }
  followers_[job][announcement.source] = peer;
  const Plan* plan = coordinator_->plan(job);
  if (announcement.closed) {
    gateway_.send(peer, encode(Farewell{.job = job}));
  } else if (plan != nullptr && plan->stamp != announcement.known_plan) {
    gateway_.send(peer, encode(PlanNotice{*plan, endpoints_}));
  }
  if (const Pause& pause = coordinator_->records().at(job)->budget.pause(); pause.until > job_now())
    gateway_.send(peer, encode(PauseNotice{job, pause}));
  // Alone, it need not wait for anyone to open or end a job.
  if (team_.seat().count == 1 && (plan == nullptr || announcement.closed)) next_step_ = {};
}

void Server::refuse(const std::string& peer, const BadFrame& frame) {
  RefusedFrames& refused = aggregator_.refused();
  if (frame.cause == BadFrame::Cause::kMalformed) ++refused.malformed;
  if (frame.cause == BadFrame::Cause::kOversized) ++refused.oversized;
  if (frame.cause == BadFrame::Cause::kWrongVersion) {
    ++refused.wrong_version;
    gateway_.send(peer, encode(Farewell{}));  // any frame tells the collector our version
  }
  if (const NodeTime now = node_now(); now >= next_complaint_) {
    next_complaint_ = now + kBetweenComplaints;
    spdlog::warn("refused a frame: {}", frame.detail);
  }
}

void Server::publish_plans() {
  for (const Plan& plan : aggregator_.orders().plans) {
    const std::string frame = encode(PlanNotice{plan, endpoints_});
    for (const auto& [source, peer] : followers_[plan.job]) gateway_.send(peer, frame);
  }
  for (const JobKey job : aggregator_.orders().finished) followers_.erase(job);
}

}  // namespace waitline
