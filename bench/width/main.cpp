// markovkit_width wall|processor SECONDS OPERATION ARGUMENT...
// Repeats one library call for that long, and prints its shortest time in seconds.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <exception>
#include <iostream>
#include <vector>

#include "operations.hpp"

std::map<std::string, width::Operation>& width::operations() {
  static std::map<std::string, Operation> all;
  return all;
}

namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

double shortest_time(const width::Call& call, clockid_t clock, double seconds) {
  double shortest = INFINITY;
  double spent = 0;
  for (int calls = 0; calls < 200 && spent < seconds * (calls < 2 ? 10 : 1); ++calls) {
    const double started = read_clock(clock);
    call();
    const double taken = read_clock(clock) - started;
    shortest = std::min(shortest, taken);
    spent += taken;
  }
  return shortest;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> given(words + 1, words + count);
  const width::Operation& operation = width::operations().at(given.at(2));
  const width::Call call = operation(width::Arguments(given).subspan(3));
  const clockid_t clock = given[0] == "processor" ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
  std::cout << shortest_time(call, clock, std::stod(given[1])) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
