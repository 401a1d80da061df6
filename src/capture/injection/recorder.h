/* The engine of a run or a trace: its sink is the journal, and it has the collectors that the
 * options ask for. */
#ifndef KS_CAPTURE_INJECTION_RECORDER_H
#define KS_CAPTURE_INJECTION_RECORDER_H

#include "capture/engine.h"
#include "kernelscope/run.h"

/* The listener's owner is the engine. Neither of these asks the driver anything, so they may run
 * inside cuInit. Starting needs the log, and options that last until the detaching. */
ks_status ks_recorder_attach(ks_attach_options how);
ks_status ks_recorder_start(const ks_run_options *run_options);

/* For a recording that starts after the program may have made graphs. */
ks_status ks_recorder_watch_old_graphs(void);

/* Also closes the log. Everything is then as before the attaching. */
void ks_recorder_detach(void);

/* Waits for all the GPUs' work. KS_ERROR_UNSUPPORTED if that would break a capture. */
ks_status ks_recorder_wait(void);

/* For a call that is about to make a stream of the current context wait for the program. */
void ks_recorder_meet_context(CUcontext current);

/* Whether launches are waiting to be replayed, which the program's end would have to do. */
bool ks_recorder_has_waiting_launches(void);

/* Moves what has been measured so far into the journal. */
void ks_recorder_flush(void);

/* Ends sampling and completes the journal, after a short wait for the work under way if it
 * `is_patient`. Launches that follow are still logged, and it may be called again. */
void ks_recorder_finish(bool is_patient);

#endif
