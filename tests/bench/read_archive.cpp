// The yardstick for a replay: reads every event with libotf2, location by location, and does nothing with it.
#include <otf2/otf2.h>

#include <cstdint>
#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  OTF2_Reader* reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : nullptr;
  if (reader == nullptr) return 2;
  OTF2_Reader_SetSerialCollectiveCallbacks(reader);
  std::vector<OTF2_LocationRef> locations;
  OTF2_GlobalDefReader* definitions = OTF2_Reader_GetGlobalDefReader(reader);
  OTF2_GlobalDefReaderCallbacks* on_definition = OTF2_GlobalDefReaderCallbacks_New();
  OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_definition, [](void* all, OTF2_LocationRef location, auto...) {
    static_cast<std::vector<OTF2_LocationRef>*>(all)->push_back(location);
    return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS};
  });
  std::uint64_t count = 0;
  OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, on_definition, &locations);
  OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);

  const auto nothing = [](auto...) { return OTF2_CallbackCode{OTF2_CALLBACK_SUCCESS}; };
  OTF2_EvtReaderCallbacks* on_event = OTF2_EvtReaderCallbacks_New();
  OTF2_EvtReaderCallbacks_SetEnterCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetLeaveCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiSendCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiRecvCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(on_event, nothing);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(on_event, nothing);
  for (const OTF2_LocationRef location : locations) OTF2_Reader_SelectLocation(reader, location);
  OTF2_Reader_OpenDefFiles(reader);
  OTF2_Reader_OpenEvtFiles(reader);
  std::uint64_t total = 0;
  for (const OTF2_LocationRef location : locations) {
    OTF2_EvtReader* events = OTF2_Reader_GetEvtReader(reader, location);
    if (OTF2_DefReader* own = OTF2_Reader_GetDefReader(reader, location)) {
      OTF2_Reader_ReadAllLocalDefinitions(reader, own, &count);
      OTF2_Reader_CloseDefReader(reader, own);
    }
    OTF2_Reader_RegisterEvtCallbacks(reader, events, on_event, nullptr);
    if (OTF2_Reader_ReadAllLocalEvents(reader, events, &count) != OTF2_SUCCESS) return 1;
    OTF2_Reader_CloseEvtReader(reader, events);
    total += count;
  }
  std::printf("%llu\n", static_cast<unsigned long long>(total));
  return OTF2_Reader_Close(reader) == OTF2_SUCCESS ? 0 : 1;
}
