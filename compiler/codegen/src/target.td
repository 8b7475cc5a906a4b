// What a target description is made of, and the selection graph that its patterns match.
// Every target includes this file first. docs/targets.md is the guide.

// ---- Types ----

class TypeConstraint;
class ValueType<int number> : TypeConstraint { int Number = number; }

// Positions of a node's signature that name the same set have the same type.
class TypeSet<list<ValueType> types> : TypeConstraint { list<ValueType> Types = types; }

def void  : ValueType<0>;
def i1    : ValueType<1>;  // 0 or 1 in an integer register
def i32   : ValueType<2>;
def i64   : ValueType<3>;  // also pointers
def f32   : ValueType<4>;
def v4i32 : ValueType<5>;
def v4f32 : ValueType<6>;

def Ints     : TypeSet<[i32, i64, v4i32]>;
def Bits     : TypeSet<[i1, i32, i64, v4i32]>;
def Floats   : TypeSet<[f32, v4f32]>;
def Vectors  : TypeSet<[v4i32, v4f32]>;
def Lanes    : TypeSet<[i32, f32]>;
def Truths   : TypeSet<[i1, v4i32]>;  // a vector of truths has all ones or all zeros in each lane
def Any      : TypeSet<[i1, i32, i64, f32, v4i32, v4f32]>;
def AnyOther : TypeSet<Any.Types>;

// ---- Operands ----

class OperandKind<list<ValueType> types> { list<ValueType> Types = types; }

// What the allocator must provide for a value.
class Storage;
def Int    : Storage;
def Float  : Storage;
def Vector : Storage;

class Bank;
def IntBank   : Bank;
def FloatBank : Bank;

class Register<Bank bank, list<string> names, int dwarf> {
  Bank Bank = bank;
  list<string> AsmNames = names;  // one for each view
  int Dwarf = dwarf;
}

// In a pattern, it matches any value of its types, which is then selected by itself.
class RegisterClass<list<ValueType> types, Storage storage, int view = 0> : OperandKind<types> {
  Storage Storage = storage;
  int View = view;
  bit TakesZero = 0;  // the constant 0 becomes the zero register
  bit TakesSlot = 0;  // a stack slot near the stack pointer stays a slot; the next operand must be its offset
}

// In a pattern, it matches the constants that it holds. A float is its bits, and an i32 is sign-extended.
class Immediate<int min, int max, int step = 1> : OperandKind<[i1, i32, i64, f32]> {
  int Min = min;
  int Max = max;
  int Step = step;
  code Predicate = "";  // a further test of `imm`, in Rust
  code Printer = "";    // how to show `imm`, in Rust
  bit isCondition = 0;  // a condition code, which flipping the lowest bit inverts
}

class SignedImmediate<int bits>
    : Immediate<!sub(0, !shl(1, !sub(bits, 1))), !sub(!shl(1, !sub(bits, 1)), 1)>;

def imm64  : Immediate<-0x8000000000000000, 0x7fffffffffffffff>;
def simm32 : SignedImmediate<32>;
def negative32 : Immediate<-0x7fffffff, -1>;
def shift32 : Immediate<0, 31>;
def shift64 : Immediate<0, 63>;
def lane : Immediate<0, 3>;
// An offset that a relocation can carry however large the data is.
def symbol_offset : SignedImmediate<21>;

// Computes one immediate from another, in Rust.
class Transform<code body, Immediate takes = imm64> {
  code Code = body;
  Immediate Takes = takes;
}

def Negated : Transform<[{ imm.wrapping_neg() }]>;
def Plus1   : Transform<[{ imm + 1 }]>;
def Plus32  : Transform<[{ imm + 32 }]>;
def Log2    : Transform<[{ imm.trailing_zeros().into() }]>;

// Multipliers that a shift and an addition can replace.
class Multiplier<code test, int min = 3> : Immediate<min, 0x7fffffff> { let Predicate = test; }
def power_of_2       : Multiplier<[{ imm.count_ones() == 1 }], 1>;
def power_plus_1     : Multiplier<[{ (imm - 1).count_ones() == 1 }]>;
def power_minus_1    : Multiplier<[{ (imm + 1).count_ones() == 1 }], 7>;
def HighBit    : Transform<[{ imm.ilog2().into() }]>;
def Log2OfNext : Transform<[{ (imm + 1).trailing_zeros().into() }]>;

