#include "daemon/hosting/settings_file.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace waitline {

// These name every field by a binding, so a new one that is left out does not compile.

void serialize(auto& archive, Address& whole) {
  auto& [ip, port] = whole;
  archive(ip, port);
}

void serialize(auto& archive, FindingSettings& whole) {
  auto& [least_share, least_time, stall_after] = whole;
  archive(least_share, least_time, stall_after);
}

void serialize(auto& archive, TeamOptions& whole) {
  auto& [aggregators, partition, findings, budget] = whole;
  archive(aggregators, partition, findings, budget);
}

void serialize(auto& archive, HttpOptions& whole) {
  auto& [listen, allow_remote, token_file, see_all, host_names, wanted] = whole;
  archive(listen, allow_remote, token_file, see_all, host_names, wanted);
}

void serialize(auto& archive, OutputOptions& whole) {
  auto& [json_file, html_file, perfetto_file, trace_parts, no_clobber, quiet] = whole;
  archive(json_file, html_file, perfetto_file, trace_parts, no_clobber, quiet);
}

void serialize(auto& archive, ArchiveOptions& whole) {
  auto& [folder, recorder_folder, recorder_length, recorder_mebibytes, for_one_command] = whole;
  archive(folder, recorder_folder, recorder_length, recorder_mebibytes, for_one_command);
}

void serialize(auto& archive, Retention& whole) {
  auto& [reports, days, days_in_index] = whole;
  archive(reports, days, days_in_index);
}

void serialize(auto& archive, Settings& whole) {
  auto& [team, http, output, archives, command, nodes, abort_on_deadlock, steps, process, length, replayed,
         memory_mebibytes, waits_only, link, key_file, allowed_keys, state_folder, retention, whole_up_to, keep_ended] =
      whole;
  archive(team, http, output, archives, command, nodes, abort_on_deadlock, steps, process, length, replayed,
          memory_mebibytes, waits_only, link, key_file, allowed_keys, state_folder, retention, whole_up_to, keep_ended);
}

std::string pack_settings(const Settings& settings) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(settings);
  return bytes.str();
}

Settings unpack_settings(const std::string& bytes) {
  std::istringstream stream(bytes);
  Settings settings;
  cereal::BinaryInputArchive{stream}(settings);
  return settings;
}

}  // namespace waitline
