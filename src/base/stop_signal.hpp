// Turns the signals that would end the process into a request to stop.
#pragma once

namespace gridrun {

// From now on INT, TERM, USR1, USR2 and HUP ask the process to stop instead of ending it.
void catch_stop_signals();
// The first of those that arrived, or 0.
int stop_signal();
bool is_stop_signal(int signal);
// For a child whose parent acts on them: a scheduler may send them to every process.
void ignore_stop_signals();

}  // namespace gridrun
