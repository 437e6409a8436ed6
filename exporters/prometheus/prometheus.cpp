#include "exporters/prometheus/prometheus.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <utility>

#include "core/breakdown.hpp"
#include "core/text.hpp"
#include "exporters/call_places.hpp"
#include "exporters/text/finding_text.hpp"

namespace waitline {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::size_t kRankSeries = 96;
constexpr std::size_t kSiteSeries = 10;
constexpr std::size_t kFindingSeries = 5;
constexpr std::size_t kSilentNodeSeries = 64;
constexpr std::size_t kLabelBytes = 200;
constexpr const char* kEfficiencyHelp = "POP efficiencies since MPI_Init, from 0 to 1.";

/// Values are read from the reports at each scrape. A Registry would hold a second copy of them all.
class Families {
 public:
  void add(const std::string& name, const std::string& help, Labels labels, double value) {
    prometheus::MetricFamily& family = families_["waitline_" + name];
    family.help = help;
    family.type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& series = family.metric.emplace_back();
    series.label = std::move(labels);
    series.counter.value = series.gauge.value = value;
  }

  /// Text takes a fraction of the memory that the library's series do.
  void turn_into_text() {
    std::vector<prometheus::MetricFamily> one(1);
    for (auto& [name, family] : std::exchange(families_, {})) {
      one.front() = std::move(family);
      one.front().name = name;
      const std::string lines = prometheus::TextSerializer().Serialize(one);
      std::string& text = texts_[name];
      text.append(lines, text.empty() ? 0 : lines.find("\n" + name) + 1);
    }
  }

  std::string serialize() {
    turn_into_text();
    std::size_t size = 0;
    for (const auto& [name, text] : texts_) size += text.size();
    std::string all;
    all.reserve(size);
    for (auto& [name, text] : texts_) all += std::exchange(text, {});
    return all;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
  std::map<std::string, std::string> texts_;
};

class JobSeries {
 public:
  JobSeries(Families& families, const JobReport& report) : families_(families), report_(report) {}

  void add_all() {
    add_identity();
    add_findings();
    if (report_.course.gpus.held() > 0) add_gpus(report_.course.gpus);
    if (report_.kernel) add_kernel(*report_.kernel);
    if (report_.job.kind == JobKind::kKernel) return;
    add_counts();
    add_breakdown();
    add_course();
    add_waits();
    add_rank_waits();
    add_partition();
  }

 private:
  template <class Number>
  void add(const std::string& name, const std::string& help, Number value, Labels labels = {}) {
    labels.insert(labels.begin(), {"job_id", report_.job.id});
    families_.add(name, help, std::move(labels), static_cast<double>(value));
  }

  void add_identity() {
    add("job_info", "Always 1; its labels describe the job.", 1,
        {{"program", printable(report_.job.program, kLabelBytes)},
         {"user", report_.job.user},
         {"name", printable(report_.job.name, kLabelBytes)},
         {"slurm_job", report_.job.slurm.job},
         {"slurm_step", report_.job.slurm.step},
         {"slurm_array_task", report_.job.slurm.array_task},
         {"type", std::string(name_of(report_.job.kind))},
         {"state", std::string(name_of(report_.state))}});
    add("job_ranks", "The size of the job.", report_.job.ranks);
    add("job_ranks_seen", "Ranks of which anything is known.", report_.ranks_seen());
    add("job_elapsed_seconds", "Time since the first rank entered MPI_Init.", seconds(report_.elapsed));
    add("job_silent_nodes", "Nodes whose collector has stopped reporting.",
        std::ranges::count_if(report_.nodes, [](const NodeReport& node) { return node.silent_for > 0ns; }));
    Duration uncertainty{};
    for (const NodeReport& node : report_.nodes)
      uncertainty = std::max(uncertainty, node.clock_uncertainty.value_or(0ns));
    add("clock_uncertainty_seconds", "The largest error that a node's clock may have.", seconds(uncertainty));
  }

  void add_counts() {
    add("events_total", "Events analysed.", report_.analysed);
    add("analysed_ratio", "The share of the job's time in which its calls were analysed.", report_.analysed_share);
    add("events_dropped_total", "Events lost because their ring was full, or in a restart.", report_.losses.dropped);
    add("events_unmatched_total", "Sends and receives whose partner is unknown.", report_.losses.unmatched);
    add("collectives_incomplete_total", "Collective calls that lack another member's record.",
        report_.losses.incomplete);
    add("messages_total", "Matched point-to-point messages.", report_.traffic.messages);
    add("message_bytes_total", "Bytes in matched point-to-point messages.", report_.traffic.bytes);
    if (!report_.efficiency) return;

    add("efficiency_ratio", kEfficiencyHelp, report_.efficiency->parallel(), {{"kind", "parallel"}});
    add("efficiency_ratio", kEfficiencyHelp, report_.efficiency->load_balance, {{"kind", "load_balance"}});
    add("efficiency_ratio", kEfficiencyHelp, report_.efficiency->communication, {{"kind", "communication"}});
  }

