#include "exporters/http/response_queue.hpp"

#include <microhttpd.h>

#include <algorithm>
#include <utility>

namespace waitline {

std::shared_ptr<ResponseQueue::Reply> ResponseQueue::wait_for(LaterResponse later, MHD_Connection* connection) {
  const std::scoped_lock lock(mutex_);
  auto place = not_begun_.find(later.sameness);
  if (place == not_begun_.end()) {
    auto reply = std::make_shared<Reply>(Reply{refusal(503, "the server is too busy, or is stopping")});
    if (is_closed_ || !making_.add([this, later, reply] { make(later, *reply); })) return reply;
    place = not_begun_.emplace(std::move(later.sameness), std::move(reply)).first;
  }
  MHD_suspend_connection(connection);
  place->second->waiting.push_back(connection);
  return place->second;
}

void ResponseQueue::give_up(Reply& reply, MHD_Connection* connection) {
  const std::scoped_lock lock(mutex_);
  if (std::erase(reply.waiting, connection) > 0) MHD_resume_connection(connection);
}

void ResponseQueue::make(const LaterResponse& later, Reply& reply) {
  std::unique_lock lock(mutex_);
  // Whoever asks from now on must get figures that are no older than the question.
  not_begun_.erase(later.sameness);
  if (!is_closed_ && !reply.waiting.empty()) {
    lock.unlock();
    try {
      reply.response = later.make();
    } catch (const std::exception& error) {
      reply.response = refusal(500, error.what());
    }
    lock.lock();
  }
  std::ranges::for_each(std::exchange(reply.waiting, {}), MHD_resume_connection);
}

void ResponseQueue::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  making_.finish();
}

}  // namespace waitline
