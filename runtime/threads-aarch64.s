
// The two-core runtime. The compiler appends it to a program that shares a loop between cores. It needs Linux, libc,
// and the compiler's figure for .Lstack_bytes.
//
// One worker thread is started as main begins. The main thread posts a job and raises a ticket with a releasing store;
// the worker acquires the ticket, runs the job, and releases the same number in a word of its own, which the main
// thread acquires to join. So each side sees all that the other wrote before the hand-off, and neither needs a lock.
// Without a second core, or if the thread cannot be made, a job runs at once on the main thread.
//
// On a busy machine the worker may lose its core for milliseconds. So whoever runs a job first claims its ticket, and a
// main thread that has waited long at the join claims and runs the job itself. threads.pml is a model of this, which
// the tests check.
//
// A job that the worker has begun must be waited for. So the main thread keeps an account of time. A sixteenth of what
// it works beside the worker is paid in, and what it waits for a worker that has no core is taken out. When the account
// is overdrawn twice within 23 milliseconds, the worker rests for 32 times the debt. It then naps before it claims a
// job, and the main thread has no patience. So short jobs stay on the main thread, and one that outlasts the system's
// time slices is shared as ever.

	.set .Lticket, 0		// These are written by the main thread,
	.set .Lhas_worker, 4
	.set .Lfunction, 8
	.set .Larguments, 16
	.set .Lrests_until, 80
	.set .Lfinished, 128		// these, in a cache line of their own, by whoever runs the job,
	.set .Lclaimed, 132
	.set .Lforked_at, 256		// and these are the main thread's alone. This is 0 if no job is out.
	.set .Lbalance, 264		// Times are in ticks of the counter.
	.set .Loverdrawn_at, 272
	.set .Lworker_clock, 280

	.set .Lspins, 1 << 12		// Turns of a wait before it yields its core,
	.set .Lyields, 1 << 22		// and before it sleeps between turns,
	.set .Ldoze, 1 << 17		// for so many nanoseconds.
	.set .Lpatience, 1 << 18	// Turns at the join that make a wait long.
	.set .Lslices, 7		// 2^-7 seconds, a few time slices: a long job, and the most that a wait is charged.
	.set .Lnap, 16			// In milliseconds. The main thread is seldom off its core for so long.
	.set .Lallowance, 4		// 2^-4 of the work is paid in.
	.set .Lpenalty, 5		// A rest is 2^5 times the debt, and a little more.
	.set .Lcpu_set_bytes, 128
	.set .Lnanosleep, 101		// Linux's numbers for these calls.
	.set .Lsched_yield, 124

	.bss
	.balign 128
.Lmailbox:
	.zero 384

	.text
	.balign 16
// Starts the function at x16 with the arguments x0 to x7.
.Lfork:
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
	ldp w9, w10, [x17, .Lticket]
	cbz w10, 1f
	mrs x11, cntvct_el0
	str x11, [x17, .Lforked_at]
	str x16, [x17, .Lfunction]
	stp x0, x1, [x17, .Larguments]
	stp x2, x3, [x17, .Larguments + 16]
	stp x4, x5, [x17, .Larguments + 32]
	stp x6, x7, [x17, .Larguments + 48]
	add w9, w9, 1
	stlr w9, [x17]
	ret
1:	br x16

// Returns 1 if there is a worker and it does not rest, or else 0.
.Lworker_is_free:
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
	ldr w0, [x17, .Lhas_worker]
	mrs x1, cntvct_el0
	ldr x2, [x17, .Lrests_until]
	cmp x1, x2
	csel w0, w0, wzr, hs
	ret

// Returns when the last job has finished. The wait begins at x13, after x14 of work, and the balance was x12 before.
.Ljoin:
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
	ldp x11, x12, [x17, .Lforked_at]
	cbz x11, 2f
	mrs x13, cntvct_el0
	sub x14, x13, x11
	add x11, x12, x14, lsr .Lallowance
	stp xzr, x11, [x17, .Lforked_at]
	ldr w9, [x17, .Lticket]
	sub w1, w9, 1
	add x0, x17, .Lfinished
	ldr x15, [x17, .Lrests_until]
	cmp x13, x15
	b.lo .Ltake_back
	mov w2, .Lpatience
1:	ldar w3, [x0]
	cmp w3, w1
	b.ne 2f
	subs w2, w2, 1
	b.ne 1b
	b .Ltake_back
2:	ret

.Ltake_back:
	add x10, x17, .Lclaimed
