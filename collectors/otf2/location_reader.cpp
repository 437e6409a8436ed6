#include "collectors/otf2/location_reader.hpp"

namespace waitline::otf2 {
namespace {

constexpr std::uint64_t kRecordsAtOnce = 512;

Role role_of(OTF2_CollectiveOp operation) {
  switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
      return Role::kBarrier;
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLGATHERV:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
      return Role::kAllToAll;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
      return Role::kOneToAll;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
      return Role::kAllToOne;
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN:
      return Role::kScan;
    case OTF2_COLLECTIVE_OP_ALLTOALLV:
    case OTF2_COLLECTIVE_OP_ALLTOALLW:
      return Role::kIrregular;
    case OTF2_COLLECTIVE_OP_CREATE_HANDLE:
      return Role::kSetup;
    default:
      return Role::kTimed;
  }
}

}  // namespace

/// Makes a C callback of a lambda that takes the builder, the time and the record's own fields.
template <class Take>
auto LocationReader::callback(Take /*take*/) {
  return [](OTF2_LocationRef, OTF2_TimeStamp ticks, std::uint64_t, void* data, OTF2_AttributeList*, auto... fields) {
    auto& reader = *static_cast<LocationReader*>(data);
    Take{}(reader.calls_, reader.archive_.to_job_time(ticks), fields...);
    return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
  };
}

LocationReader::LocationReader(const Archive& archive, std::uint64_t location, CallBuilder calls)
    : archive_(archive),
      calls_(std::move(calls)),
      location_(location),
      file_(archive.files.events(location)),
      reader_(open_reader(archive.files)),
      records_(open_records(reader_)),
      most_records_(std::filesystem::file_size(file_)) {
  register_callbacks();
}

OTF2_EvtReader* LocationReader::open_records(const Reader& reader) const {
  check(OTF2_Reader_SelectLocation(reader.get(), location_), file_);
  check(OTF2_Reader_OpenEvtFiles(reader.get()), file_);
  OTF2_EvtReader* records = OTF2_Reader_GetEvtReader(reader.get(), location_);
  if (records == nullptr) throw ArchiveError(file_, "is damaged, or cannot be opened");
  if (archive_.has_local_definitions) read_definitions(reader);
  return records;
}

/// They give the library this location's clock offsets and id mappings.
void LocationReader::read_definitions(const Reader& reader) const {
  const std::filesystem::path file = archive_.files.definitions(location_);
  check(OTF2_Reader_OpenDefFiles(reader.get()), file);
  OTF2_DefReader* definitions = OTF2_Reader_GetDefReader(reader.get(), location_);
  if (definitions == nullptr) throw ArchiveError(file, "is damaged, or cannot be opened");
  std::uint64_t count = 0;
  check(OTF2_Reader_ReadAllLocalDefinitions(reader.get(), definitions, &count), file);
  check(OTF2_Reader_CloseDefReader(reader.get(), definitions), file);
  check(OTF2_Reader_CloseDefFiles(reader.get()), file);
}

/// Only its completion names the communicator, so the first such collective has the whole location read once more.
std::optional<std::uint32_t> LocationReader::comm_of_next_collective() {
  if (!coming_comms_) {
    struct Search {
      std::deque<std::optional<std::uint32_t>>& comms;
      std::unordered_map<std::uint64_t, std::size_t> open;
    } search{coming_comms_.emplace()};
    const Owned<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> callbacks(OTF2_EvtReaderCallbacks_New());
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(
        callbacks.get(), [](auto, auto, auto, void* data, auto, auto request) {
          auto& [comms, open] = *static_cast<Search*>(data);
          open[request] = comms.size();
          comms.emplace_back();
          return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
        });
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
        callbacks.get(), [](auto, auto, auto, void* data, auto, auto, auto comm, auto, auto, auto, auto request) {
          auto& [comms, open] = *static_cast<Search*>(data);
          if (const auto started = open.extract(request)) comms[started.mapped()] = comm;
          return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
        });
    const Reader reader = open_reader(archive_.files);
    OTF2_EvtReader* records = open_records(reader);
    std::uint64_t count = 0;
    check(OTF2_Reader_RegisterEvtCallbacks(reader.get(), records, callbacks.get(), &search), file_);
    check(OTF2_EvtReader_ReadEvents(records, most_records_, &count), file_);
  }
  if (coming_comms_->empty()) return std::nullopt;
  const std::optional<std::uint32_t> comm = coming_comms_->front();
  coming_comms_->pop_front();
  return comm;
}

