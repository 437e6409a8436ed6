#include "collectors/node/query_desk.hpp"

#include <algorithm>

#include "wire/codec/codec.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxPending = 256;
constexpr std::ptrdiff_t kMaxPendingPerUser = 16;

}  // namespace

void QueryDesk::reply(const FileDescriptor& connection, int status, std::string_view body) {
  const FileDescriptor file(memfd_create("waitline-answer", MFD_CLOEXEC));
  if (pwrite(file.get(), body.data(), body.size(), 0) == static_cast<ssize_t>(body.size()))
    ring::send_with_file(connection, std::to_string(status), file.get());
}

void QueryDesk::add(Handover query, std::string user) {
  if (pending_.size() == kMaxPending ||
      std::ranges::count(pending_, user, [](const Pending& other) { return other.query.user; }) == kMaxPendingPerUser) {
    return reply(query.connection, 429, R"({"error":"too many queries at once"})");
  }
  pending_.push_back({{next_id_++, std::move(user), std::move(query.reason)}, std::move(query.connection)});
}

void QueryDesk::pump(Uplink& uplink, NodeTime now) {
  const std::vector<Answer> answers = uplink.take_answers();
  for (Pending& pending : std::exchange(pending_, {})) {
    if (!pending.sent) {
      uplink.tell(encode(pending.query));
      pending.sent = last_query_ = now;
    }
    if (const auto answer = std::ranges::find(answers, pending.query.id, &Answer::id); answer != answers.end()) {
      reply(pending.connection, answer->status, answer->body);
    } else if (now > *pending.sent + Query::kPatience) {
      reply(pending.connection, 504, R"({"error":"the collector gets no answer from its aggregator"})");
    } else {
      pending_.push_back(std::move(pending));
    }
  }
}

}  // namespace waitline
