// Integer arithmetic. Every pattern leaves an i32 sign-extended, so widening one is free.

def simm12 : SignedImmediate<12>;
def uimm20 : Immediate<0, 0xfffff>;

class OneInput<string mnemonic, RegisterClass result, RegisterClass input, Sched sched>
    : Instruction<(outs result:$rd), (ins input:$rs), mnemonic # " $rd, $rs", sched>;
class RType<string mnemonic, Sched sched = Alu, RegisterClass result = GPR, RegisterClass inputs = result>
    : Instruction<(outs result:$rd), (ins inputs:$rs1, inputs:$rs2), mnemonic # " $rd, $rs1, $rs2", sched>;
class IType<string mnemonic, Immediate kind = simm12>
    : Instruction<(outs GPR:$rd), (ins GPR:$rs1, kind:$imm), mnemonic # " $rd, $rs1, $imm", Alu>;

let isCommutable = 1 in foreach mnemonic = ["add", "addw", "and", "or", "xor"] in
  def !toupper(mnemonic) : RType<mnemonic>;
foreach mnemonic = ["sub", "subw", "sll", "sllw", "srl", "srlw", "sra", "sraw"] in
  def !toupper(mnemonic) : RType<mnemonic>;
foreach mnemonic = ["mul", "mulw", "mulh", "mulhu"] in def !toupper(mnemonic) : RType<mnemonic, Mul>;
foreach mnemonic = ["div", "rem"] in def !toupper(mnemonic) : RType<mnemonic, Div64>;
foreach mnemonic = ["divw", "remw"] in def !toupper(mnemonic) : RType<mnemonic, Div32>;
foreach mnemonic = ["addi", "addiw", "andi", "ori", "xori"] in def !toupper(mnemonic) : IType<mnemonic>;
foreach mnemonic = ["slli", "srli", "srai"] in def !toupper(mnemonic) : IType<mnemonic, shift64>;
foreach mnemonic = ["slliw", "srliw", "sraiw"] in def !toupper(mnemonic) : IType<mnemonic, shift32>;

def MV  : OneInput<"mv", GPR, GPR, Alu>;
def LI  : Instruction<(outs GPR:$rd), (ins simm12:$imm), "li $rd, $imm", Alu>;
def LUI : Instruction<(outs GPR:$rd), (ins uimm20:$imm), "lui $rd, $imm", Alu>;

let isPseudo = 1, isRematerializable = 1 in def CONSTANT : Instruction<(outs GPR:$rd), (ins imm64:$imm), "", Alu>;
foreach type = [i1, i32, i64] in def : Pat<(type imm64:$imm), (CONSTANT $imm)>;

// An i32 for an instruction that reads only the low half, where a truncation need not be done.
def Low : Subtree<[i32], GPR>;
def : Rule<Low, (anywhere (trunc GPR64:$a)), (i32 $a)>;
def : Rule<Low, (i32 GPR32:$a), (i32 $a)>;

multiclass BothWidths<Node node, Instruction narrow, Instruction wide> {
  def : Pat<(node Low:$a, Low:$b), (narrow $a, $b)>;
  def : Pat<(node GPR64:$a, GPR64:$b), (wide $a, $b)>;
}
defm : BothWidths<add, ADDW, ADD>;
defm : BothWidths<sub, SUBW, SUB>;
defm : BothWidths<mul, MULW, MUL>;
defm : BothWidths<sdiv, DIVW, DIV>;
defm : BothWidths<srem, REMW, REM>;
defm : BothWidths<shl, SLLW, SLL>;
defm : BothWidths<srl, SRLW, SRL>;
defm : BothWidths<sra, SRAW, SRA>;

multiclass WithImmediate<Node node, Instruction narrow, Immediate narrow_kind, Instruction wide, Immediate wide_kind> {
  def : Pat<(node Low:$a, narrow_kind:$imm), (narrow $a, $imm)>;
  def : Pat<(node GPR64:$a, wide_kind:$imm), (wide $a, $imm)>;
}
defm : WithImmediate<add, ADDIW, simm12, ADDI, simm12>;
defm : WithImmediate<shl, SLLIW, shift32, SLLI, shift64>;
defm : WithImmediate<srl, SRLIW, shift32, SRLI, shift64>;
defm : WithImmediate<sra, SRAIW, shift32, SRAI, shift64>;

