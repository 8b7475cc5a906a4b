// A two-wide BOOM v3: out of order, with two integer pipes, and one each for multiplies, memory and floats.

def BOOM : Processor {
  let IssueWidth = 2;
  let InOrder = 0;
  let LoopAlignment = 8;  // it fetches eight aligned bytes a cycle
}

foreach name = ["IntPipe", "MulPipe", "Divider", "MemoryPipe", "FloatPipe", "FloatDivider"] in def name : Unit;

def Alu        : Sched<IntPipe, 1, 1>;
def AluTwice   : Sched<IntPipe, 2, 2>;
def Branch     : Sched<IntPipe, 1, 1>;
def Mul        : Sched<MulPipe, 3, 2>;
def Div32      : Sched<Divider, 22, 44>;
def Div64      : Sched<Divider, 36, 72>;
def Load       : Sched<MemoryPipe, 4, 2>;
def FloatLoad  : Sched<MemoryPipe, 5, 2>;
def Store      : Sched<MemoryPipe, 1, 2>;
def FloatArith : Sched<FloatPipe, 4, 2>;
def FloatDiv   : Sched<FloatDivider, 20, 36>;
