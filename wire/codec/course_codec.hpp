#pragma once

#include "core/course.hpp"
#include "wire/codec/frame.capnp.h"

namespace waitline {

void put_course(schema::Course::Builder out, const Course& course);
/// Throws std::invalid_argument.
Course get_course(schema::Course::Reader in, std::uint32_t ranks);

}  // namespace waitline