  void add_breakdown() {
    // A part may shrink a little as more becomes known, so these are no counters.
    for (const TimeShare& part : breakdown(report_))
      add("time_seconds", "Where all ranks' time has gone; the parts add up to it.", seconds(part.time),
          {{"part", std::string(part.name)}});
    for (const auto& [way, field] : {std::pair("read", &RankReport::read), {"written", &RankReport::written}})
      add("io_bytes_total", "Bytes that the ranks have read and written.", report_.over_ranks(field), {{"kind", way}});
    if (const auto threads = thread_efficiency(report_))
      add("efficiency_ratio", kEfficiencyHelp, threads->both(), {{"kind", "threads"}});
  }

  void add_course() {
    const Course& course = report_.course;
    if (course.memory.peak > 0) {
      for (const auto& [kind, bytes] :
           {std::pair("used", course.memory.used), {"peak", course.memory.peak}, {"limit", course.memory.limit}})
        add("memory_bytes", "The job's memory on its fullest node.", bytes, {{"kind", kind}});
    }
    const Steps& steps = course.steps;
    if (steps.marks.empty()) return;
    add("steps", "The turns of the job's outermost loop so far.", steps.count());
    add("step_seconds", "The time for a step, lately.", steps.latest_pace());
    if (const std::optional<Duration> to_go = steps.time_to_go(); to_go && report_.state == JobState::kRunning)
      add("job_remaining_seconds", "The time until the last planned step ends.", seconds(*to_go));
  }

  void add_gpus(const Gpus& gpus) {
    for (const auto& [kind, count] : {std::pair("held", gpus.held()), {"used", gpus.used}})
      add("gpus", "The GPUs that the job holds, and those of them that it has used at some time.", count,
          {{"kind", kind}});
    for (const auto& [kind, time] : {std::pair("held", gpus.held_seconds), {"idle", gpus.idle_seconds}})
      add("gpu_seconds_total", "For how long it has held GPUs, and they were idle, summed over them.", time,
          {{"kind", kind}});
    if (report_.state != JobState::kRunning) return;
    add("gpu_memory_bytes", "The job's memory on all its GPUs.", gpus.memory);
    if (const std::optional<double> use = gpus.use_now())
      add("gpu_use_ratio", "The mean use of the GPUs that the job is on.", *use);
  }

  void add_waits() {
    for (const MetricInfo& entry : kMetrics) {
      if (!entry.is_lost_time()) continue;
      add("wait_seconds_total", "Time waited, summed over all ranks. late_sender includes late_sender_wrong_order.",
          seconds(report_.totals[entry.metric]), {{"kind", std::string(entry.name)}});
    }
    for (const Metric metric : {Metric::kDelayDirect, Metric::kDelayIndirect}) {
      add("delay_seconds_total", "Waiting for which a cause was found.", seconds(report_.totals[metric]),
          {{"kind", std::string(info(metric).name)}});
    }
    add("overlap_seconds_total", std::string(info(Metric::kOverlap).meaning),
        seconds(report_.totals[Metric::kOverlap]));
    std::map<std::pair<std::string, std::string>, TimeSum> sites;  // places may differ only beyond what labels show
    for (const CallPlace& place : call_places(report_)) {
      const std::pair key(printable(place.call, kLabelBytes), printable(place.place.text(), kLabelBytes));
      const TimeSum waiting = place.totals.metrics.waiting();
      if (waiting > 0ns && (sites.size() < kSiteSeries || sites.contains(key))) sites[key] += waiting;
    }
    for (const auto& [key, waiting] : sites) {
      add("site_wait_seconds_total", "Time waited at the call sites with the most waiting.", seconds(waiting),
          {{"call", key.first}, {"site", key.second}});
    }
  }

