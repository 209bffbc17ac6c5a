// Calls a Kokkos tool's hooks as the log on standard input says. Besides what Kokkos does, a log
// may say "sleep MS" and "openmp". Each fence that the tool asks for is printed.
#define _GNU_SOURCE
#include "hooks.h"
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

typedef struct { char name[64]; } Space;
typedef struct { void (*fence)(uint32_t); void *reserved[31]; } Interface;

static void fence(uint32_t device) {
  uint64_t id;
  HOOK("begin_fence", const char *, uint32_t, uint64_t *)("Tool Requested Fence", device, &id);
  puts("fence");
  HOOK("end_fence", uint64_t)(id);
}

int main(void) {
  static uint64_t ids[1000];
  uint32_t section = 0;
  char *line = NULL, verb[40], first[64], second[64];
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
    *strchrnul(line, '\n') = 0;
    sscanf(line, "%39s", verb);
    char *rest = line + strlen(verb) + (line[strlen(verb)] == ' ');
    unsigned id, device;
    unsigned long number;
    int used = 0;
    Space to = {0}, from = {0};
#define IS(name) !strcmp(verb, name)
    if (sscanf(rest, "seq=0 version=%lu", &number) == 1) {
      HOOK("init_library", int, uint64_t, uint32_t, void *)(0, number, 0, NULL);
    } else if (IS("settings")) {
      bool settings[256] = {true};
      HOOK("request_tool_settings", uint32_t, bool *)(1, settings);
      printf("global fencing %d\n", settings[0]);
    } else if (IS("api")) {
      HOOK("provide_tool_programming_interface", uint32_t, Interface)(1, (Interface){fence, {0}});
    } else if (IS("metadata")) {
      char *key = strsep(&rest, "=");
      HOOK("declare_metadata", char *, char *)(key, rest);
    } else if (sscanf(rest, "id=%u dev=%x ptr=%*s %n", &id, &device, &used) == 2) {
      HOOK(verb, char *, uint32_t, uint64_t *)(rest + used, device, &ids[id]);
    } else if (sscanf(rest, "id=%u", &id) == 1) {
      HOOK(verb, uint64_t)(ids[id]);
    } else if (sscanf(rest, "dst=%63[^:]:%63s src=%63[^:]:%63s %lu", to.name, first, from.name, second, &number) == 5) {
      HOOK(verb, Space, char *, void *, Space, char *, void *, uint64_t)(to, first, NULL, from, second, NULL, number);
    } else if (IS("allocate") || IS("deallocate")) {
      sscanf(rest, "%63s %lu %n", to.name, &number, &used);
      HOOK(strcat(verb, "_data"), Space, char *, void *, uint64_t)(to, rest + used, NULL, number);
    } else if (IS("push")) {
      sscanf(rest, "ptr=%*s %n", &used);
      HOOK("push_profile_region", char *)(rest + used);
    } else if (IS("pop")) HOOK("pop_profile_region", void)();
    else if (IS("end_deep_copy")) HOOK(verb, void)();
    else if (IS("event")) HOOK("profile_event", char *)(rest);
    else if (IS("create_section")) HOOK("create_profile_section", char *, uint32_t *)(rest, &section);
    else if (IS("start_section")) HOOK("start_profile_section", uint32_t)(section);
    else if (IS("stop_section")) HOOK("stop_profile_section", uint32_t)(section);
    else if (IS("destroy_section")) HOOK("destroy_profile_section", uint32_t)(section);
    else if (IS("finalize")) HOOK("finalize_library", void)();
    else if (IS("sleep")) usleep(1000 * atoi(rest));
    else if (IS("openmp")) {
#pragma omp parallel num_threads(2)
      usleep(1000);
    } else if (!IS("parse_args")) return printf("cannot replay: %s\n", line), 1;
  }
}
