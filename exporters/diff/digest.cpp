#include "exporters/diff/digest.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text.hpp"
#include "exporters/json/json_overview.hpp"
#include "exporters/json/stored_numbers.hpp"

namespace waitline {
namespace {

using Stored = nlohmann::json;

constexpr double kLongestRun = 1e9;

std::string text_at(const Stored& object, const char* key) { return printable(object.at(key).get<std::string>()); }

double seconds_at(const Stored& object, const char* key) {
  const auto value = object.at(key).get<double>();
  if (std::abs(value) > kLongestRun * 1e6) throw std::invalid_argument(std::string("its ") + key + " is out of range");
  return value;
}

Digest::Finding finding_of(const Stored& stored) {
  Digest::Finding finding{.reason = text_at(stored, "reason"),
                          .function = text_at(stored.at("cause"), "function"),
                          .causing = as_counts(stored.at("causing_ranks")),
                          .summary = text_at(stored, "summary"),
                          .seconds = seconds_at(stored, "seconds"),
                          .if_spread = seconds_at(stored, "saving_seconds")};
  if (!stored.value("saving_if_removed_seconds", Stored()).is_null())
    finding.if_removed = seconds_at(stored, "saving_if_removed_seconds");
  const Stored& place =
      stored.at(count_or(stored.at("cause"), "line", 0) > 0 || !stored.contains("where") ? "cause" : "where");
  const auto add_place = [&](const Stored& one) {
    finding.places.push_back({"", one.value("file", ""), count_or(one, "line", 0)});
  };
  add_place(place);
  for (const Stored& call : stored.value("calls", Stored::array())) add_place(call.at("where"));
  finding.parts.push_back(finding.function);
  for (const Stored& part : stored.at("cause").value("parts", Stored::array())) {
    if (seconds_at(part, "seconds") > 0.05 * finding.seconds) finding.parts.push_back(text_at(part, "function"));
  }
  return finding;
}

/// A node's seconds include those of the nodes below it.
void add_call_tree(const Stored& nodes, Digest& digest) {
  std::vector<Digest::Code*> above;
  for (const Stored& node : nodes) {
    above.resize(std::min<std::size_t>(above.size(), as_count(node.at("depth"))));
    const double each = seconds_at(node, "seconds") / std::max(digest.ranks, 1U);
    if (!above.empty() && above.back() != nullptr) above.back()->mean -= each;
    const std::string kind = text_at(node, "kind");
    above.push_back(kind == "function" ? nullptr
                                       : &(kind == "call" ? digest.calls : digest.paths)[text_at(node, "name")]);
    if (above.back() != nullptr) above.back()->mean += each;
  }
}

/// The first releases did not state it. Their breakdown has the share of the time that is outside MPI.
double rank_seconds_of(const Stored& report, const Digest& digest) {
  if (report.at("job").contains("rank_seconds")) return seconds_at(report.at("job"), "rank_seconds");
  double useful = 0;
  for (const Stored& time : report.value("useful_seconds", Stored::array()))
    useful += time.is_null() ? 0 : time.get<double>();
  const Stored shares = report.value("breakdown", Stored::object());
  const double outside = 1 - shares.value("mpi_waiting", 1.0) - shares.value("mpi_other", 0.0);
  return useful > 0 && outside > 0 ? useful / outside : digest.length * digest.ranks;
}

void add_course(Stored& report, Digest& digest) {
  const auto add = [&](const char* name, const char* part, const char* field) {
    const Stored::json_pointer place(std::string("/") + part + "/" + field);
    if (report.contains(place) && !report.at(place).is_null()) digest.course[name] = seconds_at(report.at(part), field);
  };
  add("steps", "steps", "count");
  add("planned_steps", "steps", "planned");
  add("step_seconds", "steps", "latest_seconds");
  add("peak_memory_bytes", "memory", "peak_bytes");
  for (const Stored& file : report.value("files", Stored::array()))
    digest.course["file_seconds"] += seconds_at(file, "seconds");
  if (report.value("command_hash", Stored()).is_string()) digest.command_hash = report.at("command_hash");
  if (report.contains("memory")) report.at("memory").erase("peak_bytes_by_rank");
}

Digest digest_of(Stored report) {
  if (!report.is_object() || !report.contains("schema") || !report.contains("job"))
    throw std::invalid_argument("it is JSON, but no report of Waitline's");
  if (report.at("schema") != 1) throw std::invalid_argument("it is from a later release of Waitline");
  const Stored& job = report.at("job");
  Digest digest{text_at(job, "id"),        text_at(job, "program"), text_at(job, "state"),
                as_count(job.at("ranks")), report.at("complete"),   seconds_at(job, "elapsed_seconds")};
  for (const auto& [name, value] : report.at("efficiency").items()) {
    if (!value.is_null()) digest.efficiencies[printable(name)] = value;
  }
  for (const Stored& finding : report.at("findings")) digest.findings.push_back(finding_of(finding));
  for (const Stored& entry : report.value("profile", Stored::array())) {
    digest.functions[text_at(entry, "function")] = {seconds_at(entry, "seconds") / std::max(digest.ranks, 1U),
                                                    seconds_at(entry, "most_seconds")};
  }
  add_call_tree(report.at("call_tree"), digest);
  digest.rank_seconds = rank_seconds_of(report, digest);
  add_course(report, digest);
  digest.threads = std::max(count_or(job, "threads", 1), 1U);
  digest.has_ranks = waitline::has_ranks(job);
  digest.user = job.value("user", "");
  if (job.value("started_at", Stored()).is_number())
    digest.started_at = static_cast<std::int64_t>(seconds_at(job, "started_at"));
  for (const char* by_rank : {"metrics", "useful_seconds", "nodes", "partition", "gauges"}) report.erase(by_rank);
  digest.view = report.dump(-1, ' ', false, Stored::error_handler_t::replace);
  return digest;
}

}  // namespace

Digest Digest::of(const JobReport& report) { return digest_of(view_object(report)); }

Digest Digest::read(const std::string& json) {
  std::istringstream stream(json);
  return read(stream);
}

Digest Digest::read(std::istream& json) {
  constexpr int kDeepest = 16;
  const auto limit_depth = [](int depth, Stored::parse_event_t, Stored&) {
    if (depth > kDeepest) throw std::invalid_argument("it is JSON, but no report of Waitline's");
    return true;
  };
  const int first = json.peek();
  if (first == std::istream::traits_type::eof()) throw std::invalid_argument("it is empty");
  if (first == '<') throw std::invalid_argument("it is a page; give the file that --json wrote");
  if (first == 0xff || first == 0xfe) throw std::invalid_argument("it is in UTF-16; save it as UTF-8");
  try {
    return digest_of(Stored::parse(json, limit_depth));
  } catch (const Stored::parse_error& error) {
    throw std::invalid_argument("it is no JSON from byte " + std::to_string(error.byte) +
                                " on; give the whole file that --json wrote");
  } catch (const Stored::exception& error) {
    const std::string_view what = error.what();
    throw std::invalid_argument("it is no whole report:" + printable(what.substr(what.find(']') + 1), 200));
  }
}

}  // namespace waitline