1:	ldxr w3, [x10]
	cmp w3, w1
	b.ne .Lwait_for_worker
	stxr w3, w9, [x10]
	cbnz w3, 1b
	str w9, [x0]
	str x12, [x17, .Lbalance]	// Nothing was gained after all,
	cmp x13, x15
	b.lo .Lrun_job			// and during a rest nothing was lost.
	mrs x0, cntvct_el0
	sub x0, x0, x13
	mov x15, x30
	bl .Lcharge
	mov x30, x15
	b .Lrun_job

// Its part may just be the longer one, so the system is asked how long it had no core.
.Lwait_for_worker:
	mrs x2, cntfrq_el0
	cmp x14, x2, lsr .Lslices
	b.hs .Lwait			// A long job gains in spite of such waits.
	stp x29, x30, [sp, -48]!
	mov x29, sp
	stp x0, x1, [sp, 16]
	bl .Ltime_off_core
	str x0, [sp, 32]
	ldp x0, x1, [sp, 16]
	bl .Lwait
	bl .Ltime_off_core
	ldr x1, [sp, 32]
	subs x0, x0, x1
	csel x0, x0, xzr, gt
	mrs x1, cntfrq_el0
	lsr x0, x0, 10			// A second has about 2^30 nanoseconds.
	mul x0, x0, x1
	lsr x0, x0, 20
	ldp x29, x30, [sp], 48
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
// Takes x0 from the account in the mailbox at x17. It changes only x0 to x3.
.Lcharge:
	mrs x2, cntfrq_el0
	lsr x2, x2, .Lslices
	cmp x0, x2
	csel x0, x0, x2, lo
	ldr x1, [x17, .Lbalance]
	subs x1, x1, x0
	b.ge 1f
	mrs x0, cntvct_el0
	ldr x3, [x17, .Loverdrawn_at]
	str x0, [x17, .Loverdrawn_at]
	sub x3, x0, x3
	add x2, x2, x2, lsl 1
	add x0, x0, x2
	sub x0, x0, x1, lsl .Lpenalty
	mov x1, 0
	cmp x3, x2
	b.hs 1f				// An idle machine has a hiccup now and then.
	str x0, [x17, .Lrests_until]
1:	str x1, [x17, .Lbalance]
	ret

// Returns the time less the worker's processor time, in nanoseconds.
.Ltime_off_core:
	stp x29, x30, [sp, -48]!
	mov x29, sp
	adrp x0, .Lmailbox + .Lworker_clock
	ldr w0, [x0, :lo12:.Lmailbox + .Lworker_clock]
	add x1, sp, 16
	bl clock_gettime
	mov w0, 1			// CLOCK_MONOTONIC
	add x1, sp, 32
	bl clock_gettime
	ldp x0, x1, [sp, 16]
	ldp x2, x3, [sp, 32]
	sub x0, x2, x0
	sub x1, x3, x1
	mov x2, 1000000000 & 0xffff
	movk x2, 1000000000 >> 16, lsl 16
	madd x0, x0, x2, x1
	ldp x29, x30, [sp], 48
	ret

// Goes to the job in the mailbox at x17.
.Lrun_job:
	ldr x16, [x17, .Lfunction]
	ldp x0, x1, [x17, .Larguments]
	ldp x2, x3, [x17, .Larguments + 16]
	ldp x4, x5, [x17, .Larguments + 32]
	ldp x6, x7, [x17, .Larguments + 48]
	br x16

// Returns when the word at x0 no longer holds w1, with what it holds in w3.
.Lwait:
	mov w2, .Lspins
1:	ldar w3, [x0]
	cmp w3, w1
	b.ne 5f
	subs w2, w2, 1
	b.ne 1b
	mov x4, x0
	mov w5, w1
	mov w2, .Lyields
	mrs x6, cntfrq_el0
	mov x7, .Ldoze
	stp xzr, x7, [sp, -16]!
2:	cbz w2, 3f
	sub w2, w2, 1
	mrs x7, cntvct_el0
	mov x8, .Lsched_yield
	svc 0
	mrs x0, cntvct_el0
	sub x0, x0, x7
	cmp x0, x6, lsr 10		// If that took a millisecond, another process wants the core.
	csel w2, w2, wzr, lo
	b 4f
3:	mov x0, sp
	mov x1, 0
	mov x8, .Lnanosleep
	svc 0
4:	ldar w3, [x4]
	cmp w3, w5
	b.eq 2b
	add sp, sp, 16
