
// The two-core runtime. The compiler appends it to a program that shares a loop between cores. It needs only libc.
//
// One worker thread is started as main begins. The main thread posts a job and raises a ticket with a releasing store;
// the worker acquires the ticket, runs the job, and releases the same number in a word of its own, which the main
// thread acquires to join. So each side sees all that the other wrote before the hand-off, and neither needs a lock.
// Without a second core, or if the thread cannot be made, a job runs at once on the main thread.
//
// On a busy machine the worker may not get its core for milliseconds. So whoever runs a job first claims its ticket,
// and a main thread that has waited long at the join claims and runs the job itself. It then keeps the next jobs too,
// more of them each time that this happens. threads.pml is a model of all this, which the tests check.

	.set .Lticket, 0		// These are written by the main thread,
	.set .Lhas_worker, 4
	.set .Lfunction, 8
	.set .Larguments, 16
	.set .Lto_keep, 80		// How many more jobs it keeps,
	.set .Lmistrust, 84		// and how many it kept last time, halved for each job since.
	.set .Lfinished, 128		// These, in a cache line of their own, are written by whoever runs the job.
	.set .Lclaimed, 132

	.set .Lspins, 1 << 12		// Turns of a wait before it yields its core,
	.set .Lyields, 1 << 22		// and before it sleeps between turns.
	.set .Lpatience, 1 << 18	// Turns at the join before an unclaimed job is taken back.
	.set .Lmost_kept, 4095
	.set .Lstack_bytes, 1 << 30	// Only reserved: room for any recursion that the main thread has room for.
	.set .Lcpu_set_bytes, 128

	.bss
	.balign 128
.Lmailbox:
	.zero 256

	.text
	.balign 16
// Starts the function at x16 with the arguments x0 to x7.
.Lfork:
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
	ldp w9, w10, [x17, .Lticket]
	cbz w10, 2f
	ldp w11, w12, [x17, .Lto_keep]
	cbnz w11, 1f
	lsr w12, w12, 1
	str w12, [x17, .Lmistrust]
	str x16, [x17, .Lfunction]
	stp x0, x1, [x17, .Larguments]
	stp x2, x3, [x17, .Larguments + 16]
	stp x4, x5, [x17, .Larguments + 32]
	stp x6, x7, [x17, .Larguments + 48]
	add w9, w9, 1
	stlr w9, [x17]
	ret
1:	sub w11, w11, 1
	str w11, [x17, .Lto_keep]
2:	br x16

// Returns when the last job has finished.
.Ljoin:
	adrp x17, .Lmailbox
	add x17, x17, :lo12:.Lmailbox
	ldr w9, [x17, .Lticket]
	sub w1, w9, 1
	add x0, x17, .Lfinished
	add x10, x17, .Lclaimed
	mov w2, .Lpatience
1:	ldar w3, [x0]
	cmp w3, w1
	b.ne 3f
	ldr w3, [x10]
	cmp w3, w1
	b.ne .Lwait
	subs w2, w2, 1
	b.ne 1b
2:	ldxr w3, [x10]
	cmp w3, w1
	b.ne .Lwait
	stxr w3, w9, [x10]
	cbnz w3, 2b
	str w9, [x0]
	ldr w11, [x17, .Lmistrust]
	mov w12, 3
	add w11, w12, w11, lsl 3
	mov w12, .Lmost_kept
	cmp w11, w12
	csel w11, w11, w12, lo
	stp w11, w11, [x17, .Lto_keep]
// Goes to the job in the mailbox at x17.
.Lrun_job:
	ldr x16, [x17, .Lfunction]
	ldp x0, x1, [x17, .Larguments]
	ldp x2, x3, [x17, .Larguments + 16]
	ldp x4, x5, [x17, .Larguments + 32]
	ldp x6, x7, [x17, .Larguments + 48]
	br x16
3:	ret

// Returns when the word at x0 no longer holds w1, with what it holds in w3.
.Lwait:
	mov w2, .Lspins
1:	ldar w3, [x0]
	cmp w3, w1
	b.ne 5f
	subs w2, w2, 1
	b.ne 1b
	stp x29, x30, [sp, -48]!
	mov x29, sp
	stp x19, x20, [sp, 16]
	str x21, [sp, 32]
	mov x19, x0
	mov w20, w1
	mov w21, .Lyields
2:	cbz w21, 3f
	sub w21, w21, 1
	bl sched_yield
	b 4f
3:	mov w0, 50
	bl usleep
4:	ldar w3, [x19]
	cmp w3, w20
	b.eq 2b
	ldr x21, [sp, 32]
	ldp x19, x20, [sp, 16]
	ldp x29, x30, [sp], 48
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
	sub w1, w21, 1
2:	ldxr w3, [x22]
	cmp w3, w1
	b.ne 1b
	stxr w3, w21, [x22]
	cbnz w3, 2b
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
