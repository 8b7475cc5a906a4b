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

foreach log = [0, 1, 2, 3, 4] in {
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

// ---- Bytes and halfwords ----

multiclass NarrowAccesses<string suffix, string letter, Size size> {
  let mayLoad = 1 in {
    defm "LDR" # suffix : Forms<"ldr" # letter, "", (outs GPR32:$t), (ins), size, Load8>;
    defm "LDRS" # suffix : Forms<"ldrs" # letter, "", (outs GPR32:$t), (ins), size, Load8>;
  }
  let mayStore = 1, Late = "t" in defm "STR" # suffix : Forms<"str" # letter, "", (outs), (ins GPR32:$t), size, Store>;
}
defm "" : NarrowAccesses<"B", "b", Size1>;
defm "" : NarrowAccesses<"H", "h", Size2>;

multiclass NarrowMode<string name, int bytes, dag place, dag first, dag second> {
  def : Pat<(i32 (load_narrow bytes, place)), (Own<"LDR" # name>.I first, second)>;
  def : Pat<(i32 (load_narrow !sub(0, bytes), place)), (Own<"LDRS" # name>.I first, second)>;
  def : Pat<(store_narrow bytes, (i32 GPR32:$value), place), (Own<"STR" # name>.I $value, first, second)>;
}

// `signed` and `unsigned` are a 32-bit index as the access can extend and scale it.
multiclass NarrowModes<string suffix, Size size, dag signed, dag unsigned> {
  defvar base = (i64 $base);
  defvar index = (i64 $index);
  defm : NarrowMode<suffix, size.Bytes, (i64 GPR64:$base), base, (i64 0)>;
  let AddedComplexity = 4 in
    defm : NarrowMode<suffix, size.Bytes, (anywhere (add GPR64:$base, size.Offset:$offset)), base, (i64 $offset)>;
  defm : NarrowMode<suffix # "indexed", size.Bytes, (address (add GPR64:$base, GPR64:$index)), base, index>;
  defm : NarrowMode<suffix # "sxtw", size.Bytes, (shared (add GPR64:$base, signed)), base, index>;
  defm : NarrowMode<suffix # "uxtw", size.Bytes, (shared (add GPR64:$base, unsigned)), base, index>;
}
defvar signed_index = (anywhere (sext (i32 GPR32:$index)));
defvar unsigned_index = (anywhere (zext (i32 GPR32:$index)));
defm : NarrowModes<"B", Size1, signed_index, unsigned_index>;
defm : NarrowModes<"H", Size2, (anywhere (shl signed_index, 1)), (anywhere (shl unsigned_index, 1))>;

// Four of them fill the low end of a vector register, and are widened or narrowed there.
let mayLoad = 1 in {
  defm LDR4B : Forms<"ldr", "", (outs VEC32:$t), (ins), Size4, FloatLoad4>;
  defm LDR4H : Forms<"ldr", "", (outs VEC64:$t), (ins), Size8, FloatLoad8>;
}
let mayStore = 1, Late = "t" in {
  defm STR4B : Forms<"str", "", (outs), (ins VEC32:$t), Size4, Store>;
  defm STR4H : Forms<"str", "", (outs), (ins VEC64:$t), Size8, Store>;
}
class Resize<string syntax> : Instruction<(outs VEC:$d), (ins VEC:$n), syntax, VectorAlu>;
def UXTL8  : Resize<"uxtl $d.8h, $n.8b">;
def SXTL8  : Resize<"sxtl $d.8h, $n.8b">;
def UXTL16 : Resize<"uxtl $d.4s, $n.4h">;
def SXTL16 : Resize<"sxtl $d.4s, $n.4h">;
def XTN16  : Resize<"xtn $d.4h, $n.4s">;
def XTN8   : Resize<"xtn $d.8b, $n.8h">;

multiclass NarrowVectors<dag bytes, dag halfwords, dag offset> {
  def : Pat<(v4i32 (load_narrow 1, bytes)), (UXTL16 (UXTL8 (LDR4B $base, offset)))>;
  def : Pat<(v4i32 (load_narrow -1, bytes)), (SXTL16 (SXTL8 (LDR4B $base, offset)))>;
  def : Pat<(v4i32 (load_narrow 2, halfwords)), (UXTL16 (LDR4H $base, offset))>;
  def : Pat<(v4i32 (load_narrow -2, halfwords)), (SXTL16 (LDR4H $base, offset))>;
  def : Pat<(store_narrow 1, VEC:$value, bytes), (STR4B (XTN8 (XTN16 $value)), $base, offset)>;
  def : Pat<(store_narrow 2, VEC:$value, halfwords), (STR4H (XTN16 $value), $base, offset)>;
}
defm : NarrowVectors<(i64 GPR64:$base), (i64 GPR64:$base), (i64 0)>;
defm : NarrowVectors<(anywhere (add GPR64:$base, offset4:$offset)), (anywhere (add GPR64:$base, offset8:$offset)),
                     (i64 $offset)>;

// Eight bytes go with halfword lanes.
multiclass EightBytes<dag place, dag offset> {
  def : Pat<(load_bytes 0, place), (UXTL8 (LDR4H $base, offset))>;
  def : Pat<(load_bytes 1, place), (SXTL8 (LDR4H $base, offset))>;
  def : Pat<(store_bytes VEC:$value, place), (STR4H (XTN8 $value), $base, offset)>;
}
defm : EightBytes<(i64 GPR64:$base), (i64 0)>;
defm : EightBytes<(anywhere (add GPR64:$base, offset8:$offset)), (i64 $offset)>;

// ---- Prefetching ----

let mayLoad = 1, AccessBytes = 8 in {
  def PRFM : Instruction<(outs), (ins GPR64sp:$base, offset8:$offset), "prfm pldl1keep, [$base, #$offset]", Load8>;
  def PRFMindexed : Instruction<(outs), (ins GPR64sp:$base, GPR64:$index), "prfm pldl1keep, [$base, $index]", Load8>;
}
def : Pat<(prefetch GPR64:$base), (PRFM $base, 0)>;
let AddedComplexity = 4 in
  def : Pat<(prefetch (anywhere (add GPR64:$base, offset8:$offset))), (PRFM $base, $offset)>;
def : Pat<(prefetch (address (add GPR64:$base, GPR64:$index))), (PRFMindexed $base, $index)>;