5:	ret

// Runs until the process exits. w21 is the last ticket that it has seen.
.Lworker:
	adrp x19, .Lmailbox
	add x19, x19, :lo12:.Lmailbox
	add x20, x19, .Lfinished
	add x22, x19, .Lclaimed
	mov w21, 0
1:	mov x0, x19
	mov w1, w21
	bl .Lwait
	mov w21, w3
	mrs x0, cntvct_el0		// A nap ends a millisecond ahead of the rest at the latest.
	ldr x1, [x19, .Lrests_until]
	subs x0, x1, x0
	b.ls 2f
	mrs x1, cntfrq_el0
	mov x2, 1000
	mul x0, x0, x2
	udiv x0, x0, x1
	subs x0, x0, 1
	b.ls 2f
	mov x1, .Lnap
	cmp x0, x1
	csel x0, x0, x1, lo
	mul x0, x0, x2
	bl usleep
2:	sub w1, w21, 1
3:	ldxr w3, [x22]
	cmp w3, w1
	b.ne 1b
	stxr w3, w21, [x22]
	cbnz w3, 3b
	mov x17, x19
	bl .Lrun_job
	stlr w21, [x20]
	b 1b

// Keeps the main thread on the core where it is, and starts the worker on the other allowed ones. The kernel does not
// balance threads between isolated cores, so without this both might share one.
	.set .Lthread, 48
	.set .Lattributes, 64
	.set .Lcpu_set, 192
.Lstart_worker:
	adrp x0, .Lmailbox + .Lhas_worker
	ldr w0, [x0, :lo12:.Lmailbox + .Lhas_worker]
	cbnz w0, 4f
	stp x29, x30, [sp, -320]!
	mov x29, sp
	stp x19, x20, [sp, 16]
	str x21, [sp, 32]
	add x21, sp, .Lcpu_set
	mov w0, 0
	mov x1, .Lcpu_set_bytes
	mov x2, x21
	bl sched_getaffinity
	cbnz w0, 3f
	bl sched_getcpu
	cmp w0, 8 * .Lcpu_set_bytes
	b.hs 3f
	lsr w19, w0, 6			// The main thread's core is bit x20 of word x19.
	mov x20, 1
	lsl x20, x20, x0
	ldr x0, [x21, x19, lsl 3]
	bic x0, x0, x20
	str x0, [x21, x19, lsl 3]
	mov x1, .Lcpu_set_bytes
1:	subs x1, x1, 8
	b.lo 3f				// No other core is allowed.
	ldr x0, [x21, x1]
	cbz x0, 1b

	add x0, sp, .Lattributes
	bl pthread_attr_init
	cbnz w0, 3f
	add x0, sp, .Lattributes
	mov x1, .Lcpu_set_bytes
	mov x2, x21
	bl pthread_attr_setaffinity_np
	cbnz w0, 2f
	mov x0, 0
	mov x1, .Lstack_bytes
	mov w2, 3			// PROT_READ | PROT_WRITE
	mov w3, 0x4022			// MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
	mov w4, -1
	mov x5, 0
	bl mmap
	cmn x0, 1
	b.eq 2f
	mov x1, x0
	add x0, sp, .Lattributes
	mov x2, .Lstack_bytes
	bl pthread_attr_setstack
	cbnz w0, 2f
	add x0, sp, .Lthread
	add x1, sp, .Lattributes
	adr x2, .Lworker
	mov x3, 0
	bl pthread_create
	cbnz w0, 2f

	adrp x0, .Lmailbox
	add x0, x0, :lo12:.Lmailbox
	mov w1, 1
	str w1, [x0, .Lhas_worker]
	add x1, x0, .Lworker_clock
	ldr x0, [sp, .Lthread]
	bl pthread_getcpuclockid
	mov x0, x21
	mov w1, 0
	mov x2, .Lcpu_set_bytes
	bl memset
	str x20, [x21, x19, lsl 3]
	mov w0, 0
	mov x1, .Lcpu_set_bytes
	mov x2, x21
	bl sched_setaffinity
2:	add x0, sp, .Lattributes
	bl pthread_attr_destroy
3:	ldr x21, [sp, 32]
	ldp x19, x20, [sp, 16]
	ldp x29, x30, [sp], 320
4:	ret

// The compiler calls `label` to fork `function`.
	.macro fork_entry label, function
\label:
	adrp x16, \function
	add x16, x16, :lo12:\function
	b .Lfork
	.endm
