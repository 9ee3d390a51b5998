#pragma once

namespace markovkit {

/// For a host that turns Ctrl-C into an exception, as Python does. Any thread in long work calls
/// `check` about every 50 ms, also in calls that take no `Control`, such as `load` and `save`. What
/// it throws reaches the caller. Like a signal handler it serves the whole process; null removes
/// it.
void set_interrupt_check(void (*check)());

}  // namespace markovkit
