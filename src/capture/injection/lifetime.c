#include "capture/injection/lifetime.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/injection/recorder.h"
#include "device/thread.h"

enum {
    MILLISECOND_NS = 1000 * 1000,
    SECOND_NS = 1000 * MILLISECOND_NS,
    FLUSH_PERIOD_NS = 100 * MILLISECOND_NS,
    FLUSHES_IN_A_BURST = 8,
    LAST_WORDS_MS = 5000
};

static const struct {
    int number;
    bool can_wait; /* the thread that gets it can go on */
} fatal_signals[] = {
    {SIGHUP, true},  {SIGINT, true},  {SIGQUIT, true},  {SIGTERM, true},  {SIGPIPE, true},
    {SIGALRM, true}, {SIGXCPU, true}, {SIGUSR1, true},  {SIGUSR2, true},  {SIGILL, false},
    {SIGBUS, false}, {SIGFPE, false}, {SIGABRT, false}, {SIGSEGV, false},
};

static atomic_int recorded_pid; /* a forked child has another */
static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static bool has_exited; /* CUPTI may be gone. Under `flushing` */
static sem_t alarm_bell;
static atomic_int fatal_signal;
static atomic_bool is_ready_to_die;
/* Set while a thread is between enter and leave. A signal handler can't safely be the first to use
 * a _Thread_local of a library that was opened at run time. */
static pthread_key_t is_inside;
static _Thread_local int depth;

static void sleep_ms(int milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)milliseconds * MILLISECOND_NS}, NULL);
}

static void finish(bool is_exit) {
    if (getpid() != recorded_pid)
        return;
    ks_attach_mute();
    pthread_mutex_lock(&flushing);
    if (!has_exited)
        ks_recorder_finish(true);
    has_exited |= is_exit;
    pthread_mutex_unlock(&flushing);
    ks_attach_unmute();
}

void ks_run_flush(void) {
    finish(false);
}

static void flush(void) {
    if (pthread_mutex_trylock(&flushing) != 0)
        return;
    if (!has_exited)
        ks_recorder_flush();
    pthread_mutex_unlock(&flushing);
}

static void *keep_flushing(void *unused) {
    ks_attach_mute();
    while (!fatal_signal) {
        int64_t next_ns = ks_wall_ns() + FLUSH_PERIOD_NS;
        if (sem_timedwait(&alarm_bell,
                          &(struct timespec){next_ns / SECOND_NS, next_ns % SECOND_NS}))
            flush();
    }
    finish(true);
    is_ready_to_die = true;
    /* The thread that got the signal raises it again, unless it is stuck in a launch. */
    sleep(1);
    signal(fatal_signal, SIG_DFL);
    kill(getpid(), fatal_signal);
    return unused;
}

static void die(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

/* The signal may have come while this thread held a lock of CUPTI's, so the wait has a limit. */
static void await_journal_and_die(void) {
    for (int waited = 0; !is_ready_to_die && waited < LAST_WORDS_MS; waited++)
        sleep_ms(1);
    die(fatal_signal);
}

static void finish_at_exit(void) {
    finish(true);
    if (fatal_signal && getpid() == recorded_pid)
        await_journal_and_die();
}

static bool can_wait(int number) {
    size_t at = 0;
    while (fatal_signals[at].number != number)
        at++;
    return fatal_signals[at].can_wait;
}

static void on_signal(int number) {
    /* A handler that the program installed later may call the one that it found. */
    struct sigaction current;
    if (sigaction(number, NULL, &current) != 0 ||
        (current.sa_handler != on_signal && current.sa_handler != SIG_DFL))
        return;
    if (getpid() != recorded_pid) {
        die(number);
        return;
    }
    int saved_errno = errno;
    atomic_compare_exchange_strong(&fatal_signal, &(int){0}, number);
    sem_post(&alarm_bell);
    if (!can_wait(number) || !pthread_getspecific(is_inside))
        await_journal_and_die();
    errno = saved_errno;
}

/* Only those that would end the program anyway. One that it handles leads to its usual exit. */
static void catch_fatal_signals(void) {
    for (size_t at = 0; at < KS_COUNT(fatal_signals); at++) {
        struct sigaction action;
        if (sigaction(fatal_signals[at].number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(
                fatal_signals[at].number,
                &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK},
                NULL);
    }
}

ks_status ks_lifetime_start(void) {
    if (pthread_key_create(&is_inside, NULL) != 0)
        return ks_out_of_memory();
    sem_init(&alarm_bell, 0, 0);
    ks_status status = ks_thread_start("kernelscope", keep_flushing);
    if (status != KS_OK)
        return status;
    recorded_pid = getpid();
    catch_fatal_signals();
    return atexit(finish_at_exit) == 0 ? KS_OK : ks_out_of_memory();
}

void ks_lifetime_enter(void) {
    if (depth++ == 0 && recorded_pid)
        pthread_setspecific(is_inside, &depth);
}

void ks_lifetime_leave(bool can_stop) {
    if (--depth > 0 || !recorded_pid)
        return;
    pthread_setspecific(is_inside, NULL);
    if (can_stop && fatal_signal)
        await_journal_and_die();
}

/* Exit handlers run last first, and ours must come before those of what launches have set up. The
 * first launch starts much of CUPTI. A last replay also needs what later ones start, such as the
 * PTX compiler, which waits for ever after its own handler. None starts within a millisecond. */
static void stay_first_to_exit(void) {
    static _Atomic int64_t registered_ns;
    if (registered_ns != 0 &&
        (!ks_recorder_has_waiting_launches() || ks_steady_ns() - registered_ns < MILLISECOND_NS))
        return;
    registered_ns = ks_steady_ns();
    atexit(finish_at_exit);
}

void ks_lifetime_end_launch(void) {
    stay_first_to_exit();
    ks_lifetime_leave(true);
}

/* A flush takes some 0.2 ms, so after a burst there is only one in each period. */
void ks_lifetime_note_wait(void) {
    static _Atomic int64_t paid_until_ns;
    int64_t now_ns = ks_steady_ns(), paid_ns = paid_until_ns;
    if (paid_ns - now_ns > (int64_t)FLUSHES_IN_A_BURST * FLUSH_PERIOD_NS)
        return;
    paid_until_ns = (paid_ns > now_ns ? paid_ns : now_ns) + FLUSH_PERIOD_NS;
    flush();
}
