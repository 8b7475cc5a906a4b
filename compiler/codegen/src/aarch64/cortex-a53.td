// The Cortex-A53: in order, two instructions a cycle. It has two integer pipes, one multiplier, one load and store
// pipe that loads 64 bits and stores 128 a cycle, and two 64-bit float pipes, which a 128-bit operation fills.

def CortexA53 : Processor {
  let IssueWidth = 2;
  let InOrder = 1;
  let LoopAlignment = 8;  // it fetches aligned pairs of instructions
}

foreach name = ["IntPipe", "MulPipe", "Divider", "MemoryPipe", "FloatPipe", "FloatDivider", "BranchPipe"] in
  def name : Unit;

def Alu        : Sched<IntPipe, 1, 1>;
def AluShifted : Sched<IntPipe, 2, 1>;
def AluTwice   : Sched<IntPipe, 2, 2>;
def Branch     : Sched<BranchPipe, 1, 2>;
def Div32      : Sched<Divider, 9, 16>;
def Div64      : Sched<Divider, 13, 24>;

let LateBy = 2 in {
  def Mul32   : Sched<MulPipe, 3, 2>;
  def Mul64   : Sched<MulPipe, 4, 4>;
  def MulHigh : Sched<MulPipe, 6, 4>;
  def Store   : Sched<MemoryPipe, 1, 2>;
  def Store32 : Sched<MemoryPipe, 2, 4>;
}

// By the bytes that they move.
def Load8  : Sched<MemoryPipe, 3, 2>;
def Load16 : Sched<MemoryPipe, 4, 4>;
def Load32 : Sched<MemoryPipe, 6, 8>;

def FloatMove  : Sched<FloatPipe, 3, 1>;
def FloatArith : Sched<FloatPipe, 4, 1>;
def FloatDiv   : Sched<FloatDivider, 13, 20>;

def VectorLogic : Sched<FloatPipe, 2, 2>;
def VectorAlu   : Sched<FloatPipe, 3, 2>;
def VectorMul   : Sched<FloatPipe, 4, 2> { let LateBy = 3; }
def VectorFloat : Sched<FloatPipe, 4, 2>;
def VectorDiv   : Sched<FloatDivider, 23, 40>;
