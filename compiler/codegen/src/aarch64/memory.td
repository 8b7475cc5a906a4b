// Loads and stores. The assembler picks the scaled or the unscaled encoding of an offset.

def simm9 : SignedImmediate<9>;
def simm24 : SignedImmediate<24>;
def PageOf   : Transform<[{ imm & !0xfff }], simm24>;
def InPageOf : Transform<[{ imm & 0xfff }], simm24>;

// An access of one size, with the offsets that its forms take.
class Size<int bytes, int log, Immediate offset, Immediate pair, Immediate far> {
  int Bytes = bytes;
  int Log = log;
  Immediate Offset = offset;
  Immediate PairOffset = pair;
  Immediate FarOffset = far;
}

foreach log = [2, 3, 4] in {
  defvar bytes = !shl(1, log);
  def offset # bytes : Immediate<-256, !mul(4095, bytes)> { let Predicate = "imm < 256 || imm % " # bytes # " == 0"; }
  def pair_offset # bytes : Immediate<!mul(-64, bytes), !mul(63, bytes), bytes>;
  def far_offset # bytes : Immediate<simm24.Min, simm24.Max, bytes>;
  def Size # bytes : Size<bytes, log, !cast<Immediate>("offset" # bytes), !cast<Immediate>("pair_offset" # bytes),
                          !cast<Immediate>("far_offset" # bytes)>;
}

// The forms of a load, whose value is an output, or of a store, whose value is its first input.
multiclass Forms<string mnemonic, string paired, dag results, dag value, Size size, Sched sched> {
  let AccessBytes = size.Bytes in {
    def "" : Instruction<results, !con(value, (ins Base:$base, size.Offset:$offset)),
                         mnemonic # " $t, [$base, #$offset]", sched> {
      let PairForm = paired;
      let PreIndexForm = NAME # "pre";
      let PostIndexForm = NAME # "post";
    }
    def pre : Instruction<results, !con(value, (ins GPR64sp:$base, simm9:$step)),
                          mnemonic # " $t, [$base, #$step]!", sched> { let isVariadic = 1; }
    def post : Instruction<results, !con(value, (ins GPR64sp:$base, simm9:$step)),
                           mnemonic # " $t, [$base], #$step", sched> { let isVariadic = 1; }
    def indexed : Instruction<results, !con(value, (ins GPR64sp:$base, GPR64:$index)),
                              mnemonic # " $t, [$base, $index]", sched>;
    def lsl : Instruction<results, !con(value, (ins GPR64sp:$base, GPR64:$index)),
                          mnemonic # " $t, [$base, $index, lsl #" # size.Log # "]", sched>;
    foreach extend = ["sxtw", "uxtw"] in
      def extend : Instruction<results, !con(value, (ins GPR64sp:$base, GPR32:$index)),
                               mnemonic # " $t, [$base, $index, " # extend # " #" # size.Log # "]", sched>;
  }
}

multiclass Pair<dag results, dag values, string mnemonic, Size size, Sched sched> {
  let AccessBytes = !mul(2, size.Bytes) in {
    def "" : Instruction<results, !con(values, (ins Base:$base, size.PairOffset:$offset)),
                         mnemonic # " $t, $u, [$base, #$offset]", sched> {
      let PreIndexForm = NAME # "pre";
      let PostIndexForm = NAME # "post";
    }
    def pre : Instruction<results, !con(values, (ins GPR64sp:$base, size.PairOffset:$step)),
                          mnemonic # " $t, $u, [$base, #$step]!", sched> { let isVariadic = 1; }
    def post : Instruction<results, !con(values, (ins GPR64sp:$base, size.PairOffset:$step)),
                           mnemonic # " $t, $u, [$base], #$step", sched> { let isVariadic = 1; }
  }
}

// `one` and `two` are the classes of a load and of a paired load.
multiclass Accesses<string suffix, RegisterClass reg, Size size, Sched one, Sched two> {
  let mayLoad = 1 in {
    // A pair of vectors takes as long to load as two, and holds back the first.
    defm "LDR" # suffix : Forms<"ldr", !if(!le(size.Bytes, 8), "LDP" # suffix, ""), (outs reg:$t), (ins), size, one>;
    defm "LDP" # suffix : Pair<(outs reg:$t, reg:$u), (ins), "ldp", size, two>;
  }
  let mayStore = 1, Late = "t" in {
    defm "STR" # suffix : Forms<"str", "STP" # suffix, (outs), (ins reg:$t), size, Store>;
    defm "STP" # suffix : Pair<(outs), (ins reg:$t, reg:$u), "stp", size, !if(!le(size.Bytes, 8), Store, Store32)>;
  }
}

// One addressing mode, for a load and for a store. `first` and `second` are its operands.
multiclass Mode<string name, RegisterClass reg, dag place, dag first, dag second> {
  def : Pat<(load place), (Own<"LDR" # name>.I first, second)>;
  def : Pat<(store reg:$value, place), (Own<"STR" # name>.I $value, first, second)>;
}

multiclass Modes<string suffix, RegisterClass reg, Size size> {
  defvar base = (i64 $base);
  defvar index = (i64 $index);
  defm : Mode<suffix, reg, (i64 GPR64:$base), base, (i64 0)>;
  let AddedComplexity = 4 in {
    defm : Mode<suffix, reg, (anywhere (add GPR64:$base, size.Offset:$offset)), base, (i64 $offset)>;
    defm : Mode<suffix, reg, (address (add GPR64:$base, size.FarOffset:$offset)),
                (ADD_OFFSET $base, (PageOf $offset)), (InPageOf $offset)>;
  }
  defm : Mode<suffix # "indexed", reg, (address (add GPR64:$base, GPR64:$index)), base, index>;
  defm : Mode<suffix # "lsl", reg, (address (add GPR64:$base, (anywhere (shl GPR64:$index, size.Log)))), base, index>;
  defm : Mode<suffix # "sxtw", reg,
              (shared (add GPR64:$base, (anywhere (shl (anywhere (sext (i32 GPR32:$index))), size.Log)))), base, index>;
  defm : Mode<suffix # "uxtw", reg,
              (shared (add GPR64:$base, (anywhere (shl (anywhere (zext (i32 GPR32:$index))), size.Log)))), base, index>;
}

multiclass Memory<string suffix, RegisterClass reg, Size size, Sched one, Sched two>
    : Accesses<suffix, reg, size, one, two>, Modes<suffix, reg, size> {}

defm "" : Memory<"W", GPR32, Size4, Load8, Load8>;
defm "" : Memory<"X", GPR64, Size8, Load8, Load16>;
defm "" : Memory<"S", FPR32, Size4, FloatLoad4, FloatLoad8>;
defm "" : Memory<"Q", VEC128, Size16, FloatLoad16, Load32>;
defm "" : Accesses<"D", FPR64, Size8, FloatLoad8, FloatLoad16>;  // only for the registers that a function saves

let mayLoad = 1, AccessBytes = 4 in {
  def LDRSW : Instruction<(outs GPR64:$t), (ins Base:$base, offset4:$offset), "ldrsw $t, [$base, #$offset]", Load8>;
  def LD1R  : Instruction<(outs VEC:$t), (ins GPR64sp:$base), "ld1r {$t.4s}, [$base]", FloatLoad4>;
}
def : Pat<(sext (i32 (load (anywhere (add GPR64:$base, offset4:$offset))))), (LDRSW $base, $offset)>;
def : Pat<(splat (load GPR64:$base)), (LD1R $base)>;