// A node that holds a finished machine operand, of the given variant of `Operand`.
class Leaf<string variant, ValueType type> : OperandKind<[type]> { string Variant = variant; }

def bb         : Leaf<"Target", void>;
def symbol     : Leaf<"Symbol", i64>;
def small_data : Leaf<"Symbol", i64>;  // the base that small globals share
def slot       : Leaf<"Slot", i64>;
def literal    : Leaf<"Symbol", v4i32> { let Types = Vectors.Types; }  // a vector in read-only data

// ---- The selection graph ----

class Node<TypeConstraint result, list<TypeConstraint> inputs> {
  TypeConstraint Result = result;
  list<TypeConstraint> Inputs = inputs;
  bit Commutative = 0;
}

class Unary<TypeSet type> : Node<type, [type]>;
class Binary<TypeSet type> : Node<type, [type, type]>;
class Conversion : Node<Any, [AnyOther]>;

let Commutative = 1 in {
  foreach name = ["add", "mul", "mulhs", "mulhu", "smin", "smax"] in def name : Binary<Ints>;
  foreach name = ["and", "or", "xor"] in def name : Binary<Bits>;
  foreach name = ["fadd", "fmul"] in def name : Binary<Floats>;
}
foreach name = ["sub", "sdiv", "srem", "shl", "sra", "srl"] in def name : Binary<Ints>;
foreach name = ["fsub", "fdiv"] in def name : Binary<Floats>;
foreach name = ["abs", "ctpop", "ctlz"] in def name : Unary<Ints>;
def fneg : Unary<Floats>;
def fabs : Unary<Floats>;
foreach name = ["sext", "zext", "trunc", "sitofp", "fptosi", "bitcast"] in def name : Conversion;

// The bits of a float widened to a double, for a variadic call.
def promote : Node<i64, [f32]>;

// A named number. The code generator's Rust sees it too.
class Constant<int value> { int Value = value; }

def SETEQ  : Constant<0>;   def SETNE  : Constant<1>;
def SETLT  : Constant<2>;   def SETGE  : Constant<3>;
def SETGT  : Constant<4>;   def SETLE  : Constant<5>;
def SETULT : Constant<6>;   def SETUGE : Constant<7>;
def SETUGT : Constant<8>;   def SETULE : Constant<9>;
def SETOEQ : Constant<10>;  def SETUNE : Constant<11>;
def SETOLT : Constant<12>;  def SETOLE : Constant<13>;
def SETOGT : Constant<14>;  def SETOGE : Constant<15>;

def predicate : Immediate<0, 15>;
def equality  : Immediate<0, 1>;

// (icmp predicate, a, b). A lone constant is always on the right.
def icmp   : Node<Truths, [i32, Bits, Bits]>;
def fcmp   : Node<Truths, [i32, Floats, Floats]>;
def select : Node<Any, [Truths, Any, Any]>;

def splat   : Node<Vectors, [Lanes]>;
def extract : Node<Lanes, [Vectors, i32]>;
def insert  : Node<Vectors, [Vectors, Lanes, i32]>;
// A vector from its low and its high 64 bits. A target needs it if a vector load also blocks a second unit.
def halves  : Node<Vectors, [i64, i64]>;
// (shuffle 0xABCD, a, b, c, d) is { a[A], b[B], c[C], d[D] }.
def shuffle : Node<Vectors, [i32, Vectors, Vectors, Vectors, Vectors]>;
foreach name = ["add", "min", "max"] in def reduce_ # name : Node<i32, [v4i32]>;

def load   : Node<Any, [i64]>;
def store  : Node<void, [Any, i64]>;
// The first input is the bytes of an element in memory, negated for a load that extends the sign.
def load_narrow  : Node<Ints, [i32, i64]>;
def store_narrow : Node<void, [i32, Ints, i64]>;
// Eight bytes in memory, as the halfword lanes of a vector. The first input of the load is 1 if it extends the sign.
def load_bytes  : Node<v4i32, [i32, i64]>;
def store_bytes : Node<void, [v4i32, i64]>;
// On the bytes or the halfwords of two vectors. The first input is the bits of a lane.
foreach name = ["add", "sub", "mul", "min", "max", "eq", "gt", "shift", "narrow"] in
  def packed_ # name : Node<v4i32, [i32, v4i32, v4i32]>;
