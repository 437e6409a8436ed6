// One member of a team of aggregators, with its socket and files and, on aggregator 0, the coordinator and the routes.
#pragma once

#include "agg/runtime/checkpoints/checkpoints.hpp"
#include "agg/runtime/server.hpp"
#include "daemon/api/aggregator_routes.hpp"
#include "daemon/api/web.hpp"
#include "daemon/hosting/job_keeper.hpp"
#include "daemon/storage/archives/archivist.hpp"

namespace waitline {

class AggregatorRole {
 public:
  using Tell = std::function<void(const std::vector<News>&)>;

  /// All members make theirs together. `link` is aggregator 0's endpoint; the others take any port.
  AggregatorRole(Network& network, Team& team, const std::string& link, const Settings& options, Web::IfTaken if_taken);
  AggregatorRole(const AggregatorRole&) = delete;
  AggregatorRole& operator=(const AggregatorRole&) = delete;
  ~AggregatorRole();

  /// Aggregator 0 calls `should_stop` before each step. It then gives running jobs the grace to end.
  void serve(const std::function<bool()>& should_stop, const Tell& tell, Duration grace);

  /// Any thread may call it on the one that leads, once `should_stop` holds.
  void hurry() { server_->hurry(); }

  [[nodiscard]] bool leads() const { return coordinator_ != nullptr; }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// These two are only for the one that leads.
  [[nodiscard]] std::string url() const { return web_ ? web_->url() : ""; }
  [[nodiscard]] std::vector<JobReport> reports() const { return coordinator_->snapshot().reports(); }  // between steps

 private:
  std::vector<std::string> listen(const std::string& link);
  void restore(const Settings& options);
  void prepare_step(bool stops);
  void follow_step();
  void keep_latest_report(bool has_news);
  void put_away(JobKey ended);
  [[nodiscard]] AggregatorRoutes routes(std::shared_ptr<const Snapshot> snapshot,
                                        decltype(AggregatorRoutes::order_recording) order);
  void answer(const Query& query, const std::function<void(const Answer&)>& reply);

  Network& network_;
  Team& team_;
  bool records_;
  bool is_service_;
  bool ends_with_job_;
  std::optional<Settings> keeps_report_for_;
  NodeTime report_kept_{};
  Duration between_kept_reports_;
  bool has_unkept_news_ = true;
  NodeTime served_until_{};
  BackgroundWork planning_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Bulletin> bulletin_;
  Aggregator aggregator_;
  Archivist archivist_;
  std::optional<Gateway> gateway_;
  std::string endpoint_;
  std::optional<Server> server_;
  std::optional<Checkpoints> checkpoints_;
  std::optional<JobKeeper> keeper_;
  std::vector<JobKey> ended_;  // since the last checkpoint
  BackgroundWork storing_;
  BackgroundWork answering_;
  std::optional<Web> web_;
};

}  // namespace waitline
