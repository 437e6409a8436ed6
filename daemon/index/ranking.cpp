// Ranks lost core time, or lost GPU time. SQLite would sort all rows to group them, so they are summed here as they
// pass.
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

/// Of cores or of GPUs, in seconds.
struct Use {
  void add(Use more, double share_of_lost, double share_of_held) {
    lost += share_of_lost * more.lost;
    held += share_of_held * more.held;
  }

  double lost = 0;
  double held = 0;
};

struct RankedJob {
  std::int64_t ended_us = 0;
  std::size_t interval = 0;
  Use cores;
  Use gpus;
};

struct Waste {
  /// The shares of the job's lost core time, of its held core time, and of its GPUs' time.
  void add(const RankedJob& job, bool ranks_gpus, double of_lost = 1, double of_held = 1, double of_gpus = 1) {
    cores.add(job.cores, of_lost, of_held);
    gpus.add(job.gpus, of_gpus, of_gpus);
    ++jobs;
    trend.at(job.interval) += ranks_gpus ? of_gpus * job.gpus.lost : of_lost * job.cores.lost;
  }

  [[nodiscard]] Json json(Json row = Json::object()) const {
    row.update({{"lost_core_seconds", cores.lost},
                {"core_seconds", cores.held},
                {"lost_gpu_seconds", gpus.lost},
                {"gpu_seconds", gpus.held},
                {"jobs", jobs},
                {"trend", trend}});
    return row;
  }

  Use cores;
  Use gpus;
  std::uint64_t jobs = 0;
  std::array<double, kTrendIntervals> trend{};
};

class Ranking {
 public:
  Ranking(const Selection& jobs, std::size_t limit, bool ranks_gpus)
      : jobs_(jobs), limit_(limit), ranks_gpus_(ranks_gpus), until_us_(jobs.until_us.value_or(now_us())) {
    SQLite::Statement first = jobs.select("ended_us", "ORDER BY ended_us LIMIT 1");
    since_us_ = std::min(jobs.since_us         ? *jobs.since_us
                         : first.executeStep() ? first.getColumn(0).getInt64()
                                               : until_us_,
                         until_us_);
  }

  Json by_job(SQLite::Database& database) {
    const auto costs_more = [&](const RankedJob& one, const RankedJob& other) {
      return std::pair(cost_of(one), one.ended_us) > std::pair(cost_of(other), other.ended_us);
    };
    std::priority_queue<RankedJob, std::vector<RankedJob>, decltype(costs_more)> costliest(costs_more);
    pass_jobs("0", [&](SQLite::Statement& /*query*/, const RankedJob& job) {
      if (costliest.size() == limit_ && costs_more(costliest.top(), job)) return;
      costliest.push(job);
      if (costliest.size() > limit_) costliest.pop();
    });
    Json::array_t rows(costliest.size());
    for (; !costliest.empty(); costliest.pop()) {
      Waste waste;
      waste.add(costliest.top(), ranks_gpus_);
      const Json job = listed_job(database, costliest.top().ended_us);
      rows[costliest.size() - 1] = waste.json({{"key", job.at("id")}, {"job", job}});
    }
    return whole(rows, total_.jobs);
  }

  Json by_key(const std::string& by) {
    std::unordered_map<std::string, Waste> sums;
    std::string key;
    const bool has_shares = by == "cause" || by == "node";
    const bool is_by_cause = by == "cause";
    pass_jobs(has_shares ? by + "s" : by, [&](SQLite::Statement& query, const RankedJob& job) {
      double of_gpus = 1;
      const auto add = [&](std::string_view name, double share) {
        sums[key.assign(name)].add(job, ranks_gpus_, share, is_by_cause ? 1 : share,
                                   is_by_cause ? std::exchange(of_gpus, 0) : share);
      };
      has_shares ? Portions::for_each(text_in(query, kKeyColumn), std::ref(add)) : add(text_in(query, kKeyColumn), 1);
    });
    std::vector<const std::pair<const std::string, Waste>*> order;
    for (const auto& entry : sums) order.push_back(&entry);
    const auto shown = order.begin() + static_cast<std::ptrdiff_t>(std::min(limit_, order.size()));
    std::ranges::partial_sort(order, shown, {}, [&](const auto* entry) {
      const auto [lost, held] = cost_of(entry->second);
      return std::tuple(-lost, -held, std::string_view(entry->first));
    });
    Json::array_t rows;
    for (const auto* entry : std::span(order.begin(), shown))
      rows.push_back(entry->second.json({{"key", entry->first}}));
    return whole(rows, sums.size());
  }

 private:
  static constexpr int kKeyColumn = 5;

  template <class Sum>
  [[nodiscard]] std::pair<double, double> cost_of(const Sum& sum) const {
    const Use& use = ranks_gpus_ ? sum.gpus : sum.cores;
    return {use.lost, use.held};
  }

  [[nodiscard]] std::size_t interval_of(std::int64_t ended_us) const {
    const double share = static_cast<double>(ended_us - since_us_) / static_cast<double>(until_us_ - since_us_ + 1);
    return static_cast<std::size_t>(std::clamp(share * kTrendIntervals, 0.0, kTrendIntervals - 1.0));
  }

  void pass_jobs(const std::string& column, const auto& visit) {
    for (SQLite::Statement query =
             jobs_.select("ended_us, lost_core_seconds, core_seconds, lost_gpu_seconds, gpu_seconds, " + column,
                          ranks_gpus_ ? "AND gpu_seconds > 0" : "");
         query.executeStep();) {
      const auto number = [&](int index) { return query.getColumn(index).getDouble(); };
      const std::int64_t ended_us = query.getColumn(0).getInt64();
      const double gpu_seconds = number(4);
      const RankedJob job{
          ended_us, interval_of(ended_us), {number(1), number(2)}, {gpu_seconds > 0 ? number(3) : 0, gpu_seconds}};
      total_.add(job, ranks_gpus_);
      visit(query, job);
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
  bool ranks_gpus_;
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
  const std::string of = fields.contains("of") ? fields.at("of") : "cores";
  if (of != "cores" && of != "gpus")
    throw std::invalid_argument("a ranking is of cores or of gpus, and not of '" + printable(of, 40) + "'");
  const Selection jobs(database, fields, sees_only);
  Ranking ranking(jobs, row_limit(fields, kRankedRows), of == "gpus");
  Json json{{"by", by}, {"of", of}};
  json.update(by == "job" ? ranking.by_job(database) : ranking.by_key(by));
  return json;
}

}  // namespace waitline