// The positive constant is the likelier to be in a register already, as the modulus or the bound.
def : Pat<(add Low:$a, negative32:$k), (SUBW $a, (CONSTANT (Negated $k)))>;

multiclass Bitwise<Node node, Instruction register, Instruction immediate> {
  def : Pat<(node GPR:$a, GPR:$b), (register $a, $b)>;
  def : Pat<(node GPR:$a, simm12:$imm), (immediate $a, $imm)>;
}
defm : Bitwise<and, AND, ANDI>;
defm : Bitwise<or, OR, ORI>;
defm : Bitwise<xor, XOR, XORI>;

// Two cycles instead of six, and no register for the constant.
multiclass Multiplications<OperandKind reg, Instruction shift, Instruction plus, Instruction minus> {
  def : Pat<(mul reg:$a, power_plus_1:$k), (plus (shift $a, (HighBit $k)), $a)>;
  def : Pat<(mul reg:$a, power_minus_1:$k), (minus (shift $a, (Log2OfNext $k)), $a)> { let AddedComplexity = 1; }
}
defm : Multiplications<GPR32, SLLI, ADDW, SUBW>;
defm : Multiplications<GPR64, SLLI, ADD, SUB>;

def : Pat<(mulhs GPR32:$a, GPR32:$b), (SRAI (MUL $a, $b), 32)>;
def : Pat<(sra (mulhs GPR32:$a, GPR32:$b), shift32:$by), (SRAI (MUL $a, $b), (Plus32 $by))>;
def : Pat<(mulhs GPR64:$a, GPR64:$b), (MULH $a, $b)>;
def : Pat<(mulhu GPR64:$a, GPR64:$b), (MULHU $a, $b)>;
// With both factors in the upper halves, the upper half of the product is the whole 32 x 32 bit product.
defvar unsigned_product = (MULHU (SLLI $a, 32), (SLLI $b, 32));
def positive_shift : Immediate<1, 31>;
def : Pat<(mulhu Low:$a, Low:$b), (SRAI unsigned_product, 32)>;
def : Pat<(srl (mulhu Low:$a, Low:$b), positive_shift:$by), (SRLI unsigned_product, (Plus32 $by))>;

// The bias of a division by a power of two: the high half holds the sign already.
def : Pat<(srl (shared (sra GPR32:$a, 31)), positive_shift:$by), (SRLI $a, (Plus32 $by))>;

// ---- Between the widths ----

def high_shift : Immediate<32, 63>;
def Minus32From : Transform<[{ 32 - imm }], shift32>;

def : Pat<(sext GPR32:$a), (i64 $a)>;
def : Pat<(zext (i1 GPR:$a)), (seq $a)>;
def : Pat<(zext Low:$a), (i64 (SRLI (SLLI $a, 32), 32))>;
def : Pat<(shl (zext Low:$a), shift32:$by), (i64 (SRLI (SLLI $a, 32), (Minus32From $by)))>;
def : Pat<(trunc GPR64:$a), (i32 (ADDIW $a, 0))>;
def : Pat<(trunc (sra GPR64:$a, high_shift:$by)), (i32 (SRAI $a, $by))>;
def : Pat<(trunc (add GPR64:$a, GPR64:$b)), (i32 (ADDW $a, $b))>;
def : Pat<(trunc (add GPR64:$a, simm12:$imm)), (i32 (ADDIW $a, $imm))>;
def : Pat<(trunc (sub GPR64:$a, GPR64:$b)), (i32 (SUBW $a, $b))>;

// ---- Addresses ----

let isRematerializable = 1 in {
  def LLA : Instruction<(outs GPR:$rd), (ins symbol:$s, simm32:$offset), "lla $rd, $s+$offset", AluTwice> {
    let Size = 8;
  }
  def ADD_OFFSET : Instruction<(outs GPR:$rd), (ins Base:$base, imm64:$offset), "", Alu> { let isPseudo = 1; }
}
def : Pat<(i64 small_data:$s), (LLA $s, 0)>;
def : Pat<(i64 symbol:$s), (LLA $s, 0)>;
def : Pat<(add small_data:$s, symbol_offset:$offset), (LLA $s, $offset)>;
def : Pat<(add symbol:$s, symbol_offset:$offset), (LLA $s, $offset)>;
def : Pat<(i64 slot:$s), (ADD_OFFSET $s, 0)>;
def : Pat<(add slot:$s, simm32:$offset), (ADD_OFFSET $s, $offset)>;