  void add_rank_waits() {
    struct Entry {
      TimeSum time;
      std::uint32_t rank;
      Metric metric;
    };
    const bool all_fit =
        report_.ranks.size() * std::ranges::count_if(kMetrics, &MetricInfo::is_lost_time) <= kRankSeries;
    std::vector<Metric> shown;
    for (const MetricInfo& entry : kMetrics) {
      if (entry.is_lost_time() && (all_fit || report_.totals[entry.metric] > 0ns)) shown.push_back(entry.metric);
    }
    std::vector<Entry> cells;
    for (std::uint32_t rank = 0; rank < report_.ranks.size(); ++rank) {
      for (const Metric metric : shown) {
        const TimeSum time = report_.ranks[rank].metrics[metric];
        if (time > 0ns || (all_fit && report_.ranks[rank].seen)) cells.push_back({time, rank, metric});
      }
    }
    if (cells.size() > kRankSeries) {
      std::ranges::nth_element(cells, cells.begin() + kRankSeries, std::greater{}, &Entry::time);
      cells.resize(kRankSeries);
    }
    for (const Entry& cell : cells) {
      add("rank_wait_seconds_total", "Time waited by one rank. Of a large job, only the largest values are exported.",
          seconds(cell.time), {{"rank", std::to_string(cell.rank)}, {"kind", std::string(info(cell.metric).name)}});
    }
  }

  void add_findings() {
    const bool running = report_.state == JobState::kRunning;
    std::map<Reason, int> active;
    std::vector<const Finding*> shown;
    for (const Finding& finding : report_.findings) {
      active[finding.reason] += running && finding.active ? 1 : 0;
      shown.push_back(&finding);
    }
    for (const ReasonInfo& entry : kReasons) {
      const bool is_kernel = report_.job.kind == JobKind::kKernel;
      const bool is_expected = entry.subject == ReasonInfo::kCourse   ? !is_kernel
                               : entry.subject == ReasonInfo::kHoldup ? is_kernel || report_.job.is_single()
                                                                      : entry.is_of_gauges() == is_kernel;
      const bool is_of_gpus =
          entry.reason == Reason::kGpuIdle || entry.reason == Reason::kGpuUnused || entry.reason == Reason::kGpuShared;
      if ((is_of_gpus ? report_.course.gpus.held() == 0 : !is_expected) && !active.contains(entry.reason)) continue;
      add("findings_active", "Findings that hold now.", active[entry.reason], {{"reason", std::string(entry.name)}});
    }

    std::ranges::stable_partition(shown, &Finding::active);
    shown.resize(std::min(shown.size(), kFindingSeries));
    for (const Finding* finding : shown) {
      const Bottleneck waits = parties_and_places(*finding);
      const Labels id{{"finding", std::to_string(finding->id)}};
      add("finding_seconds", "The waiting that a finding explains, summed over all ranks.", seconds(finding->lost), id);
      if (const std::optional<Saving>& saving = finding->saving) {
        for (const auto& [way, time] : {std::pair("spread", saving->if_spread), {"removed", saving->if_removed}})
          add("finding_saving_seconds", "By how much the run so far would be shorter with the cause mended.",
              seconds(time), {id.front(), {"if", way}});
      }
      add("finding_info", "1 while the finding holds, and 0 once it has cleared; its labels describe it.",
          running && finding->active,
          {id.front(),
           {"kind", std::string(finding->kind())},
           {"reason", std::string(name_of(finding->reason))},
           {"causing", describe_ranks(waits.causing)},
           {"cause", short_name(waits.cause.place.function, kLabelBytes)},
           {"site", printable(waits.where.text(), kLabelBytes)}});
    }
  }

  void add_kernel(const KernelReport& kernel) {
    const KernelState& state = kernel.state;
    const Cell* cell = kernel.running_cell();
    const auto latest = [&](GaugeKind what) { return report_.gauge(what).latest(); };
    add("kernel_cells_total", "Cells begun.", kernel.cells.empty() ? 0 : kernel.cells.back().number);
    add("kernel_cell_seconds", "For how long the running cell has run, or 0.",
        cell != nullptr ? seconds(cell->time) : 0);
    add("kernel_cpu_seconds_total", "CPU time of the kernel and its children.", seconds(state.usage.cpu));
    add("kernel_cores_available", "Cores that the kernel may use.", latest(GaugeKind::kCoreLimit));
    add("kernel_memory_bytes", "Memory of the kernel and its children.", latest(GaugeKind::kMemory));
    add("kernel_memory_limit_bytes", "The least of the cgroup's, Slurm's and the machine's limit.",
        latest(GaugeKind::kMemoryLimit));
    add("kernel_io_bytes_total", "Bytes read and written by the kernel and its children.",
        state.usage.read + state.usage.written);
    if (latest(GaugeKind::kGpuMemoryLimit) == 0) return;
    if (!report_.gauge(GaugeKind::kGpuUse).points.empty())
      add("kernel_gpu_use_ratio", "The mean use of the GPUs that the kernel is on.", latest(GaugeKind::kGpuUse));
    add("kernel_gpu_memory_bytes", "The kernel's memory on GPUs.", latest(GaugeKind::kGpuMemory));
  }

