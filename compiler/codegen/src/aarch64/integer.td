// Integer arithmetic. An i32 lives in the low half of a register, and nothing is assumed about the high half.

def add_imm : Immediate<0, 0xfff000> { let Predicate = [{ is_add_immediate(imm) }]; }
def neg_add_imm : Immediate<-0xfff000, -1> { let Predicate = [{ is_add_immediate(-imm) }]; }
def logical32 : SignedImmediate<32> { let Predicate = [{ is_logical_immediate(imm, 32) }]; }
def logical64 : Immediate<imm64.Min, imm64.Max> { let Predicate = [{ is_logical_immediate(imm, 64) }]; }
def uimm16 : Immediate<0, 0xffff>;
def halfword : Immediate<0, 48, 16>;
def extend_shift : Immediate<0, 4>;
def low_mask : Multiplier<[{ (imm + 1).count_ones() == 1 }], 1>;

// Everything that differs between the 32-bit and the 64-bit form of an instruction.
class Width<int bits, ValueType type, RegisterClass reg, RegisterClass sp, Immediate shift, Immediate logical> {
  int Bits = bits;
  ValueType Type = type;
  RegisterClass Reg = reg;
  RegisterClass RegSp = sp;
  Immediate Shift = shift;
  Immediate Logical = logical;
  Sched Mul = !if(!eq(bits, 32), Mul32, Mul64);
  Sched Div = !if(!eq(bits, 32), Div32, Div64);
}
def W : Width<32, i32, GPR32, GPR32sp, shift32, logical32>;
def X : Width<64, i64, GPR64, GPR64sp, shift64, logical64>;

class Shift<Node node, string mnemonic> { Node Node = node; string Mnemonic = mnemonic; }
def LSL : Shift<shl, "lsl">;
def LSR : Shift<srl, "lsr">;
def ASR : Shift<sra, "asr">;

class OneInput<string mnemonic, RegisterClass result, RegisterClass input, Sched sched>
    : Instruction<(outs result:$d), (ins input:$n), mnemonic # " $d, $n", sched>;
class TwoInputs<string mnemonic, RegisterClass result, RegisterClass inputs, Sched sched>
    : Instruction<(outs result:$d), (ins inputs:$n, inputs:$m), mnemonic # " $d, $n, $m", sched>;
class WithImmediate<string mnemonic, RegisterClass reg, Immediate kind>
    : Instruction<(outs reg:$d), (ins reg:$n, kind:$imm), mnemonic # " $d, $n, #$imm", Alu>;
class MultiplyAdd<string mnemonic, RegisterClass result, RegisterClass factor, Sched sched>
    : Instruction<(outs result:$d), (ins factor:$n, factor:$m, result:$a), mnemonic # " $d, $n, $m, $a", sched> {
  let Late = "a";
}

// The instruction that is being defined, by its suffix.
class Own<string name> { Instruction I = !cast<Instruction>(name); }

