#include "daemon/hosting/aggregator_role.hpp"

#include "core/text.hpp"
#include "daemon/api/report_routes.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

std::unique_ptr<Coordinator> coordinator_for(Seat seat, const AggregatorOptions& options) {
  if (seat.rank != kFirstAggregator) return nullptr;
  return std::make_unique<Coordinator>(CoordinatorSettings{.instance = random_id(),
                                                           .aggregators = seat.count,
                                                           .rolling = options.team.partition == Partition::kRolling,
                                                           .whole_up_to = options.whole_up_to,
                                                           .keep_ended = options.keep_ended,
                                                           .findings = options.team.findings,
                                                           .records = !options.archives.recorder_folder.empty()});
}

}  // namespace

AggregatorRole::AggregatorRole(Network& network, Team& team, const std::string& link, const AggregatorOptions& options,
                               Web::IfTaken if_taken)
    : network_(network),
      team_(team),
      retention_(options.retention),
      records_(!options.archives.recorder_folder.empty()),
      coordinator_(coordinator_for(team.seat(), options)),
      aggregator_(team.seat(), coordinator_.get()),
      archivist_(options.archives, team, coordinator_.get()) {
  if (archivist_.wants_events()) aggregator_.set_tap(&archivist_);
  std::vector<std::string> endpoints = listen(link);
  server_.emplace(*gateway_, team, aggregator_, coordinator_.get(), std::move(endpoints),
                  std::bind_front(&AggregatorRole::answer, this));
  if (!options.state_folder.empty()) restore(options.state_folder);
  if (leads() && options.http.wanted)
    web_.emplace(options.http, std::bind_front(&AggregatorRole::respond_to, this), if_taken);
}

/// Returns where collectors reach each member.
std::vector<std::string> AggregatorRole::listen(const std::string& link) {
  const bool beside_first = share(team_, host_name()).front() == host_name();
  std::string advertised;
  if (leads()) {
    gateway_.emplace(network_, link);
  } else {
    gateway_.emplace(network_, Address{beside_first ? Address::parse(link, 0).ip : "0.0.0.0"}.endpoint());
    Address address = Address::parse(gateway_->endpoint(), 0);
    if (!beside_first) address.ip = host_name();
    advertised = address.endpoint();
  }
  endpoint_ = gateway_->endpoint();
  return share(team_, advertised);
}

void AggregatorRole::restore(const std::filesystem::path& state_folder) {
  checkpoints_.emplace(state_folder / "checkpoints", team_, aggregator_, coordinator_.get())
      .restore(server_->job_now());
  if (!leads()) return;
  store_.emplace(state_folder);
  for (const auto& [key, job] : coordinator_->records()) {
    if (job.ended) put_away(key);
  }
}

void AggregatorRole::serve(const std::function<bool()>& should_stop, const Tell& tell, Duration grace) {
  const auto tell_news = [&] {
    if (const std::vector<News> news = coordinator_->take_news(); !news.empty()) tell(news);
  };
  for (std::optional<NodeTime> deadline; !aggregator_.orders().stop;) {
    server_->serve_until_step();
    if (leads()) {
      tell_news();
      if (!deadline && should_stop()) deadline = node_now() + grace;
      prepare_step(deadline && (node_now() >= *deadline || !coordinator_->any_running()));
    }
    aggregator_.refused().unknown_key += network_.take_refusals();
    server_->step();
    follow_step();
  }
  storing_.finish();
  archivist_.finish();
  if (leads()) tell_news();
}

void AggregatorRole::prepare_step(bool stops) {
  if (checkpoints_ && (stops || checkpoints_->is_due())) coordinator_->order_checkpoint();
  if (stops && checkpoints_) coordinator_->suspend();
  if (stops && !checkpoints_) coordinator_->stop();
}

void AggregatorRole::follow_step() {
  const Orders& orders = aggregator_.orders();
  archivist_.after_step(orders);
  if (orders.checkpoint) checkpoints_->write();
  if (!leads()) return;

  // Until a checkpoint has its end, a restart could bring a job back.
  ended_.insert(ended_.end(), orders.finished.begin(), orders.finished.end());
  if (!checkpoints_ || orders.checkpoint)
    std::ranges::for_each(std::exchange(ended_, {}), std::bind_front(&AggregatorRole::put_away, this));
  if (store_ && node_now() >= next_pruning_ && storing_.add([this] {
        store_->prune(retention_);
        store_->retry();
      }))
    next_pruning_ = node_now() + 10s;
}

void AggregatorRole::put_away(JobKey ended) {
  const auto found = coordinator_->records().find(ended);
  if (found == coordinator_->records().end()) return;
  archivist_.assemble(found->second);
  if (!store_) return;
  const auto fail = [this, id = found->second.info.id](const std::string& cause) {
    coordinator_->change_health([](Health& health) { ++health.failed_writes.reports; });
    coordinator_->tell({.job_id = id, .message = "its report is not stored for now: " + cause, .is_failure = true});
  };
  const bool queued = storing_.add(
      [this, fail, opened = found->second.opened, report = coordinator_->report(found->second.info.id).value()] {
        try {
          store_->add(report, opened);
          store_->prune(retention_);
        } catch (const std::exception& error) {
          fail(error.what());
        }
      });
  if (!queued) fail("too many wait to be written");
}

Response AggregatorRole::respond_to(const std::string& user, std::string_view method, std::string_view path) {
  constexpr std::string_view kRecordings = "/recordings";
  const JobsOfUser jobs(*coordinator_, user);
  if (method == "GET") {
    if (!asks_for_report(path)) return respond(jobs, path);
    return respond_with_report(&jobs, store_ ? store_->entries_of(user) : std::vector<ReportStore::Entry>{}, path);
  }
  if (method != "POST" || !path.starts_with(kJobPrefix) || !path.substr(kJobPrefix.size()).ends_with(kRecordings))
    return refusal(405, "only GET and HEAD are allowed here");
  const std::string id =
      printable(path.substr(kJobPrefix.size(), path.size() - kJobPrefix.size() - kRecordings.size()));
  if (std::ranges::count(jobs.job_ids(), id) == 0) return refusal(404, "no such job: " + id);
  if (!records_) return refusal(409, "there is no flight recorder; start Waitline with --recorder FOLDER");
  try {
    return {202, kJsonType, "{\"recording\":" + std::to_string(coordinator_->order_recording(id)) + "}\n"};
  } catch (const std::runtime_error& error) {
    return refusal(409, error.what());
  }
}

Answer AggregatorRole::answer(const Query& query) {
  const std::string_view request = query.request;
  const std::size_t space = request.find(' ');
  Response response;
  try {
    response = respond_to(query.user, request.substr(0, space), request.substr(space + 1));
  } catch (const std::exception& error) {
    response = refusal(500, error.what());
  }
  if (response.body.size() > kMaxFrameBytes / 2) response = refusal(500, "the report is too large; ask for it by HTTP");
  return {query.id, static_cast<std::uint16_t>(response.status), std::move(response.body)};
}

}  // namespace waitline
