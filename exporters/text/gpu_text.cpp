#include "exporters/text/gpu_text.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "exporters/gpu_figures.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {

std::string unused_gpus_summary(const Finding& finding, bool past) {
  const auto amount = static_cast<std::uint64_t>(finding.resource()->amount);
  const auto available = static_cast<std::uint64_t>(finding.resource()->available);
  if (finding.reason == Reason::kGpuShared)
    return fmt::format("{} {} one GPU, while {} on their node {} free.", counted(amount, "rank"),
                       past ? "shared" : "share", counted(available, "other"),
                       available == 1 ? (past ? "was" : "is") : (past ? "were" : "are"));
  return fmt::format("The job {} {}, and {} {}.", past ? "held" : "holds", counted(available, "GPU"),
                     past ? "used" : "has used",
                     amount > 0       ? fmt::format("only {} of them", amount)
                     : available == 1 ? "it at no time"
                                      : "none of them");
}

std::string unused_gpus_advice(const Finding& finding) {
  if (finding.reason == Reason::kGpuShared)
    return "Give each rank a GPU of its own: choose it by the rank's number on its node, with cudaSetDevice or "
           "torch.cuda.set_device, or start the job with srun --gpus-per-task=1.";
  return finding.resource()->amount > 0
             ? "Ask for fewer GPUs, or start a rank or a worker for each."
             : "Check that the program is built for GPUs and is told to use them. If it needs none, ask for none.";
}

std::string gpus_text(const JobReport& report) {
  const Gpus& gpus = report.course.gpus;
  if (gpus.held() == 0) return "";
  const bool running = report.state == JobState::kRunning;
  std::string text = fmt::format("It {} {}.", running ? "has used" : "used",
                                 gpus.unused > 0 ? fmt::format("{} of its {}", gpus.used, counted(gpus.held(), "GPU"))
                                                 : counted(gpus.used, "GPU"));
  if (gpus.used == 0) return text;
  const std::optional<double> use = gpus.mean_use();
  text += use ? fmt::format(" Its kernels {} for {} of the time in which it was on them.", running ? "have run" : "ran",
                            format_percent(*use))
              : " The driver does not tell how busy its kernels kept them.";
  if (const std::vector<RankOnGpu> ranks = ranks_on_gpus(report);
      ranks.size() > 1 && gpus.used > 1 && ranks.front().mean_use)
    text += fmt::format(" Rank {} had the least use: {}.", raw(ranks.front().rank),
                        format_percent(ranks.front().mean_use.value_or(0)));
  if (gpus.peak_memory > 0)
    text += fmt::format(" Its memory on one peaked at {} of {}.", format_bytes(gpus.peak_memory),
                        format_bytes(gpus.memory_limit));
  return text;
}

std::string gpu_wait_table(const JobReport& report) {
  constexpr std::size_t kNameWidth = 48;
  /// Below this share of the job's time, the places rest on a few samples.
  constexpr double kWorthShowing = 0.01;
  if (ratio(gpu_waiting(report.totals), report.rank_time()) < kWorthShowing) return "";
  std::string text;
  for (const auto& [call, place, totals] : gpu_wait_places(report)) {
    const TimeSum time = gpu_waiting(totals.metrics);
    const CodePlace where{short_name(place.function, kNameWidth), place.file, place.line};
    text += fmt::format("  {:>9} {:>5}  {}{}\n", format_time(time), format_percent(ratio(time, report.rank_time())),
                        printable(call, kNameWidth), where.text().empty() ? "" : ", from " + where.text());
  }
  return text.empty() ? "" : "\nGPU waits    by call and line\n" + text;
}

}  // namespace waitline
