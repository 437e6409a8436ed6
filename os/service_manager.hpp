// Tells systemd how a service is doing, as sd_notify(3) describes it.
#pragma once

#include <string_view>

namespace waitline {

/// It does nothing unless systemd has started this process.
void notify_service_manager(std::string_view state);

}  // namespace waitline