def prefetch     : Node<void, [i64]>;
def brcond : Node<void, [i1, void]>;
def brind  : Node<void, [i64]>;

// Nodes that no pattern names: a number, a value that arrives in a register, and a call.
foreach name = ["constant", "input", "call"] in def name : Node<Any, []>;

// ---- Pipeline model ----

class Unit;

// Latency is in cycles. Busy is how long the unit takes no other instruction, in issue slots.
class Sched<Unit unit, int latency, int busy> {
  Unit Unit = unit;
  int Latency = latency;
  int Busy = busy;
  int LateBy = 0;          // how many cycles after issue it reads its `Late` operand, or a branch the flags
  int EarlyBy = 0;         // or how many before
  int SoonerBy = 0;        // how many cycles sooner its result reaches plain arithmetic
  bit isPlain = 0;
  Unit AlsoBlocks = unit;  // another unit that must be free, and for how many slots it is held
  int AlsoBusy = 0;
}

// A cost is in cycles. What a core does not have is 0.
class Processor {
  int Cores;
  int IssueWidth;
  bit InOrder;
  int Window = 0;           // instructions in flight, out of order
  int IntQueue = 0;         // how many of those can wait for their operands
  int MemoryQueue = 0;
  int FloatQueue = 0;
  int WriteBackCost = 0;    // until a base register that an access steps can be used
  int MispredictCost;
  int BranchCounters;       // of the predictor; a power of two
  int BranchHistory;        // the outcomes that choose a counter
  int TargetHistory = 0;    // those that choose an indirect jump's target
  int LoopAlignment;        // bytes

  int L1iBytes;
  int L1iWays;
  int L1Bytes;
  int L1Ways;
  int L2Bytes;
  int L2Ways;
  int LineBytes;
  int L2Cost;               // a miss that the second level serves
  int MemoryCost;           // one that memory serves
  int LineCost;             // each line of a stream from memory
  int MissesInFlight;
  int PrefetchedStreams = 0;
  int PrefetchStrideLines = 0;

  int PageBytes = 4096;
  int MicroTlbPages = 0;
  int TlbPages = 0;
  int TlbMissCost = 0;
  int FirstTouchCost = 0;   // the page fault
}

// ---- Instructions ----

def outs;
def ins;

class Instruction<dag outputs, dag inputs, string syntax, Sched sched> {
  dag OutOperandList = outputs;
  dag InOperandList = inputs;
  string AsmString = syntax;
  Sched Sched = sched;
  list<Register> Uses = [];
  list<Register> Defs = [];
  string Tied = "";            // the input that shares the register of the output
  string Late = "";            // the input that is read late (an accumulator, a stored value) or early (a shifted one)
  int Size = 4;                // at most, in bytes
  int Reach = 0;               // of a branch, in bytes
  int AccessBytes = 0;         // of a load or a store
  int Increments = 0;          // 1 or -1 if it adds or subtracts its immediate, on a whole register
  bit isTerminator = 0;
  bit isCommutable = 0;        // its two inputs may be exchanged
  bit isCall = 0;
  bit mayLoad = 0;
  bit mayStore = 0;
  bit isRematerializable = 0;  // where it reads no register
  bit isPseudo = 0;            // Rust code replaces it before emission
  bit isVariadic = 0;          // more operands follow those listed
  // Other instructions, by name.
  string Inverse = "";          // the branch on the opposite condition
  string PairForm = "";         // (first, second, base, offset)
  string PreIndexForm = "";     // the same operands, with the offset added to the base first
  string PostIndexForm = "";    // or afterwards
}

def NoUnit : Unit;
def Free : Sched<NoUnit, 0, 0>;

// These come first, so that they have the same opcodes on every target.
let isPseudo = 1, isVariadic = 1 in {
  def COPY     : Instruction<(outs), (ins), "", Free>;  // parallel: pairs of a result and its source
  def ENTRY    : Instruction<(outs), (ins), "", Free>;  // defines the parameters that arrive in registers
  def PROLOGUE : Instruction<(outs), (ins), "", Free>;
  def EPILOGUE : Instruction<(outs), (ins), "", Free>;
}

