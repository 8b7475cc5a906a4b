// The Cortex-A53: in order, two instructions a cycle. It has two integer pipes, one multiplier, one load and store
// pipe that loads 64 bits and stores 128 a cycle, and two 64-bit float pipes, which a 128-bit operation fills.

def CortexA53 : Processor {
  let Cores = 2;  // as many as a program is given
  let IssueWidth = 2;
  let InOrder = 1;
  let WriteBackCost = 1;
  let MispredictCost = 8;
  let BranchCounters = 2048;
  let BranchHistory = 8;
  let TargetHistory = 4;
  let LoopAlignment = 8;  // it fetches aligned pairs of instructions

  let L1iBytes = !shl(32, 10);
  let L1iWays = 2;
  let L1Bytes = !shl(32, 10);
  let L1Ways = 4;
  let L2Bytes = !shl(1, 20);
  let L2Ways = 16;
  let LineBytes = 64;
  // As sbc-bench reports them for a Raspberry Pi 3B+, which streams about 2 GB a second.
  let L2Cost = 13;
  let MemoryCost = 200;
  let LineCost = 40;
  let MissesInFlight = 3;
  // The reset value of CPUACTLR_EL1.
  let PrefetchedStreams = 2;
  let PrefetchStrideLines = 4;

  let MicroTlbPages = 10;
  let TlbPages = 512;
  let TlbMissCost = 20;
  let FirstTouchCost = 2000;
}

foreach name = ["IntPipe", "MulPipe", "Divider", "MemoryPipe", "FloatPipe", "FloatDivider", "BranchPipe"] in
  def name : Unit;

// The shifter is a stage ahead of the adder, so it needs its operand a cycle sooner. That costs nothing unless the
// operand is late. The forwarding paths are as GCC's cortex-a53.md has them.
let isPlain = 1 in {
  def Alu        : Sched<IntPipe, 1, 1>;
  def AluShifted : Sched<IntPipe, 1, 1> { let EarlyBy = 1; }
}
def Shifter    : Sched<IntPipe, 1, 1>;
def AluTwice   : Sched<IntPipe, 2, 2>;
def Branch     : Sched<BranchPipe, 1, 2> { let LateBy = 1; }
def Div32      : Sched<Divider, 9, 16>;  // from 4 to 12 cycles, by its operands
def Div64      : Sched<Divider, 13, 24>;

let LateBy = 2 in {
  def Store   : Sched<MemoryPipe, 1, 2>;
  def Store32 : Sched<MemoryPipe, 2, 4>;
}

// A product or a load reaches plain arithmetic a cycle sooner than it reaches an address or a shift.
let SoonerBy = 1 in {
  let LateBy = 2 in {
    def Mul32   : Sched<MulPipe, 3, 2>;
    def Mul64   : Sched<MulPipe, 4, 4>;
    def MulHigh : Sched<MulPipe, 6, 4>;
  }
  // By the bytes that they move.
  def Load8  : Sched<MemoryPipe, 3, 2>;
  def Load16 : Sched<MemoryPipe, 4, 4>;
}

// A load into float registers keeps the float pipes from issuing for as long as it writes them: a cycle for each 64
// bits, by ncnn's note on the A53's dual issue. An insert can share the cycle of a 64-bit load, so each counts as half.
class FloatLoad<int latency, int busy, int blocking> : Sched<MemoryPipe, latency, busy> {
  let AlsoBlocks = FloatPipe;
  let AlsoBusy = blocking;
}
def FloatLoad4  : FloatLoad<3, 2, 1>;
def FloatLoad8  : FloatLoad<3, 2, 1>;
def FloatLoad16 : FloatLoad<4, 4, 4>;
def Load32      : FloatLoad<6, 8, 8>;  // only a pair of vectors is so wide

def FloatMove  : Sched<FloatPipe, 3, 1>;
def FloatArith : Sched<FloatPipe, 4, 1>;
def FloatDiv   : Sched<FloatDivider, 13, 20>;

def VectorLogic : Sched<FloatPipe, 2, 2>;
def VectorAlu   : Sched<FloatPipe, 3, 2>;
def VectorMul   : Sched<FloatPipe, 4, 2> { let LateBy = 3; }
def VectorFloat : Sched<FloatPipe, 4, 2>;
def VectorDiv   : Sched<FloatDivider, 23, 40>;
