// The options of the commands that ask about jobs.
#pragma once

#include "daemon/cli/shared_options.hpp"

namespace waitline {

inline void add_job_source(CLI::App& command, JobSource& source) {
  command.add_option("--state", source.state_folder, "Read the aggregators' state folder, and ask nobody")
      ->type_name("FOLDER");
  add_ask(command, source.ask, "--at");
}

inline void add_waste_options(CLI::App& command, WasteOptions& options) {
  const auto field = [&](const std::string& name, const std::string& type, const std::string& help) {
    // Without "only-", a site's `node` or `partition` for all commands would narrow the ranking.
    const auto take = [&options, key = name.substr(name.find('-') + 1)](const std::string& value) {
      options.fields[key] = value;
    };
    return command.add_option_function<std::string>("--" + name, take, help)->type_name(type);
  };
  field("by", "", "What to rank (default job)")
      ->check(CLI::IsMember({"job", "user", "account", "program", "cause", "node"}));
  field("of", "", "Whose lost time to rank by (default cores)")->check(CLI::IsMember({"cores", "gpus"}));
  field("since", "TIME", "Only jobs that ended since then, as 7d or 2026-12-01, or that run (default all)");
  field("until", "TIME", "Only jobs that ended before then");
  field("only-user", "NAME", "Only this user's jobs");
  field("only-account", "NAME", "Only this account's");
  field("only-partition", "NAME", "Only this partition's");
  field("only-program", "NAME", "Only this program's");
  field("only-cause", "CAUSE", "Only those with this cause, as the ranking prints it");
  field("only-node", "NAME", "Only those that ran on this node");
  command.add_option("--rows", options.rows, "How many rows (default 20, and 1,000 in a file)")
      ->check(CLI::Range(1, 10'000).description(""))
      ->type_name("N");
  command.add_option("--json", options.json_file, "Write the ranking there too; with -, only that to standard output")
      ->type_name("FILE");
  command.add_option("--csv", options.csv_file, "The same, for a spreadsheet")->type_name("FILE");
  add_job_source(command, options.source);
}

inline void add_diff_options(CLI::App& command, DiffOptions& options) {
  command.add_option("runs", options.runs, "Two or more files that --json wrote, or jobs' ids; the earliest first")
      ->required()
      ->expected(2, -1);
  command
      .add_option("--json", options.json_file, "Write the comparison there too; with -, only that to standard output")
      ->type_name("FILE");
  command.add_option("--html", options.html_file, "Write two runs side by side, as a web page")->type_name("FILE");
  command.add_flag("--weak", options.is_weak, "The larger runs have more work, in step with their cores");
  const auto take_share = [&options](const std::string& text) {
    double percent = -1;
    const std::string_view rest = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
    if (!(percent >= 0 && percent < 1e6) || (rest != "%" && rest != " %"))
      throw CLI::ValidationError("--fail-above", "needs a share with its sign, as 5%");
    options.fail_above = percent / 100;
  };
  command
      .add_option_function<std::string>(
          "--fail-above", take_share, "End with status 3 if the last run is this much longer than those before, as 5%")
      ->type_name("PERCENT");
  add_job_source(command, options.source);
}

}  // namespace waitline