template <PassedOver kKind>
void LocationReader::pass_over(OTF2_EvtReaderCallbacks* all, auto... setters) {
  (setters(all, callback([](CallBuilder& calls, JobTime, auto...) { calls.pass_over(kKind); })), ...);
}

/// All but those that say nothing new: a program's end, an empty Test, and the life of a communicator.
void LocationReader::count_other_records(OTF2_EvtReaderCallbacks* all) {
#define SETTER(record) OTF2_EvtReaderCallbacks_Set##record##Callback
  pass_over<PassedOver::kOneSided>(
      all, SETTER(RmaWinCreate), SETTER(RmaWinDestroy), SETTER(RmaCollectiveBegin), SETTER(RmaCollectiveEnd),
      SETTER(RmaGroupSync), SETTER(RmaRequestLock), SETTER(RmaAcquireLock), SETTER(RmaTryLock), SETTER(RmaReleaseLock),
      SETTER(RmaSync), SETTER(RmaWaitChange), SETTER(RmaPut), SETTER(RmaGet), SETTER(RmaAtomic),
      SETTER(RmaOpCompleteBlocking), SETTER(RmaOpCompleteNonBlocking), SETTER(RmaOpTest), SETTER(RmaOpCompleteRemote));
  pass_over<PassedOver::kThread>(all, SETTER(OmpFork), SETTER(OmpJoin), SETTER(OmpAcquireLock), SETTER(OmpReleaseLock),
                                 SETTER(OmpTaskCreate), SETTER(OmpTaskSwitch), SETTER(OmpTaskComplete),
                                 SETTER(ThreadFork), SETTER(ThreadJoin), SETTER(ThreadTeamBegin), SETTER(ThreadTeamEnd),
                                 SETTER(ThreadAcquireLock), SETTER(ThreadReleaseLock), SETTER(ThreadTaskCreate),
                                 SETTER(ThreadTaskSwitch), SETTER(ThreadTaskComplete), SETTER(ThreadCreate),
                                 SETTER(ThreadBegin), SETTER(ThreadWait), SETTER(ThreadEnd));
  pass_over<PassedOver::kIo>(all, SETTER(IoCreateHandle), SETTER(IoDestroyHandle), SETTER(IoDuplicateHandle),
                             SETTER(IoSeek), SETTER(IoChangeStatusFlags), SETTER(IoDeleteFile),
                             SETTER(IoOperationBegin), SETTER(IoOperationTest), SETTER(IoOperationIssued),
                             SETTER(IoOperationComplete), SETTER(IoOperationCancelled), SETTER(IoAcquireLock),
                             SETTER(IoReleaseLock), SETTER(IoTryLock));
  pass_over<PassedOver::kCounter>(all, SETTER(Metric));
  pass_over<PassedOver::kParameter>(all, SETTER(ParameterString), SETTER(ParameterInt));
  pass_over<PassedOver::kFlush>(all, SETTER(BufferFlush));

  pass_over<PassedOver::kUnknown>(all, SETTER(Unknown));
#undef SETTER
}

