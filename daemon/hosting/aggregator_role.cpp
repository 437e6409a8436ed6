#include "daemon/hosting/aggregator_role.hpp"

#include <future>

#include "core/text.hpp"
#include "daemon/storage/kept_report.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

/// The report on disk is renewed after the first time if there is news, and else after five times that. A large one
/// gets no more than a fiftieth of the time.
constexpr Duration kLeastBetweenKeptReports = 2s;
constexpr int kLongerWithoutNews = 5;
constexpr int kTimePerKeptReport = 50;

std::function<bool(bool)> spawn(std::function<void()> work) {
  return [end = std::async(std::launch::async, std::move(work)).share()](bool waits) {
    if (!waits && end.wait_for(0s) != std::future_status::ready) return false;
    end.get();
    return true;
  };
}

std::unique_ptr<Coordinator> coordinator_for(Seat seat, const Settings& options, BackgroundWork& planning) {
  if (seat.rank != kFirstAggregator) return nullptr;
  return std::make_unique<Coordinator>(
      CoordinatorSettings{.instance = random_id(),
                          .aggregators = seat.count,
                          .rolling = options.team.partition == Partition::kRolling,
                          .whole_up_to = options.whole_up_to,
                          .keep_ended = options.keep_ended,
                          .findings = options.team.findings,
                          .budget = options.budget(),
                          .records = !options.archives.recorder_folder.empty(),
                          .planner = [&](std::function<void()> work) { planning.add(std::move(work)); },
                          .spawn = spawn});
}

}  // namespace

AggregatorRole::AggregatorRole(Network& network, Team& team, const std::string& link, const Settings& options,
                               Web::IfTaken if_taken)
    : network_(network),
      team_(team),
      records_(!options.archives.recorder_folder.empty()),
      is_service_(options.is_service()),
      ends_with_job_(!options.command.empty()),
      keeps_report_for_(ends_with_job_ && keeps_report(options.output) ? std::optional(options) : std::nullopt),
      report_kept_(node_now()),
      between_kept_reports_(kLeastBetweenKeptReports),
      coordinator_(coordinator_for(team.seat(), options, planning_)),
      bulletin_(leads() ? std::make_unique<Bulletin>(*coordinator_) : nullptr),
      aggregator_(team.seat(), coordinator_.get()),
      archivist_(options.archives, options.output.trace_parts, team, coordinator_.get(), bulletin_.get()) {
  if (archivist_.wants_events()) aggregator_.set_tap(&archivist_);
  std::vector<std::string> endpoints = listen(link);
  server_.emplace(*gateway_, team, aggregator_, coordinator_.get(), bulletin_.get(), std::move(endpoints),
                  std::bind_front(&AggregatorRole::answer, this));
  if (!options.state_folder.empty()) restore(options);
  if (!leads() || !options.http.wanted) return;
  const auto from_other_thread = [this](const Viewer& viewer, std::string_view method, std::string_view path) {
    return routes(bulletin_->read(reports_needed_for(path)),
                  std::bind_front(&Bulletin::order_recording, bulletin_.get()))
        .respond_to(viewer, method, path);
  };
  web_.emplace(options.http, from_other_thread, if_taken);
}

AggregatorRole::~AggregatorRole() {
  if (web_ && ends_with_job_) web_->let_pages_see(served_until_);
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

void AggregatorRole::restore(const Settings& options) {
  const std::filesystem::path state_folder = options.state_folder;
  checkpoints_.emplace(state_folder / "checkpoints", team_, aggregator_, coordinator_.get())
      .restore(server_->job_now());
  if (!leads()) return;
  keeper_.emplace(state_folder, options.retention, *bulletin_);
  for (const auto& [key, job] : coordinator_->records()) {
    if (job->ended) put_away(key);
  }
}

void AggregatorRole::serve(const std::function<bool()>& should_stop, const Tell& tell, Duration grace) {
  const auto tell_news = [&] {
    const std::vector<News> news = coordinator_->take_news();
    if (!news.empty()) tell(news);
    return !news.empty();
  };
  for (std::optional<NodeTime> deadline; !aggregator_.orders().stop;) {
    server_->serve_until_step();
    if (leads()) {
      keep_latest_report(tell_news());
      if (!deadline && should_stop()) deadline = node_now() + grace;
      prepare_step(deadline && (node_now() >= *deadline || !coordinator_->any_running()));
    }
    aggregator_.refused().unknown_key += network_.take_refusals();
    server_->step();
    follow_step();
  }
  storing_.finish();
  if (keeper_) keeper_->finish();
  archivist_.finish();
  if (!leads()) return;
  bulletin_->attend();
  bulletin_->refresh();
  served_until_ = node_now();
  tell_news();
}

void AggregatorRole::keep_latest_report(bool has_news) {
  has_unkept_news_ = has_unkept_news_ || has_news;
  const NodeTime now = node_now();
  if (!keeps_report_for_ || now < report_kept_ + (has_unkept_news_ ? 1 : kLongerWithoutNews) * between_kept_reports_)
    return;
  storing_.add([this, all = reports()] {
    try {
      keep_report(all, *keeps_report_for_);
    } catch (const std::exception&) {
      return;  // the final report says why it cannot be written
    }
  });
  between_kept_reports_ = std::max(kTimePerKeptReport * (node_now() - now), kLeastBetweenKeptReports);
  std::tie(report_kept_, has_unkept_news_) = std::pair(now, false);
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
  if (keeper_) keeper_->tidy_if_due();
}

void AggregatorRole::put_away(JobKey ended) {
  const auto found = coordinator_->records().find(ended);
  if (found == coordinator_->records().end()) return;
  const std::shared_ptr<JobRecord>& job = found->second;
  archivist_.assemble(*job);
  if (keeper_) keeper_->keep(job->info.id, job->opened, coordinator_->reports().source(job, Detail::kFull));
}

AggregatorRoutes AggregatorRole::routes(std::shared_ptr<const Snapshot> snapshot,
                                        decltype(AggregatorRoutes::order_recording) order) {
  return {std::move(snapshot), keeper_ ? &keeper_->store : nullptr, keeper_ ? &keeper_->index : nullptr,
          records_ ? std::move(order) : nullptr, is_service_};
}

void AggregatorRole::answer(const Query& query, const std::function<void(const Answer&)>& reply) {
  const std::size_t space = query.request.find(' ');
  const std::string method = query.request.substr(0, space);
  const std::string path = query.request.substr(space + 1);
  const auto respond = [=, until = node_now() + Query::kPatience,
                        asked = routes(bulletin_->refresh(reports_needed_for(path)),
                                       std::bind_front(&Coordinator::order_recording, coordinator_.get()))] {
    if (node_now() > until) return;
    Response response;
    try {
      response = asked.respond_to({query.user}, method, path);
    } catch (const std::exception& error) {
      response = refusal(500, error.what());
    }
    if (response.body.size() > kMaxFrameBytes / 2)
      response = refusal(500, "the report is too large; ask for it by HTTP");
    reply({query.id, static_cast<std::uint16_t>(response.status), std::move(response.body)});
  };
  // An order needs this thread. A question may go through a million jobs, and the analysis must not wait for that.
  if (method != "GET") return respond();
  if (!answering_.add(respond)) reply({query.id, 503, refusal(503, "too many queries at once").body});
}

}  // namespace waitline
