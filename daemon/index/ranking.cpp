// Ranks lost core time. SQLite would sort all rows to group them, so they are summed here as they pass.
#include <fmt/ranges.h>

#include <queue>
#include <unordered_map>

#include "core/text.hpp"
#include "daemon/index/questions.hpp"
#include "daemon/index/selection.hpp"
#include "daemon/index/tables.hpp"

namespace waitline {
namespace {

constexpr std::size_t kRankedRows = 1000;
constexpr std::size_t kTrendIntervals = 12;

struct Waste {
  void add(std::size_t interval, double more_lost, double more_held) {
    lost += more_lost;
    held += more_held;
    ++jobs;
    trend.at(interval) += more_lost;
  }

  [[nodiscard]] Json json(Json row = Json::object()) const {
    row.update({{"lost_core_seconds", lost}, {"core_seconds", held}, {"jobs", jobs}, {"trend", trend}});
    return row;
  }

  double lost = 0;
  double held = 0;
  std::uint64_t jobs = 0;
  std::array<double, kTrendIntervals> trend{};
};

class Ranking {
 public:
  Ranking(const Selection& jobs, std::size_t limit)
      : jobs_(jobs), limit_(limit), until_us_(jobs.until_us.value_or(now_us())) {
    SQLite::Statement first = jobs.select("ended_us", "ORDER BY ended_us LIMIT 1");
    since_us_ = std::min(jobs.since_us         ? *jobs.since_us
                         : first.executeStep() ? first.getColumn(0).getInt64()
                                               : until_us_,
                         until_us_);
  }

  Json by_job(SQLite::Database& database) {
    using Cost = std::tuple<double, double, std::int64_t>;
    std::priority_queue<Cost, std::vector<Cost>, std::greater<>> costliest;
    pass_jobs("0", [&](SQLite::Statement& /*query*/, std::int64_t ended_us, double lost, double held) {
      if (costliest.size() == limit_ && Cost(lost, held, ended_us) < costliest.top()) return;
      costliest.emplace(lost, held, ended_us);
      if (costliest.size() > limit_) costliest.pop();
    });
    Json::array_t rows(costliest.size());
    for (; !costliest.empty(); costliest.pop()) {
      const auto [lost, held, ended_us] = costliest.top();
      Waste waste;
      waste.add(interval_of(ended_us), lost, held);
      const Json job = listed_job(database, ended_us);
      rows[costliest.size() - 1] = waste.json({{"key", job.at("id")}, {"job", job}});
    }
    return whole(rows, total_.jobs);
  }

  Json by_key(const std::string& by) {
    std::unordered_map<std::string, Waste> sums;
    std::string key;
    const bool has_shares = by == "cause" || by == "node";
    const bool shares_cores = by == "node";
    pass_jobs(has_shares ? by + "s" : by,
              [&](SQLite::Statement& query, std::int64_t ended_us, double lost, double held) {
                const std::size_t interval = interval_of(ended_us);
                const auto add = [&](std::string_view name, double share) {
                  sums[key.assign(name)].add(interval, share * lost, shares_cores ? share * held : held);
                };
                has_shares ? Portions::for_each(text_in(query, 3), std::ref(add)) : add(text_in(query, 3), 1);
              });
    std::vector<const std::pair<const std::string, Waste>*> order;
    for (const auto& entry : sums) order.push_back(&entry);
    const auto shown = order.begin() + static_cast<std::ptrdiff_t>(std::min(limit_, order.size()));
    std::ranges::partial_sort(order, shown, {}, [](const auto* entry) {
      return std::tuple(-entry->second.lost, -entry->second.held, std::string_view(entry->first));
    });
    Json::array_t rows;
    for (const auto* entry : std::span(order.begin(), shown))
      rows.push_back(entry->second.json({{"key", entry->first}}));
    return whole(rows, sums.size());
  }

 private:
  [[nodiscard]] std::size_t interval_of(std::int64_t ended_us) const {
    const double share = static_cast<double>(ended_us - since_us_) / static_cast<double>(until_us_ - since_us_ + 1);
    return static_cast<std::size_t>(std::clamp(share * kTrendIntervals, 0.0, kTrendIntervals - 1.0));
  }

  void pass_jobs(const std::string& column, const auto& visit) {
    for (SQLite::Statement query = jobs_.select("ended_us, lost_core_seconds, core_seconds, " + column);
         query.executeStep();) {
      const std::int64_t ended_us = query.getColumn(0).getInt64();
      const double lost = query.getColumn(1).getDouble();
      const double held = query.getColumn(2).getDouble();
      total_.add(interval_of(ended_us), lost, held);
      visit(query, ended_us, lost, held);
    }
  }

  [[nodiscard]] Json whole(const Json::array_t& rows, std::uint64_t count) const {
    return {{"since", since_us_ / 1'000'000},
            {"until", until_us_ / 1'000'000},
            {"total", total_.json()},
            {"rows", rows},
            {"more_rows", count - rows.size()}};
  }

  const Selection& jobs_;
  std::size_t limit_;
  std::int64_t until_us_;
  std::int64_t since_us_ = 0;
  Waste total_;
};

}  // namespace

Json rank_waste(SQLite::Database& database, const Fields& fields, const std::string& sees_only) {
  const std::string by = fields.contains("by") ? fields.at("by") : "job";
  if (std::ranges::count(kRankings, by) == 0)
    throw std::invalid_argument(
        fmt::format("there is no ranking by '{}'; there are {}", printable(by, 40), fmt::join(kRankings, ", ")));
  const Selection jobs(database, fields, sees_only);
  Ranking ranking(jobs, row_limit(fields, kRankedRows));
  Json json{{"by", by}};
  json.update(by == "job" ? ranking.by_job(database) : ranking.by_key(by));
  return json;
}

}  // namespace waitline