// An operation whose second operand is a register, shifted or not.
multiclass Shiftable<string mnemonic, Node node, Width w> {
  def rr : TwoInputs<mnemonic, w.Reg, w.Reg, Alu>;
  def : Pat<(node w.Reg:$a, w.Reg:$b), (Own<NAME # "rr">.I $a, $b)>;
  foreach s = [LSL, LSR, ASR] in {
    def s.Mnemonic : Instruction<(outs w.Reg:$d), (ins w.Reg:$n, w.Reg:$m, w.Shift:$by),
                                 mnemonic # " $d, $n, $m, " # s.Mnemonic # " #$by", AluShifted> { let Late = "m"; }
    def : Pat<(node w.Reg:$a, (s.Node w.Reg:$b, w.Shift:$by)), (Own<NAME # s.Mnemonic>.I $a, $b, $by)>;
  }
}

multiclass Logical<string mnemonic, Node node, Width w> : Shiftable<mnemonic, node, w> {
  def ri : WithImmediate<mnemonic, w.RegSp, w.Logical>;
  def : Pat<(node w.Reg:$a, w.Logical:$imm), (Own<NAME # "ri">.I $a, $imm)>;
}

foreach w = [W, X] in {
  defvar R = w.Reg;

  def MOV # w : OneInput<"mov", R, R, Alu>;
  def MOVK # w : Instruction<(outs R:$d), (ins R:$old, uimm16:$imm, halfword:$by), "movk $d, #$imm, lsl #$by", Alu> {
    let Tied = "old";
  }
  // One halfword among zeros or ones, or a logical immediate; the assembler picks the encoding.
  def MOV # w # i : Instruction<(outs R:$d), (ins imm64:$imm), "mov $d, #$imm", Alu>;
  let isPseudo = 1, isRematerializable = 1 in
    def CONSTANT # w : Instruction<(outs R:$d), (ins imm64:$imm), "", Alu>;
  def : Pat<(w.Type imm64:$imm), (Own<"CONSTANT" # w>.I $imm)>;

  defm ADD # w : Shiftable<"add", add, w>;
  defm SUB # w : Shiftable<"sub", sub, w>;
  defm AND # w : Logical<"and", and, w>;
  defm ORR # w : Logical<"orr", or, w>;
  defm EOR # w : Logical<"eor", xor, w>;
  def ADD # w # ri : WithImmediate<"add", w.RegSp, add_imm> { let Increments = !if(!eq(w, X), 1, 0); }
  def SUB # w # ri : WithImmediate<"sub", w.RegSp, add_imm> { let Increments = !if(!eq(w, X), -1, 0); }
  def : Pat<(add R:$a, add_imm:$imm), (Own<"ADD" # w # "ri">.I $a, $imm)>;
  def : Pat<(add R:$a, neg_add_imm:$imm), (Own<"SUB" # w # "ri">.I $a, (Negated $imm))>;

  def BIC # w : TwoInputs<"bic", R, R, Alu>;
  def ORN # w : TwoInputs<"orn", R, R, Alu>;
  def : Pat<(and R:$a, (xor R:$b, -1)), (Own<"BIC" # w>.I $a, $b)>;
  def : Pat<(or R:$a, (xor R:$b, -1)), (Own<"ORN" # w>.I $a, $b)>;
  def : Pat<(xor R:$a, -1), (Own<"ORN" # w>.I XZR, $a)>;

  foreach s = [LSL, LSR, ASR] in {
    def s # w # rr : TwoInputs<s.Mnemonic, R, R, Shifter>;
    def s # w # ri : WithImmediate<s.Mnemonic, w.RegSp, w.Shift> { let Sched = Shifter; }
    def : Pat<(s.Node R:$a, R:$by), (Own<s # w # "rr">.I $a, $by)>;
    def : Pat<(s.Node R:$a, w.Shift:$by), (Own<s # w # "ri">.I $a, $by)>;
  }

  def MUL # w : TwoInputs<"mul", R, R, w.Mul>;
  def MADD # w : MultiplyAdd<"madd", R, R, w.Mul>;
  def MSUB # w : MultiplyAdd<"msub", R, R, w.Mul>;
  def SDIV # w : TwoInputs<"sdiv", R, R, w.Div>;
  def CLZ # w : OneInput<"clz", R, R, Alu>;
  def : Pat<(mul R:$a, R:$b), (Own<"MUL" # w>.I $a, $b)>;
  def : Pat<(add (mul R:$a, R:$b), R:$c), (Own<"MADD" # w>.I $a, $b, $c)> { let AddedComplexity = 1; }
  def : Pat<(sub R:$c, (mul R:$a, R:$b)), (Own<"MSUB" # w>.I $a, $b, $c)>;
  def : Pat<(sdiv R:$a, R:$b), (Own<"SDIV" # w>.I $a, $b)>;
  def : Pat<(srem R:$a, R:$b), (Own<"MSUB" # w>.I (Own<"SDIV" # w>.I $a, $b), $b, $a)>;
  def : Pat<(ctlz R:$a), (Own<"CLZ" # w>.I $a)>;

  // Two cycles instead of three, and no register for the constant.
  def : Pat<(mul R:$a, power_plus_1:$k), (Own<"ADD" # w # "lsl">.I $a, $a, (HighBit $k))>;
  def : Pat<(mul R:$a, power_minus_1:$k), (Own<"SUB" # w # "rr">.I (Own<"LSL" # w # "ri">.I $a, (Log2OfNext $k)), $a)> {
    let AddedComplexity = 1;
  }
}

def : Pat<(i1 imm64:$imm), (CONSTANTW $imm)>;

// The positive constant is the likelier to be in a register already, as the modulus or the bound.
def : Pat<(add GPR32:$a, negative32:$k), (SUBWrr $a, (CONSTANTW (Negated $k)))>;

def UBFXW : Instruction<(outs GPR32:$d), (ins GPR32:$n, shift32:$low, shift32:$width),
                        "ubfx $d, $n, #$low, #$width", Shifter>;
def short_shift : Immediate<0, 16>;
def short_mask : Immediate<1, 0xffff> { let Predicate = low_mask.Predicate; }
def : Pat<(and (srl GPR32:$a, short_shift:$low), short_mask:$mask), (UBFXW $a, $low, (Log2OfNext $mask))>;
def : Pat<(and (sra GPR32:$a, short_shift:$low), short_mask:$mask), (UBFXW $a, $low, (Log2OfNext $mask))>;

// ---- Between the widths ----

def SXTW : OneInput<"sxtw", GPR64, GPR32sp, Alu>;
def UXTW : Instruction<(outs GPR32:$d), (ins GPR32:$n), "mov $d, $n", Alu>;
def SBFIZ : Instruction<(outs GPR64:$d), (ins GPR64:$n, shift32:$by), "sbfiz $d, $n, #$by, #32", Shifter>;
def : Pat<(i64 (sext (i32 GPR32:$a))), (SXTW $a)>;
def : Pat<(i64 (zext GPR32:$a)), (i64 (UXTW $a))>;
def : Pat<(i32 (zext (i1 GPR32:$a))), (i32 $a)>;
def : Pat<(i32 (trunc GPR64:$a)), (i32 $a)>;
def : Pat<(shl (shared (sext (i32 GPR32:$a))), shift32:$by), (SBFIZ $a, $by)>;
def : Pat<(shl (shared (sext (i32 GPR32:$a))), 32), (i64 (LSLXri $a, 32))>;

multiclass Extendable<string mnemonic, Node node, Node extension, string extend> {
  def "" : Instruction<(outs GPR64sp:$d), (ins GPR64sp:$n, GPR32:$m, extend_shift:$by),
                       mnemonic # " $d, $n, $m, " # extend # " #$by", AluShifted> { let Late = "m"; }
  def : Pat<(node GPR64:$a, (extension (i32 GPR32:$b))), (Own<NAME>.I $a, $b, 0)>;
  def : Pat<(node GPR64:$a, (shl (shared (extension (i32 GPR32:$b))), extend_shift:$by)), (Own<NAME>.I $a, $b, $by)>;
}
defm ADDXsxtw : Extendable<"add", add, sext, "sxtw">;
defm ADDXuxtw : Extendable<"add", add, zext, "uxtw">;
defm SUBXsxtw : Extendable<"sub", sub, sext, "sxtw">;

// The form that reads the stack pointer.
def ADDXsp : Instruction<(outs GPR64sp:$d), (ins GPR64sp:$n, GPR64:$m), "add $d, $n, $m", Alu>;

def SMULL  : TwoInputs<"smull", GPR64, GPR32, Mul32>;
def UMULL  : TwoInputs<"umull", GPR64, GPR32, Mul32>;
def SMADDL : MultiplyAdd<"smaddl", GPR64, GPR32, Mul32>;
def SMSUBL : MultiplyAdd<"smsubl", GPR64, GPR32, Mul32>;
def UMULH  : TwoInputs<"umulh", GPR64, GPR64, MulHigh>;
def SMULH  : TwoInputs<"smulh", GPR64, GPR64, MulHigh>;

defvar wide_a = (anywhere (sext (i32 GPR32:$a)));
defvar wide_b = (anywhere (sext (i32 GPR32:$b)));
def : Pat<(mul wide_a, wide_b), (SMULL $a, $b)>;
def : Pat<(mul wide_a, simm32:$k), (SMULL $a, (CONSTANTW $k))>;
def : Pat<(add (mul wide_a, wide_b), GPR64:$c), (SMADDL $a, $b, $c)>;
def : Pat<(add (mul wide_a, simm32:$k), GPR64:$c), (SMADDL $a, (CONSTANTW $k), $c)>;
def : Pat<(sub GPR64:$c, (mul wide_a, wide_b)), (SMSUBL $a, $b, $c)>;
def : Pat<(mul (anywhere (zext (i32 GPR32:$a))), (anywhere (zext (i32 GPR32:$b)))), (UMULL $a, $b)>;

def : Pat<(mulhs GPR32:$a, GPR32:$b), (i32 (ASRXri (SMULL $a, $b), 32))>;
def : Pat<(sra (mulhs GPR32:$a, GPR32:$b), shift32:$by), (i32 (ASRXri (SMULL $a, $b), (Plus32 $by)))>;
def : Pat<(mulhs GPR64:$a, GPR64:$b), (SMULH $a, $b)>;
def : Pat<(mulhu GPR32:$a, GPR32:$b), (i32 (LSRXri (UMULL $a, $b), 32))>;
def : Pat<(srl (mulhu GPR32:$a, GPR32:$b), shift32:$by), (i32 (LSRXri (UMULL $a, $b), (Plus32 $by)))>;
def : Pat<(mulhu GPR64:$a, GPR64:$b), (UMULH $a, $b)>;

// ---- Addresses ----

let isRematerializable = 1 in {
  def ADRP : Instruction<(outs GPR64:$d), (ins symbol:$s), "adrp $d, $s", Alu>;
  def ADDRESS : Instruction<(outs GPR64:$d), (ins symbol:$s, symbol_offset:$offset),
                            "adrp $d, $s+$offset\n\tadd $d, $d, :lo12:$s+$offset", AluTwice> { let Size = 8; }
  def ADD_OFFSET : Instruction<(outs GPR64sp:$d), (ins Base:$base, imm64:$offset), "", Alu> { let isPseudo = 1; }
}
def : Pat<(i64 small_data:$s), (ADRP $s)>;
def : Pat<(i64 symbol:$s), (ADDRESS $s, 0)>;
def : Pat<(add symbol:$s, symbol_offset:$offset), (ADDRESS $s, $offset)>;
def : Pat<(add small_data:$s, symbol_offset:$offset), (ADDRESS $s, $offset)>;
def : Pat<(i64 slot:$s), (ADD_OFFSET $s, 0)>;
def : Pat<(add slot:$s, simm32:$offset), (ADD_OFFSET $s, $offset)>;
