// Most tasks here would never end unless they were stopped.

#include "core/interrupt.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/workers.hpp"
#include "markovkit/analysis.hpp"
#include "markovkit/fit_chain.hpp"
#include "markovkit/interrupt.hpp"

namespace {

namespace mk = markovkit;
using mk::detail::Workers;

mk::Control interrupted_control() {
  return {.poll = [](double /*fraction*/) { throw std::range_error("interrupted"); }};
}

[[noreturn]] void heed_for_ever() {
  for (;;) mk::detail::heed_interrupts();
}

TEST(Interrupt, ThePollStopsATaskThatKnowsNothingOfIt) {
  const mk::Control control = interrupted_control();
  EXPECT_THROW(Workers(control, 1).run(2, [](std::size_t) { heed_for_ever(); }), std::range_error);
}

TEST(Interrupt, TheCallerPollsWhileItWaitsForAnotherThread) {
  const mk::Control control = interrupted_control();
  if (mk::detail::thread_count(control) < 2) GTEST_SKIP() << "needs two threads";
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> helped = false;
  const auto task = [&](std::size_t) {
    if (std::this_thread::get_id() != caller) {
      helped = true;
      heed_for_ever();
    }
    while (!helped) std::this_thread::yield();
  };
  EXPECT_THROW(Workers(control, 1).run(2, task), std::range_error);
}

TEST(Interrupt, AnAbandonedRunWithinARunDoesNotReturnAsIfDone) {
  const mk::Control control = interrupted_control();
  const mk::Control alone = {.threads = 1};
  std::atomic<bool> returned = false;
  const auto task = [&](std::size_t) {
    Workers(alone, 1).run(2, [](std::size_t) { heed_for_ever(); });
    returned = true;
  };
  EXPECT_THROW(Workers(control, 1).run(2, task), std::range_error);
  EXPECT_FALSE(returned);
}

TEST(Interrupt, TheHostsCheckStopsALoopOfShortPasses) {
  mk::set_interrupt_check([] { throw std::range_error("interrupted"); });
  const mk::Control control;
  const auto loop = [&] {
    for (;;) Workers(control, 1).run(1, [](std::size_t) {});
  };
  EXPECT_THROW(loop(), std::range_error);
  mk::set_interrupt_check(nullptr);
}

TEST(Interrupt, TheHostsCheckStopsTheSearchForClassesAndForStates) {
  std::vector<int> cycle(20'001);
  std::iota(cycle.begin(), cycle.end() - 1, 0);
  const mk::MarkovChain known = mk::fit_chain(cycle).model;
  const mk::MarkovChain fresh = mk::fit_chain(cycle).model;
  const mk::Transitions& moves = known.state_transitions();
  const mk::detail::InterruptScope scope([] { throw std::range_error("interrupted"); }, false);
  const auto when_due = [] { std::this_thread::sleep_for(std::chrono::milliseconds(60)); };
  when_due();
  EXPECT_THROW(mk::classes(moves), std::range_error);
  when_due();
  EXPECT_THROW(fresh.state_transitions(), std::range_error);
}

}  // namespace
