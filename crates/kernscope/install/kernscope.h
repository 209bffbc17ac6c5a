/* Scopes and labels for kernscope, in C99 and C++11 with gcc or clang. MIT OR Apache-2.0.
 *
 *   KERNSCOPE_INSTRUMENT;        times the rest of the block, as file::line::function
 *   KERNSCOPE_REGION(name);      times the rest of the block under a name
 *   KERNSCOPE_PUSH(name);        begins a region that KERNSCOPE_POP() ends
 *   KERNSCOPE_SUBKERNEL(name);   times the rest of the block as one step of a benchmark's kernel
 *   KERNSCOPE_AUTO_LABEL         this line's file::line::function, to label a kernel with
 *   KERNSCOPE_REPETITIONS(n);    says that the open region repeats its work n times
 *   KERNSCOPE_KERNEL_WORK(bytes, flops);   says what this thread's next kernel moves and computes
 *   KERNSCOPE_REGION_WORK(bytes, flops);   adds to what this call of the open region does
 *   KERNSCOPE_PAUSE(); KERNSCOPE_RESUME();
 *
 * There is nothing to link (but -ldl before glibc 2.34). Outside `kernscope run` a scope costs a
 * load and a branch, and with KERNSCOPE_OFF defined nothing.
 */
#ifndef KERNSCOPE_H
#define KERNSCOPE_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct kernscope_source {
  const char *file, *function;
  uint32_t line;
} kernscope_source;

/* The start of the library's table, which only ever grows. */
typedef struct kernscope_interface {
  size_t size;
  uint64_t (*begin)(const kernscope_source *, uint32_t sort, const char *label, size_t length);
  void (*end)(uint64_t token);
  void (*pop)(void);
  void (*repeat)(uint64_t count);
  void (*pause)(void);
  void (*resume)(void);
  void (*unused[7])(void);
  void (*kernel_work)(int64_t bytes, int64_t flops, size_t (*running_task)(void));
  void (*region_work)(int64_t bytes, int64_t flops);
} kernscope_interface;

enum { KERNSCOPE_SORT_REGION = 0, KERNSCOPE_SORT_SUBKERNEL = 2, KERNSCOPE_SORT_PUSHED = 3 };

/* A null library stands for the whole process. */
static inline uintptr_t kernscope_look_up_(void *library, const char *name) {
  void *symbol = dlsym(library, name);
  if (!symbol) dlerror();
  return (uintptr_t)symbol;
}

