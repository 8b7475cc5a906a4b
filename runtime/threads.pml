/* A model of the hand-offs in threads-aarch64.s, for Spin: `spin -run threads.pml`.
 *
 * Memory is as weak as release and acquire allow, which is weaker than Arm's. Each word here only counts up, so a
 * value is also the time of its store. A thread has a view of each word, the oldest value that it may still read, and
 * any load may give any value from there to the newest. Only an acquiring load takes over the views of a releasing store.
 *
 * With -DPLAIN_TICKET, -DPLAIN_FINISH or -DPLAIN_CLAIM, one of the three precautions is left out, and the check fails.
 */

#define JOBS 3

byte ticket, finished, claimed;
byte arguments;            /* The mailbox, and all else that the main thread writes ahead of a fork. */
byte results;              /* All that a job writes. */
byte runs[JOBS + 1];
bool is_released[JOBS + 1]; /* Whether that value of `finished` was stored with `stlr`. */

/* Leaves the value in the view. */
inline load(word, view) {
    atomic { do :: view < word -> view++ :: break od }
}

/* `ldxr` may read an old value, and `stxr` then fails. */
inline claim(job, view, has_won) {
    do
    :: load(claimed, view);
       if
       :: view != job - 1 -> has_won = false; break
       :: else ->
#ifdef PLAIN_CLAIM
          claimed = job; view = job; has_won = true; break
#else
          atomic { if :: claimed == view -> claimed = job; view = job; has_won = true; break :: else fi }
#endif
       fi
    od
}

inline run_job(job) {
    load(arguments, seen_arguments);
    load(results, seen_results);
    assert(seen_arguments == job && seen_results == job - 1);
    runs[job]++;
    atomic { results = job; seen_results = job }
    assert(arguments == job)
}

active proctype main_thread() {
    byte job, seen_arguments, seen_results, seen_finished, seen_claimed;
    bool has_won;
    do
    :: job == JOBS -> break
    :: job < JOBS ->
       job++;
       atomic { arguments = job; seen_arguments = job }
       ticket = job;
       /* The join. It may lose patience at any time. */
       do
       :: load(finished, seen_finished);
          if :: seen_finished != job - 1 -> break :: else fi
       :: claim(job, seen_claimed, has_won);
          if
          :: has_won -> atomic { finished = job; seen_finished = job }; run_job(job); break
          :: else
          fi
       od;
#ifndef PLAIN_FINISH
       if :: is_released[job] -> seen_results = job :: else fi;
#endif
       load(results, seen_results);
       assert(seen_results == job && runs[job] == 1)
    od
}

active proctype worker() {
    byte last, seen_ticket, seen_arguments, seen_results, seen_claimed;
    bool has_won;
end:
    do
    :: ticket != last ->
       load(ticket, seen_ticket);
       if
       :: seen_ticket == last
       :: else ->
          last = seen_ticket;
#ifndef PLAIN_TICKET
          atomic { seen_arguments = last; seen_results = last - 1 }
#endif
          claim(last, seen_claimed, has_won);
          if
          :: has_won -> run_job(last); atomic { finished = last; is_released[last] = true }
          :: else
          fi
       fi
    od
}
