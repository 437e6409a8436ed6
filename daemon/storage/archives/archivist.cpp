#include "daemon/storage/archives/archivist.hpp"

#include "core/text.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenFlushes = 5s;

}  // namespace

void check_archives(const ArchiveOptions& options) {
  if (options.for_one_command && !options.folder.empty()) ArchiveWriter::check_folder(options.folder);
  for (const std::string& folder : {options.folder, options.recorder_folder}) {
    if (!folder.empty()) make_folder(folder, 0777);
  }
}

Archivist::Archivist(ArchiveOptions options, const std::string& trace_parts, Team& team, Coordinator* coordinator,
                     Bulletin* bulletin)
    : options_(std::move(options)), team_(team), coordinator_(coordinator), bulletin_(bulletin) {
  for (const std::string& folder : {options_.folder, options_.recorder_folder}) {
    if (folder.empty()) continue;
    make_folder(folder, options_.for_one_command ? 0777 : kServiceFolderMode);
    make_folder(PartSet::folder_in(folder), 0700);
  }
  if (!trace_parts.empty()) trace_.emplace(trace_parts);
  if (!options_.folder.empty()) spool_.emplace(options_.folder);
  if (!options_.recorder_folder.empty())
    recorder_.emplace(options_.recorder_length, std::size_t{options_.recorder_mebibytes} << 20U);
}

void Archivist::take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) {
  if (spool_) spool_->take(job, rank, first_position, events);
  if (trace_) trace_->take(job, rank, first_position, events);
  if (recorder_) recorder_->take(job, rank, first_position, events);
}

void Archivist::after_step(const Orders& orders) {
  for (const RecordingOrder& order : orders.recordings) record(order);
  for (const JobKey job : orders.finished) {
    if (recorder_) recorder_->forget(job);
    if (trace_) {
      trace_->close(job);
      share(team_, "");  // so that every part is whole before the report goes out
    }
    const std::string failure = spool_ ? first_failure(team_, spool_->close(job)) : "";
    if (!failure.empty() && coordinator_ != nullptr) failures_[job] = failure;
  }
  if (!spool_ || (!orders.checkpoint && node_now() < next_flush_)) return;
  spool_->flush();
  next_flush_ = node_now() + kBetweenFlushes;
}

void Archivist::record(const RecordingOrder& order) {
  const PartSet parts{options_.recorder_folder, order.job, order.number};
  std::string failure;
  try {
    create_file(parts.new_file(), recorder_.value().blocks_of(order.job), 0600);
  } catch (const std::system_error& error) {
    failure = error.what();
  }
  failure = first_failure(team_, failure);
  if (coordinator_ == nullptr || !coordinator_->records().contains(order.job)) return;
  const JobRecord& job = *coordinator_->records().at(order.job);
  const std::string cause = order.finding == 0 ? "" : "-finding-" + std::to_string(order.finding);
  assemble_later(job, parts, file_name_for(job.info.id) + "-" + std::to_string(order.number) + cause, failure);
}

void Archivist::assemble(const JobRecord& ended) {
  const PartSet parts{options_.folder, ended.info.key};
  const auto failure = failures_.extract(ended.info.key);
  if (spool_ && options_.for_one_command && has_only_samples(ended.info.kind))
    bulletin_->tell({.job_id = ended.info.id, .message = "it has no archive, since it made no MPI call"});
  if (spool_ && (failure || !parts.files().empty()))
    assemble_later(ended, parts, file_name_for(ended.info.id), failure ? failure.mapped() : "");
}

void Archivist::assemble_later(const JobRecord& job, const PartSet& parts, const std::string& name,
                               std::string failure) {
  JobReport report;
  job.sources.describe(report, {}, true);
  const bool queued = work_.add([=, this,
                                 archived = ArchivedJob{job.info, std::move(report.nodes), job.sites.all(),
                                                        job.findings.open_calls().hung_calls, parts.recording != 0},
                                 failure = std::move(failure)] {
    const std::string what = parts.recording == 0 ? "archive" : "recording";
    try {
      const std::string folder = printable(assemble_archive(parts, archived, name, options_.for_one_command).string());
      if (failure.empty())
        return bulletin_->tell({.job_id = archived.info.id, .message = "its " + what + " is in " + folder});
      tell_failure(archived.info.id, "its " + what + " in " + folder + " ends early: " + failure);
    } catch (const std::exception& error) {
      tell_failure(archived.info.id, "it has no " + what + ": " + (failure.empty() ? error.what() : failure));
    }
  });
  if (!queued) tell_failure(job.info.id, "it has no archive: too many wait to be written");
}

void Archivist::tell_failure(const std::string& job_id, const std::string& message) {
  bulletin_->tell({.job_id = job_id, .message = message, .is_failure = true}, &FailedWrites::archives);
}

void Archivist::finish() {
  work_.finish();
  if (coordinator_ == nullptr || !options_.for_one_command) return;
  for (const std::string& folder : {options_.folder, options_.recorder_folder}) {
    if (std::error_code not_empty; !folder.empty()) std::filesystem::remove(PartSet::folder_in(folder), not_empty);
  }
}

}  // namespace waitline