// `Setting` gives the result of `Plain`, and the flags of `Compare` on the same inputs.
class FlagForm<Instruction plain, Instruction setting, Instruction compare> {
  Instruction Plain = plain;
  Instruction Setting = setting;
  Instruction Compare = compare;
}

// Two conditions that ask the same of a result: after `Compare` of it with 0, and after the `Setting` that gave it.
class ZeroTest<Instruction compare, Constant after_compare, Constant after_arithmetic> {
  Instruction Compare = compare;
  int AfterCompare = after_compare.Value;
  int AfterArithmetic = after_arithmetic.Value;
}

// ---- Patterns ----

// An inner node is absorbed only if it has no other user and sits in the same loop, unless it is wrapped in one of
// these. A node that is absorbed and also used elsewhere is computed twice.
class Fold;
def shared   : Fold;  // whatever its number of users
def address  : Fold;  // if all of its users take it as their address
def anywhere : Fold;  // whatever its users, and also from an enclosing loop

// (seq a, b) emits a, and then is b.
def seq;

class Pattern<dag source, dag output> {
  dag Source = source;
  dag Output = output;
  int AddedComplexity = 0;
}

// Selects the root of `source` into a register, or for its effect.
class Pat<dag source, dag output> : Pattern<source, output>;

// A leaf that its own rules select, in place, giving one operand of the kind `Yields`.
class Subtree<list<ValueType> types, OperandKind yields> {
  list<ValueType> Types = types;
  OperandKind Yields = yields;
}

class Rule<Subtree goal, dag source, dag output> : Pattern<source, output> { Subtree Goal = goal; }

// ---- What the optimizer is told ----

// The cost of IR operations, named as in `sysyc_ir::Op`, on values of some types; no types means any. Each instruction
// of `chain` waits for the last, while those of `beside` only take slots. The first price that fits counts.
class Price<list<string> operations, list<string> types, list<Instruction> chain, list<Instruction> beside = []> {
  list<string> Operations = operations;
  list<string> Types = types;
  list<Instruction> Chain = chain;
  list<Instruction> Beside = beside;
}

// Most jumps fall through.
def : Price<["Jump"], [], []>;

// `sysyc_ir::Machine` explains these.
class Abilities {
  int IntRegisters;
  int FloatRegisters;
  bit Vectors;
  bit Select;
  bit BitCounting;
  bit IndexedAddressing;
  bit PostIncrement;
  bit WideningMultiply;
  bit Prefetch = 0;
  int MaxOffset;
  Price Call;  // also the price of what has none
}

// ---- The target ----

// How to copy, spill and reload a register.
class StorageAccess<Storage storage, Instruction copy, Instruction reload, Instruction spill> {
  Storage Storage = storage;
  Instruction Copy = copy;
  Instruction Load = reload;
  Instruction Store = spill;
}

// A result comes back in the first argument register of its bank.
class CallingConvention {
  list<Register> IntArguments;
  list<Register> FloatArguments;
  list<Register> CalleeSaved;  // of a float register, the low 64 bits
  Instruction SaveFloat;
  Instruction RestoreFloat;
  bit FloatsOverflowToInts;    // floats go to spare integer registers before the stack
  bit VariadicFloatsInInts;
}

class Target {
  Register StackPointer;
  Register Link;
  Register Scratch;  // never allocated: for far offsets, far jumps and building constants
  Register Zero;
  Register Flags;
  list<Register> IntOrder;  // what the allocator hands out, best first
  list<Register> FloatOrder;
  Instruction Jump;
  Instruction FarJump;
  Instruction Call;
  Instruction TailCall;
  Instruction Ret;
  Instruction AddOffset;   // a base plus any constant
  int NearFrameBytes;      // how much of a frame's arrays is addressed from the stack pointer
  int SmallDataBytes;      // how much is reachable from one base
  int SmallDataBias;       // how far the base is from the start
  int SmallDataAlignment;
  string SmallDataSection;
  string Comment;
  string Preamble;
}
