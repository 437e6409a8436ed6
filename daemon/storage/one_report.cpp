#include "daemon/storage/one_report.hpp"

namespace waitline {
namespace {

bool is_parallel(const JobReport& report) {
  return !has_only_samples(report.job.kind) ||
         report.totals[Metric::kWaitDistributed] + report.totals[Metric::kWaitNccl] > 0ns;
}

void add_profile(JobReport& whole, const JobReport& step) {
  for (ProfileEntry entry : step.profile) {
    const auto same = std::ranges::find(whole.profile, entry.function, &ProfileEntry::function);
    if (same == whole.profile.end()) {
      // These are of ranks, and of the time in which they ran.
      entry.least = entry.most = 0ns;
      entry.own_by_interval.clear();
      whole.profile.push_back(std::move(entry));
      continue;
    }
    same->own += entry.own;
    same->blocked += entry.blocked;
    same->total += entry.total;
  }
  std::ranges::stable_sort(whole.profile, std::greater{}, &ProfileEntry::own);
  whole.own_lines.insert(whole.own_lines.end(), step.own_lines.begin(), step.own_lines.end());
  std::ranges::stable_sort(whole.own_lines, std::greater{}, &OwnLine::time);
  whole.sites.insert(step.sites.begin(), step.sites.end());
  for (const auto& [site, totals] : step.from_stretches) whole.from_stretches[site] += totals;
  whole.members.insert(whole.members.end(), step.members.begin(), step.members.end());
  keep_weightiest(whole.members);
  whole.course.files.insert(whole.course.files.end(), step.course.files.begin(), step.course.files.end());
  keep_costliest(whole.course.files);
  for (const Note& note : step.notes) {
    const bool is_of_profile = note.kind == NoteKind::kUnreadableProcess || note.kind == NoteKind::kUnseenCpuTime ||
                               note.kind == NoteKind::kNoPythonStacks || note.kind == NoteKind::kNoMpiProcess;
    if (is_of_profile && std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(note);
  }
}

}  // namespace

void join_steps(std::vector<JobReport>& reports) {
  if (reports.empty()) return;
  const auto lead = std::ranges::max_element(reports, {}, [](const JobReport& one) {
    return std::tuple(is_parallel(one), one.job.ranks > 1, one.rank_time());
  });
  std::vector<bool> has_joined;
  for (const JobReport& report : reports) {
    has_joined.push_back(&report != &*lead && !is_parallel(report) && report.findings.empty());
    if (has_joined.back()) add_profile(*lead, report);
  }
  for (std::size_t index = reports.size(); index-- > 0;) {
    if (has_joined[index]) reports.erase(reports.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

}  // namespace waitline
