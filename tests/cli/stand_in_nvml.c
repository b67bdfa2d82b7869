// Stands in for NVML. Each answer comes from the environment: NVML_KEY for every GPU, or NVML_KEY_1
// for the second. "A B" is A on the first asking and B afterwards, and "!N" is the error N.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned long long Counter;
enum { unsupported = 3, timed_out = 10 };

static int answer(const char* key, long gpu, const char* usual, Counter* value) {
  char name[64];
  snprintf(name, sizeof name, "NVML_%s_%ld", key, gpu - 1);
  if (!getenv(name)) snprintf(name, sizeof name, "NVML_%s", key);
  const char* text = getenv(name) ? getenv(name) : usual;
  const char* later = strchr(text, ' ');
  if (later) setenv(name, later + 1, 1);
  while (strncmp(text, "hang", 4) == 0) pause();
  if (text[0] == '!') return atoi(text + 1);
  *value = strtoull(text, NULL, 0);
  return 0;
}

static int small(const char* key, long gpu, const char* usual, unsigned* value) {
  Counter wide = 0;
  const int status = answer(key, gpu, usual, &wide);
  *value = (unsigned)wide;
  return status;
}

#define UNSIGNED(function, key, usual) \
  int nvmlDeviceGet##function(long gpu, unsigned* value) { return small(key, gpu, usual, value); }

UNSIGNED(CurrPcieLinkWidth, "WIDTH", "16")
UNSIGNED(MaxPcieLinkWidth, "MAX_WIDTH", "16")
UNSIGNED(CurrPcieLinkGeneration, "GENERATION", "1")
UNSIGNED(MaxPcieLinkGeneration, "MAX_GENERATION", "5")
UNSIGNED(PcieReplayCounter, "REPLAYS", "0")
UNSIGNED(RetiredPagesPendingStatus, "RETIRING", "0")

int nvmlInit_v2(void) { return answer("INIT", 0, "0", &(Counter){0}); }
int nvmlDeviceGetCount_v2(unsigned* count) { return small("COUNT", 0, "2", count); }
int nvmlDeviceValidateInforom(long gpu) { return answer("INFOROM", gpu, "0", &(Counter){0}); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* gpu) {
  *gpu = index + 1;
  return answer("HANDLE", *gpu, "0", &(Counter){0});
}

int nvmlDeviceGetUUID(long gpu, char* text, unsigned size) {
  return snprintf(text, size, "GPU-%ld", gpu - 1) < 0;
}

int nvmlDeviceGetName(long gpu, char* text, unsigned size) {
  return snprintf(text, size, "Stand-in \"%ld\"", gpu) < 0;
}

int nvmlDeviceGetTotalEccErrors(long gpu, int uncorrected, int ever, Counter* count) {
  return answer(ever ? "ECC_EVER" : uncorrected ? "ECC" : "CORRECTED", gpu, "0", count);
}

int nvmlDeviceGetCurrentClocksEventReasons(long gpu, Counter* bits) {
  return answer("CLOCKS", gpu, "0x4", bits);
}

int nvmlDeviceGetRemappedRows(long gpu, unsigned* correctable, unsigned* uncorrectable,
                              unsigned* pending, unsigned* failed) {
  *correctable = 0;
  small("REMAP_PENDING", gpu, "0", pending);
  small("REMAP_FAILED", gpu, "0", failed);
  return small("ROWS", gpu, "0", uncorrectable);
}

int nvmlDeviceGetRetiredPages(long gpu, int cause, unsigned* count, Counter* addresses) {
  (void)addresses;
  return cause == 0 ? 0 : small("PAGES", gpu, "!3", count);
}

int nvmlDeviceGetNvLinkState(long gpu, unsigned link, unsigned* is_up) {
  *is_up = 1;
  return link > 3 ? unsupported : link == 3 ? small("NVLINK", gpu, "1", is_up) : 0;
}

int nvmlDeviceGetNvLinkErrorCounter(long gpu, unsigned link, int kind, Counter* count) {
  return link == 0 && kind == 0 ? answer("NVLINK_ERRORS", gpu, "0", count) : unsupported;
}

struct Fabric {
  unsigned version;
  unsigned char cluster[16];
  int status;
  unsigned clique;
  unsigned char state;
};

int nvmlDeviceGetGpuFabricInfoV(long gpu, struct Fabric* fabric) {
  unsigned state = 0;
  const int status = small("FABRIC", gpu, "0", &state);
  fabric->state = (unsigned char)state;
  return status;
}

struct Field {
  unsigned id, scope;
  long long timestamp, latency;
  int type, status;
  Counter value;
};

int nvmlDeviceGetFieldValues(long gpu, int count, struct Field* field) {
  char key[16];
  snprintf(key, sizeof key, "FIELD%u", field->id);
  field->type = 3;
  field->status = answer(key, gpu, "0", &field->value);
  return count != 1;
}

int nvmlEventSetCreate(long* events) { return *events = 1, 0; }
int nvmlDeviceRegisterEvents(long gpu, Counter kinds, long events) {
  return gpu == 0 || kinds != 8 || events != 1;
}

struct Event {
  long gpu;
  Counter type, xid;
};

// The last GPU has them.
int nvmlEventSetWait_v2(long events, struct Event* event, unsigned milliseconds) {
  *event = (struct Event){2, 8, 0};
  return events != 1 || milliseconds != 0 ? timed_out : answer("XID", 0, "!10", &event->xid);
}
