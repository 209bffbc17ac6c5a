// A library whose own thread works while its caller sleeps, and with MAIN a program that calls it.
#include <unistd.h>

#include <thread>

#include "burn.h"

void in_pool(int ms, bool waits);

#ifdef MAIN
int main() {
  in_pool(200, true);  // @short
  in_pool(400, true);  // @long
  in_pool(200, false);
  usleep(1000000);  // @elsewhere
}
#else
void in_pool(int ms, bool waits) {
  std::thread worker([=] { BURN(ms); });
  waits ? worker.join() : worker.detach();
}
#endif
