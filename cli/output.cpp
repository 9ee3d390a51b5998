#include "output.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

namespace markovkit::cli {
namespace {

/// A signal handler can reach nothing but globals.
std::array<char, PATH_MAX> unfinished_path;
std::atomic<bool> unfinished = false;

void remove_unfinished_and_die(int signal) {
  if (unfinished) unlink(unfinished_path.data());
  std::signal(signal, SIG_DFL);
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, signal);
  pthread_sigmask(SIG_UNBLOCK, &held, nullptr);
  std::raise(signal);
  // The first process of a container outlives its own signal.
  _exit(128 + signal);
}

}  // namespace

Output::Output(const std::string& path) : OutputFile(path) {
  unfinished_path.fill('\0');
  temporary_path().native().copy(unfinished_path.data(), unfinished_path.size() - 1);
  unfinished = !temporary_path().empty();
}

Output::~Output() {
  unfinished = false;
}

void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, and in a shell's background, some of these are ignored and must stay so.
    if (std::signal(signal, remove_unfinished_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Even if the parent ignores this one.
  std::signal(SIGPIPE, remove_unfinished_and_die);
  std::signal(SIGXFSZ, SIG_IGN);
}

void print(std::string_view text) {
  OutputFile out("-");
  out.write(text);
  out.commit();
}

}  // namespace markovkit::cli