void LocationReader::register_callbacks() {
  using enum EventKind;
  using Calls = CallBuilder;
  const Owned<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> owner(OTF2_EvtReaderCallbacks_New());
  OTF2_EvtReaderCallbacks* all = owner.get();
  OTF2_EvtReaderCallbacks_SetProgramBeginCallback(
      all, callback([](Calls& calls, JobTime, auto name, auto...) { calls.begin_program(name); }));
  OTF2_EvtReaderCallbacks_SetEnterCallback(
      all, callback([](Calls& calls, JobTime time, auto region) { calls.enter(time, region); }));
  OTF2_EvtReaderCallbacks_SetLeaveCallback(
      all, callback([](Calls& calls, JobTime time, auto region) { calls.leave(time, region); }));
  const auto send = callback([](Calls& calls, JobTime time, auto peer, auto comm, auto tag, auto bytes,
                                auto... request) { calls.message(time, kSend, comm, peer, tag, bytes, {request...}); });
  const auto receive =
      callback([](Calls& calls, JobTime time, auto peer, auto comm, auto tag, auto bytes, auto... request) {
        calls.message(time, kReceive, comm, peer, tag, bytes, {request...});
      });
  OTF2_EvtReaderCallbacks_SetMpiSendCallback(all, send);
  OTF2_EvtReaderCallbacks_SetMpiIsendCallback(all, send);
  OTF2_EvtReaderCallbacks_SetMpiRecvCallback(all, receive);
  OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(all, receive);
  OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(
      all, callback([](Calls& calls, JobTime time, auto request) { calls.request(time, kSendDone, request); }));
  OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(
      all, callback([](Calls& calls, JobTime time, auto request) { calls.request(time, kPost, request); }));
  OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(
      all, callback([](Calls& calls, JobTime time, auto request) { calls.request(time, kSendCancelled, request); }));
  OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(
      all, callback([](Calls& calls, JobTime time) { calls.begin_collective(time); }));
  OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(
      all, callback([](Calls& calls, JobTime time, auto operation, auto comm, auto root, auto sent, auto received) {
        calls.end_collective(time, role_of(operation), comm, root,
                             (sent > 0 ? kSendsBytes : 0) | (received > 0 ? kReceivesBytes : 0));
      }));
  OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(
      all, callback([](Calls& calls, JobTime time, auto context, auto) { calls.enter_context(time, context); }));
  OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(
      all, callback([](Calls& calls, JobTime time, auto context) { calls.leave_context(time, context); }));
  OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback(
      all, callback([](Calls& calls, JobTime time, auto context, auto...) { calls.sample_context(time, context); }));
  OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(
      all, [](auto, OTF2_TimeStamp ticks, auto, void* data, auto, auto request) {
        auto& reader = *static_cast<LocationReader*>(data);
        // No exception may pass through the library.
        try {
          reader.calls_.start_collective(reader.archive_.to_job_time(ticks), request, reader.comm_of_next_collective());
        } catch (const ArchiveError&) {
          return OTF2_CallbackCode{OTF2_CALLBACK_INTERRUPT};
        }
        return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
      });
  OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
      all, callback([](Calls& calls, JobTime time, auto, auto, auto, auto, auto, auto request) {
        calls.complete_collective(time, request);
      }));
  OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(
      all, callback([](Calls& calls, JobTime, auto mode) { calls.switch_recording(mode == OTF2_MEASUREMENT_ON); }));
  count_other_records(all);

  OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(
      all, callback([](Calls& calls, JobTime time, auto parameter, auto value) {
        calls.parameter(time, parameter, value);
      }));
  check(OTF2_Reader_RegisterEvtCallbacks(reader_.get(), records_, all, this), file_);
}

std::span<const Event> LocationReader::peek() {
  while (calls_.ready().empty() && reader_) {
    calls_.compact();
    std::uint64_t count = 0;
    if (const OTF2_ErrorCode code = OTF2_EvtReader_ReadEvents(records_, kRecordsAtOnce, &count); code != OTF2_SUCCESS)
      check(code, file_);
    // In a damaged file, the library can read its last chunk over and over.
    records_read_ += count;
    if (records_read_ > most_records_) throw ArchiveError(file_, "is damaged: it has no end");
    if (count == kRecordsAtOnce) continue;
    calls_.end_of_records();
    reader_.reset();
  }
  return calls_.ready();
}

}  // namespace waitline::otf2
