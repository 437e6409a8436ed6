// One member of a team of aggregators, with its socket and, on aggregator 0, the coordinator and the web server.
#pragma once

#include "agg/ranks/server.hpp"
#include "daemon/web.hpp"

namespace waitline {

class AggregatorRole {
 public:
  /// All members make theirs together. `link` is aggregator 0's endpoint; the others take any port.
  AggregatorRole(Network& network, Team& team, const std::string& link, const AggregatorOptions& options,
                 Web::IfTaken if_taken);

  /// Aggregator 0 calls both functions before each step, the second if there is news.
  void serve(const std::function<bool()>& should_stop, const std::function<void(std::vector<News>)>& tell,
             Duration grace);

  [[nodiscard]] bool leads() const { return coordinator_.has_value(); }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
  /// These two are only for the one that leads.
  [[nodiscard]] std::string url() const { return web_ ? web_->url() : ""; }
  [[nodiscard]] const ReportSource& reports() const { return *coordinator_; }

 private:
  Team& team_;
  std::unique_ptr<Gateway> gateway_;
  std::string endpoint_;
  std::vector<std::string> endpoints_;
  std::optional<Coordinator> coordinator_;
  std::optional<Web> web_;
};

}  // namespace waitline
