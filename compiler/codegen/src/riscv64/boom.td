// A two-wide BOOM v3: out of order, with two integer pipes, and one each for multiplies, memory and floats.
// The figures are those of riscv-boom's stock MediumBoom.

def BOOM : Processor {
  let Cores = 1;
  let IssueWidth = 2;
  let InOrder = 0;
  let Window = 64;
  let IntQueue = 20;
  let MemoryQueue = 12;
  let FloatQueue = 16;
  let MispredictCost = 11;
  let BranchCounters = 65536;  // so large a table stands in for TAGE
  let BranchHistory = 14;
  let LoopAlignment = 8;  // it fetches eight aligned bytes a cycle

  let L1iBytes = !shl(16, 10);
  let L1iWays = 4;
  let L1Bytes = !shl(16, 10);
  let L1Ways = 4;
  let L2Bytes = !shl(512, 10);
  let L2Ways = 16;
  let LineBytes = 64;
  // Estimates. At 50 MHz, memory is not far away. There is no prefetcher, and no operating system to map pages.
  let L2Cost = 20;
  let MemoryCost = 45;
  let LineCost = 8;
  let MissesInFlight = 2;
}

foreach name = ["IntPipe", "MulPipe", "Divider", "MemoryPipe", "FloatPipe", "FloatDivider"] in def name : Unit;

def Alu        : Sched<IntPipe, 1, 1>;
def AluTwice   : Sched<IntPipe, 2, 2>;
def Branch     : Sched<IntPipe, 1, 1>;
def Load       : Sched<MemoryPipe, 4, 2>;
def FloatLoad  : Sched<MemoryPipe, 5, 2>;
def Store      : Sched<MemoryPipe, 1, 2>;

// These results are not bypassed: they reach the next instruction through the register file, three cycles later.
def Mul        : Sched<MulPipe, 6, 2>;
def FloatArith : Sched<FloatPipe, 7, 2>;
def FloatDiv   : Sched<FloatDivider, 23, 40>;

// About six cycles and one for each bit of the quotient; but 68 if the dividend is shorter than the divisor.
def Div32      : Sched<Divider, 24, 48>;
def Div64      : Sched<Divider, 38, 76>;