  void add_partition() {
    const PartitionReport& partition = report_.partition;
    add("partition_epoch", "How often the job's plan has changed.", partition.epoch);
    add("partition_cross_share_ratio", "Share of recent messages whose ends are on different aggregators.",
        partition.cross_share);
    add("partition_balance_ratio", "The busiest aggregator's recent events over the mean.", partition.balance);
    add("partition_moved_ranks_total", "Ranks moved between aggregators.", partition.moved_ranks);
  }

  Families& families_;
  const JobReport& report_;
};

void add_health(Families& families, const Health& health) {
  const auto add = [&](const std::string& name, const std::string& help, Labels labels, auto value) {
    families.add(name, help, std::move(labels), static_cast<double>(value));
  };
  using Counts = std::map<std::string, std::uint64_t>;
  const RefusedFrames& refused = health.refused;
  for (const auto& [reason, count] : Counts{{"malformed", refused.malformed},
                                            {"oversized", refused.oversized},
                                            {"wrong_version", refused.wrong_version},
                                            {"over_limit", refused.over_limit},
                                            {"unknown_key", refused.unknown_key}})
    add("frames_refused_total", "Frames and connections that the aggregators did not accept.", {{"reason", reason}},
        count);
  const FailedWrites& failed = health.failed_writes;
  for (const auto& [what, count] : Counts{{"checkpoint", failed.checkpoints},
                                          {"archive", failed.archives},
                                          {"report", failed.reports},
                                          {"index", failed.index}})
    add("failed_writes_total", "Files that could not be written.", {{"what", what}}, count);
  add("checkpoints_total", "Checkpoints written.", {}, health.checkpoints);

  for (const auto& [state, count] : Counts{{"answering", health.collectors}, {"silent", health.silent.size()}})
    add("collectors", "Nodes whose collector was heard of in the last hour.", {{"state", state}}, count);
  for (const auto& [node, silence] : std::span(health.silent).first(std::min(health.silent.size(), kSilentNodeSeries)))
    add("collector_silent_seconds", "For how long a node's collector has been silent.", {{"node", node}},
        seconds(silence));
  for (std::size_t rank = 0; rank < health.aggregators.size(); ++rank) {
    const Labels labels{{"aggregator", std::to_string(rank)}};
    const ProcessUsage& usage = health.aggregators[rank];
    add("aggregator_cpu_seconds_total", "An aggregator's CPU time.", labels, seconds(usage.cpu));
    add("aggregator_memory_bytes", "An aggregator's resident memory.", labels, usage.memory);
    add("aggregator_received_bytes_total", "Bytes in the frames that an aggregator has received.", labels,
        usage.received_bytes);
  }
}

}  // namespace

std::string prometheus_text(const Snapshot& snapshot) {
  Families families;
  std::map<JobState, double> jobs{
      {JobState::kRunning, 0}, {JobState::kFinished, 0}, {JobState::kAborted, 0}, {JobState::kLost, 0}};
  for (const Snapshot::Job& job : snapshot.jobs) {
    const std::shared_ptr<const JobReport> report = job.report();
    JobSeries(families, *report).add_all();
    families.turn_into_text();
    ++jobs[report->state];
  }
  for (const auto& [state, count] : jobs)
    families.add("jobs", "Jobs that are known.", {{"state", std::string(name_of(state))}}, count);
  add_health(families, snapshot.health);
  return families.serialize();
}

std::string prometheus_text(const WasteSeries& waste) {
  Families families;
  families.add("daily_core_seconds", "Core time of the jobs that ended in the last day.", {}, waste.core_seconds);
  families.add("daily_lost_core_seconds", "What mending their findings would have saved of it.", {},
               waste.lost_core_seconds);
  for (const auto& [by, key, lost] : waste.costliest) {
    families.add("daily_ranked_lost_core_seconds", "The same, of the costliest users, accounts, programs and causes.",
                 {{"by", by}, {"key", key}}, lost);
  }
  for (const auto& [node, lateness] : waste.slow_nodes) {
    families.add("slow_node_lateness_ratio", "By which share a slow node's ranks take longer than their peers.",
                 {{"node", node}}, lateness);
  }
  return families.serialize();
}

}  // namespace waitline
