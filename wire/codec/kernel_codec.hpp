#pragma once

#include "core/kernel.hpp"
#include "wire/codec/frame.capnp.h"

namespace waitline {

void put_update(schema::KernelUpdate::Builder out, const KernelUpdate& update);
KernelUpdate get_update(schema::KernelUpdate::Reader in);

}  // namespace waitline
