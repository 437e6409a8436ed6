// What each HTTP path answers.
#pragma once

#include <string>
#include <string_view>

#include "core/report.hpp"

namespace waitline {

inline constexpr const char* kTextType = "text/plain; charset=utf-8";
inline constexpr const char* kJsonType = "application/json";
inline constexpr std::string_view kJobPrefix = "/api/v1/jobs/";
inline constexpr std::string_view kNoJobText = "Waitline: no job so far.\n";

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
};

/// Hides all jobs but one user's. An empty name hides none.
class JobsOfUser final : public ReportSource {
 public:
  JobsOfUser(const ReportSource& all, std::string user) : all_(all), user_(std::move(user)) {}

  [[nodiscard]] std::vector<std::string> job_ids() const override {
    std::vector<std::string> ids = all_.job_ids();
    std::erase_if(ids, [&](const std::string& id) { return !may_see(id); });
    return ids;
  }
  [[nodiscard]] std::optional<JobReport> report(const std::string& job_id) const override {
    return may_see(job_id) ? all_.report(job_id) : std::nullopt;
  }
  [[nodiscard]] Health health() const override { return all_.health(); }

 private:
  [[nodiscard]] bool may_see(const std::string& job_id) const {
    return user_.empty() || all_.info_of(job_id).value_or(JobInfo{}).user == user_;
  }

  const ReportSource& all_;
  std::string user_;
};

Response refusal(int status, const std::string& cause);

/// The path is decoded, and has no query.
Response respond(const ReportSource& source, std::string_view path);

}  // namespace waitline
