#include "daemon/aggregator_role.hpp"

#include "exporters/json.hpp"
#include "exporters/routes.hpp"
#include "wire/system.hpp"

namespace waitline {

AggregatorRole::AggregatorRole(Network& network, Team& team, const std::string& link, const AggregatorOptions& options,
                               Web::IfTaken if_taken)
    : team_(team) {
  const bool beside_first = share(team, host_name()).front() == host_name();
  std::string advertised;
  if (team.seat().rank == kFirstAggregator) {
    gateway_ = std::make_unique<Gateway>(network, link);
    coordinator_.emplace(CoordinatorSettings{.instance = random_id(),
                                             .aggregators = team.seat().count,
                                             .rolling = options.team.partition == Partition::kRolling,
                                             .whole_up_to = options.whole_up_to,
                                             .keep_ended = options.keep_ended,
                                             .findings = options.team.findings});
    if (options.http.wanted) web_.emplace(options.http, *coordinator_, if_taken);
  } else {
    Address address{beside_first ? Address::parse(link, 0).ip : "0.0.0.0"};
    gateway_ = std::make_unique<Gateway>(network, address.endpoint());
    address = Address::parse(gateway_->endpoint(), 0);
    if (!beside_first) address.ip = host_name();
    advertised = address.endpoint();
  }
  endpoint_ = gateway_->endpoint();
  endpoints_ = share(team, advertised);
}

void AggregatorRole::serve(const std::function<bool()>& should_stop, const std::function<void(std::vector<News>)>& tell,
                           Duration grace) {
  const auto answer = [&](const Query& query) {
    Response response = respond(JobsOfUser(*coordinator_, query.user), query.path);
    if (response.body.size() > kMaxFrameBytes / 2)
      response = {500, "", error_json("the report is too large; ask for it by HTTP")};
    return Answer{query.id, static_cast<std::uint16_t>(response.status), std::move(response.body)};
  };
  const auto before_step = [&] {
    if (std::vector<News> news = coordinator_->take_news(); !news.empty()) tell(std::move(news));
    return should_stop();
  };
  Server(*gateway_, team_, coordinator_ ? &*coordinator_ : nullptr, endpoints_, answer).run(before_step, grace);
}

}  // namespace waitline