static inline const kernscope_interface *kernscope_recorder_(void) {
#ifdef KERNSCOPE_OFF
  return NULL;
#else
  static uintptr_t known = 1;
  uintptr_t found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (__builtin_expect(found == 1, 0)) {
    found = kernscope_look_up_(NULL, "kernscope_get_interface");
    if (found) found = (uintptr_t)((const kernscope_interface *(*)(void))found)();
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  return (const kernscope_interface *)found;
#endif
}

static inline uint64_t kernscope_begin_(const kernscope_source *source, uint32_t sort, const char *label) {
  return kernscope_recorder_()->begin(source, sort, label, label ? strlen(label) : 0);
}

static inline void kernscope_end_(const uint64_t *token) {
  if (*token && kernscope_recorder_()) kernscope_recorder_()->end(*token);
}

/* Never link the library: the linker would take its hooks for the runtimes themselves. */
#ifndef KERNSCOPE_LIBRARY
#define KERNSCOPE_LIBRARY "libkernscope.so"
#endif

/* The name of the user's site above this call, as function_FILE_path_Lline, for a framework to
 * name a kernel with. `skip` is null, or globs for the framework's own functions and files,
 * separated by commas. Outside `kernscope run` it opens KERNSCOPE_LIBRARY. It is null without
 * that, or without debug info. */
static inline const char *kernscope_site_name(const char *skip) {
  static uintptr_t known = 1;
  uintptr_t found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (found == 1) {
    found = kernscope_look_up_(NULL, "kernscope_get_site_name");
    if (!found) found = kernscope_look_up_(dlopen(KERNSCOPE_LIBRARY, RTLD_LAZY), "kernscope_get_site_name");
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  return found ? ((const char *(*)(const char *))found)(skip) : NULL;
}

#define KERNSCOPE_TEXT2_(value) #value
#define KERNSCOPE_TEXT_(value) KERNSCOPE_TEXT2_(value)
#define KERNSCOPE_JOIN2_(a, b) a##b
#define KERNSCOPE_JOIN_(a, b) KERNSCOPE_JOIN2_(a, b)
#define KERNSCOPE_PREFIX_ __FILE__ "::" KERNSCOPE_TEXT_(__LINE__) "::"

#if defined(__cplusplus) && __cplusplus >= 201402L
template <size_t Size> struct kernscope_label_ {
  char text[Size];
  constexpr kernscope_label_(const char *prefix, const char *function) : text() {
    size_t at = 0;
    while (*prefix) text[at++] = *prefix++;
    while (*function) text[at++] = *function++;
  }
};
#define KERNSCOPE_AUTO_LABEL                                                                       \
  (__extension__({                                                                                 \
    static constexpr kernscope_label_<sizeof KERNSCOPE_PREFIX_ + sizeof __func__> kernscope_built_( \
        KERNSCOPE_PREFIX_, __func__);                                                              \
    static_cast<const char *>(kernscope_built_.text);                                              \
  }))
#else
/* __func__ is no literal, so C joins the two once, at first use. */
static inline const char *kernscope_join_(char *text, int *state, const char *prefix, const char *function) {
  int empty = 0;
  if (__builtin_expect(__atomic_load_n(state, __ATOMIC_ACQUIRE) == 2, 1)) return text;
  if (__atomic_compare_exchange_n(state, &empty, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
    strcat(strcpy(text, prefix), function);
    __atomic_store_n(state, 2, __ATOMIC_RELEASE);
  }
  while (__atomic_load_n(state, __ATOMIC_ACQUIRE) != 2) {}
  return text;
}
#define KERNSCOPE_AUTO_LABEL                                                                       \
  (__extension__({                                                                                 \
    static char kernscope_text_[sizeof KERNSCOPE_PREFIX_ + sizeof __func__];                       \
    static int kernscope_state_;                                                                   \
    kernscope_join_(kernscope_text_, &kernscope_state_, KERNSCOPE_PREFIX_, __func__);              \
  }))
#endif

#ifdef __cplusplus
/* A name may be a std::string too. */
static inline const char *kernscope_c_str_(const char *name) { return name; }
template <class Text> auto kernscope_c_str_(const Text &name) -> decltype(name.c_str()) { return name.c_str(); }
#else
#define kernscope_c_str_(name) (name)
#endif

/* The name is evaluated only when it is recorded. */
#define KERNSCOPE_BEGIN_(begin, ...)                                                               \
  (__extension__({                                                                                 \
    static const kernscope_source kernscope_here_ = {__FILE__, __PRETTY_FUNCTION__, __LINE__};     \
    kernscope_recorder_() ? begin(&kernscope_here_, __VA_ARGS__) : 0;                              \
  }))
#define KERNSCOPE_NAMED_(sort, name) KERNSCOPE_BEGIN_(kernscope_begin_, sort, kernscope_c_str_(name))
#define KERNSCOPE_SCOPE_(token)                                                                    \
  __attribute__((cleanup(kernscope_end_), unused)) const uint64_t KERNSCOPE_JOIN_(                 \
      kernscope_scope_, __COUNTER__) = token
#define KERNSCOPE_CALL_(call) (kernscope_recorder_() ? kernscope_recorder_()->call : (void)0)

#define KERNSCOPE_INSTRUMENT                                                                       \
  KERNSCOPE_SCOPE_(KERNSCOPE_BEGIN_(kernscope_recorder_()->begin, KERNSCOPE_SORT_REGION,           \
                                    KERNSCOPE_AUTO_LABEL, sizeof KERNSCOPE_PREFIX_ + sizeof __func__ - 2));
#define KERNSCOPE_REGION(name) KERNSCOPE_SCOPE_(KERNSCOPE_NAMED_(KERNSCOPE_SORT_REGION, name))
#define KERNSCOPE_SUBKERNEL(name) KERNSCOPE_SCOPE_(KERNSCOPE_NAMED_(KERNSCOPE_SORT_SUBKERNEL, name))
#define KERNSCOPE_PUSH(name) ((void)KERNSCOPE_NAMED_(KERNSCOPE_SORT_PUSHED, name))
#define KERNSCOPE_REPETITIONS(count) KERNSCOPE_CALL_(repeat(count))
#define KERNSCOPE_PAUSE() KERNSCOPE_CALL_(pause())
#define KERNSCOPE_RESUME() KERNSCOPE_CALL_(resume())

/* The amounts are evaluated only when they are recorded. An older library's table ends sooner. */
#define KERNSCOPE_WORK_(call)                                                                      \
  (kernscope_recorder_() && kernscope_recorder_()->size > offsetof(kernscope_interface, region_work) \
       ? kernscope_recorder_()->call : (void)0)
#define KERNSCOPE_KERNEL_WORK(bytes, flops) KERNSCOPE_WORK_(kernel_work((int64_t)(bytes), (int64_t)(flops), NULL))
#define KERNSCOPE_REGION_WORK(bytes, flops) KERNSCOPE_WORK_(region_work((int64_t)(bytes), (int64_t)(flops)))

/* It works with or without parentheses, since Parthenon's has none. */
static inline void kernscope_nothing_(void) {}
typedef void (*kernscope_statement_)(void);
static inline kernscope_statement_ kernscope_pop_(void) { return KERNSCOPE_CALL_(pop()), kernscope_nothing_; }
#define KERNSCOPE_POP kernscope_pop_()

#endif
