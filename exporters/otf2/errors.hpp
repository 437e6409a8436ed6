// libotf2 prints its errors, and leaves some out of its return codes, such as a failed write of a file's last chunk.
#pragma once

#include <otf2/OTF2_ErrorCodes.h>

#include <cstdint>

namespace waitline::otf2 {

/// On this thread, since keep_errors().
inline thread_local OTF2_ErrorCode first_error = OTF2_SUCCESS;

inline void keep_errors() {
  first_error = OTF2_SUCCESS;
  OTF2_Error_RegisterCallback(
      [](void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
        if (code > OTF2_SUCCESS && first_error == OTF2_SUCCESS) first_error = code;
        return code;
      },
      nullptr);
}

}  // namespace waitline::otf2
