// Each command returns the process's exit status, and throws what it cannot get past.
#pragma once

#include "daemon/settings.hpp"

namespace waitline {

int run_job(const Settings& options);
int attach_to_job(const Settings& options);
int show_stacks(pid_t process);
int replay_archive(const Settings& given);
int show_top(const TopOptions& options);
int show_report(const ReportOptions& options);
int show_brief_report(const ReportOptions& options);
int show_waste(const WasteOptions& options);
int compare_reports(const DiffOptions& options);
int request_recording(const AskOptions& options, const std::string& job);
/// `configuration_problem` is empty if there is none.
int check_node(const CollectorOptions& options, const std::string& configuration_file,
               const std::string& configuration_problem);

int serve_kernel(const Settings& options, const std::string& socket_name);
int serve_as_collector(const CollectorOptions& options);
int serve_as_aggregator(const Settings& options);
class ParentLink;
/// What each rank of a PrivateTeam runs.
int serve_in_team(const Settings& options, const ParentLink& parent);
int replay_for_parent(const Settings& options, const ParentLink& parent);

}  // namespace waitline
