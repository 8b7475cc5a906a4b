// NEON, on four ints or four floats.

class Vector1<string mnemonic, Sched sched, string lanes = "4s", string from = lanes>
    : Instruction<(outs VEC:$d), (ins VEC:$n), mnemonic # " $d." # lanes # ", $n." # from, sched>;
class Vector2<string mnemonic, Sched sched, string lanes = "4s", string from = lanes>
    : Instruction<(outs VEC:$d), (ins VEC:$n, VEC:$m),
                  mnemonic # " $d." # lanes # ", $n." # from # ", $m." # from, sched>;
class VectorImmediate<string mnemonic, Immediate kind>
    : Instruction<(outs VEC:$d), (ins VEC:$n, kind:$imm), mnemonic # " $d.4s, $n.4s, #$imm", VectorAlu>;
// Its result replaces its first input.
class Accumulating<dag inputs, string syntax, Sched sched>
    : Instruction<(outs VEC:$d), !con((ins VEC:$old), inputs), syntax, sched> {
  let Tied = "old";
}

multiclass VectorUnary<string mnemonic, Node node, Sched sched> {
  def "" : Vector1<mnemonic, sched>;
  def : Pat<(node VEC:$a), (Own<NAME>.I $a)>;
}

multiclass VectorBinary<string mnemonic, Node node, Sched sched, string lanes = "4s"> {
  def "" : Vector2<mnemonic, sched, lanes>;
  def : Pat<(node VEC:$a, VEC:$b), (Own<NAME>.I $a, $b)>;
}

// ---- Constants and lanes ----

def byte : Immediate<0, 255>;
def byte_shift : Immediate<0, 24, 8>;
def MOVV   : Vector1<"mov", VectorLogic, "16b">;
def MOVI   : Instruction<(outs VEC:$d), (ins byte:$imm, byte_shift:$by), "movi $d.4s, #$imm, lsl #$by", VectorLogic>;
def MVNI   : Instruction<(outs VEC:$d), (ins byte:$imm, byte_shift:$by), "mvni $d.4s, #$imm, lsl #$by", VectorLogic>;
def FMOVVi : Instruction<(outs VEC:$d), (ins float_imm:$imm), "fmov $d.4s, #$imm", VectorLogic>;
let isRematerializable = 1 in {
  def CONSTANTV : Instruction<(outs VEC:$d), (ins simm32:$bits), "", VectorLogic> { let isPseudo = 1; }
  def LITERAL : Instruction<(outs VEC128:$d), (ins literal:$s), "adrp x16, $s\n\tldr $d, [x16, :lo12:$s]",
                            FloatLoad16> {
    let Defs = [X16];
    let Size = 8;
  }
}
def : Pat<(splat simm32:$bits), (CONSTANTV $bits)>;
def : Pat<(v4i32 literal:$s), (LITERAL $s)>;
def : Pat<(v4f32 literal:$s), (LITERAL $s)>;

def DUPW    : Instruction<(outs VEC:$d), (ins GPR32:$n), "dup $d.4s, $n", VectorAlu>;
def DUPS    : Instruction<(outs VEC:$d), (ins Lane0:$n), "dup $d.4s, $n.s[0]", VectorAlu>;
def DUPlane : Instruction<(outs VEC:$d), (ins VEC:$n, lane:$i), "dup $d.4s, $n.s[$i]", VectorAlu>;
def GETW    : Instruction<(outs GPR32:$d), (ins VEC:$n, lane:$i), "mov $d, $n.s[$i]", FloatMove>;
def GETS    : Instruction<(outs FPR32:$d), (ins VEC:$n, lane:$i), "mov $d, $n.s[$i]", FloatMove>;
def INSW    : Accumulating<(ins GPR32:$n, lane:$i), "ins $d.s[$i], $n", VectorAlu>;
def INSS    : Accumulating<(ins Lane0:$n, lane:$i), "ins $d.s[$i], $n.s[0]", VectorAlu>;
def INSlane : Accumulating<(ins lane:$i, VEC:$n, lane:$j), "ins $d.s[$i], $n.s[$j]", VectorAlu>;

defvar lane_of_v = (anywhere (extract VEC:$v, lane:$j));
def : Pat<(splat GPR32:$a), (DUPW $a)>;
def : Pat<(splat FPR32:$a), (DUPS $a)>;
def : Pat<(splat lane_of_v), (DUPlane $v, $j)>;
def : Pat<(extract VEC:$v, lane:$i), (GETW $v, $i)>;
def : Pat<(extract VEC:$v, lane:$i), (GETS $v, $i)>;
def : Pat<(insert VEC:$old, GPR32:$a, lane:$i), (INSW $old, $a, $i)>;
def : Pat<(insert VEC:$old, FPR32:$a, lane:$i), (INSS $old, $a, $i)>;
def : Pat<(insert VEC:$old, lane_of_v, lane:$i), (INSlane $old, $i, $v, $j)>;
def : Pat<(v4i32 (bitcast VEC:$a)), (v4i32 $a)>;
def : Pat<(v4f32 (bitcast VEC:$a)), (v4f32 $a)>;

let mayLoad = 1 in defm LDRlow : Forms<"ldr", "", (outs VEC64:$t), (ins), Size8, FloatLoad8>;
def INSX : Accumulating<(ins GPR64:$n), "ins $d.d[1], $n", FloatMove>;
def : Pat<(halves (load GPR64:$base), GPR64:$high), (INSX (LDRlow $base, 0), $high)>;
def : Pat<(halves (load (anywhere (add GPR64:$base, offset8:$offset))), GPR64:$high),
          (INSX (LDRlow $base, $offset), $high)>;

// ---- Arithmetic ----

defm ADDV4  : VectorBinary<"add", add, VectorAlu>;
defm SUBV4  : VectorBinary<"sub", sub, VectorAlu>;
defm MULV4  : VectorBinary<"mul", mul, VectorMul>;
defm SMINV4 : VectorBinary<"smin", smin, VectorAlu>;
defm SMAXV4 : VectorBinary<"smax", smax, VectorAlu>;
defm ANDV   : VectorBinary<"and", and, VectorLogic, "16b">;
defm ORRV   : VectorBinary<"orr", or, VectorLogic, "16b">;
defm EORV   : VectorBinary<"eor", xor, VectorLogic, "16b">;
defm FADDV  : VectorBinary<"fadd", fadd, VectorFloat>;
defm FSUBV  : VectorBinary<"fsub", fsub, VectorFloat>;
defm FMULV  : VectorBinary<"fmul", fmul, VectorFloat>;
defm FDIVV  : VectorBinary<"fdiv", fdiv, VectorDiv>;
defm ABSV    : VectorUnary<"abs", abs, VectorAlu>;
defm CLZV    : VectorUnary<"clz", ctlz, VectorAlu>;
defm FNEGV   : VectorUnary<"fneg", fneg, VectorAlu>;
defm FABSV   : VectorUnary<"fabs", fabs, VectorAlu>;
defm SCVTFV  : VectorUnary<"scvtf", sitofp, VectorFloat>;
defm FCVTZSV : VectorUnary<"fcvtzs", fptosi, VectorFloat>;

def NEGV : Vector1<"neg", VectorAlu>;
def MVNV : Vector1<"mvn", VectorLogic, "16b">;
def BICV : Vector2<"bic", VectorLogic, "16b">;
def : Pat<(sub (splat 0), VEC:$a), (NEGV $a)>;
def : Pat<(xor VEC:$a, (splat -1)), (MVNV $a)>;
def : Pat<(and VEC:$a, (xor VEC:$b, (splat -1))), (BICV $a, $b)>;

let Late = "old" in {
  def MLA     : Accumulating<(ins VEC:$n, VEC:$m), "mla $d.4s, $n.4s, $m.4s", VectorMul>;
  def MLS     : Accumulating<(ins VEC:$n, VEC:$m), "mls $d.4s, $n.4s, $m.4s", VectorMul>;
  def MLAlane : Accumulating<(ins VEC:$n, VEC:$m, lane:$i), "mla $d.4s, $n.4s, $m.s[$i]", VectorMul>;
  def MLSlane : Accumulating<(ins VEC:$n, VEC:$m, lane:$i), "mls $d.4s, $n.4s, $m.s[$i]", VectorMul>;
}
def MULlane  : Instruction<(outs VEC:$d), (ins VEC:$n, VEC:$m, lane:$i), "mul $d.4s, $n.4s, $m.s[$i]", VectorMul>;
def FMULlane : Instruction<(outs VEC:$d), (ins VEC:$n, VEC:$m, lane:$i), "fmul $d.4s, $n.4s, $m.s[$i]", VectorFloat>;
def FMULby   : Instruction<(outs VEC:$d), (ins VEC:$n, Lane0:$m), "fmul $d.4s, $n.4s, $m.s[0]", VectorFloat>;

defvar every_lane_j = (anywhere (splat lane_of_v));
def : Pat<(add VEC:$sum, (mul VEC:$a, VEC:$b)), (MLA $sum, $a, $b)>;
def : Pat<(sub VEC:$sum, (mul VEC:$a, VEC:$b)), (MLS $sum, $a, $b)>;
def : Pat<(mul VEC:$a, every_lane_j), (MULlane $a, $v, $j)>;
def : Pat<(add VEC:$sum, (mul VEC:$a, every_lane_j)), (MLAlane $sum, $a, $v, $j)>;
def : Pat<(sub VEC:$sum, (mul VEC:$a, every_lane_j)), (MLSlane $sum, $a, $v, $j)>;
def : Pat<(fmul VEC:$a, every_lane_j), (FMULlane $a, $v, $j)>;
def : Pat<(fmul VEC:$a, (shared (splat FPR32:$b))), (FMULby $a, $b)>;

def SMULLV  : Vector2<"smull", VectorMul, "2d", "2s">;
def SMULL2V : Vector2<"smull2", VectorMul, "2d", "4s">;
def UMULLV  : Vector2<"umull", VectorMul, "2d", "2s">;
def UMULL2V : Vector2<"umull2", VectorMul, "2d", "4s">;
def SQDMULH : Vector2<"sqdmulh", VectorMul>;
foreach mnemonic = ["zip1", "zip2", "uzp1", "uzp2", "trn1", "trn2"] in
  def !toupper(mnemonic) : Vector2<mnemonic, VectorAlu>;
def : Pat<(mulhs VEC:$a, VEC:$b), (UZP2 (SMULLV $a, $b), (SMULL2V $a, $b))>;
def : Pat<(mulhu VEC:$a, VEC:$b), (UZP2 (UMULLV $a, $b), (UMULL2V $a, $b))>;

// ---- Shifts ----

def right_shift : Immediate<1, 31>;
def SHLV  : VectorImmediate<"shl", shift32>;
def SSHR  : VectorImmediate<"sshr", shift64>;
def USHR  : VectorImmediate<"ushr", right_shift>;
def SSHL  : Vector2<"sshl", VectorAlu>;
def USHL  : Vector2<"ushl", VectorAlu>;
def SSRA  : Accumulating<(ins VEC:$n, shift64:$by), "ssra $d.4s, $n.4s, #$by", VectorAlu>;
def USRA  : Accumulating<(ins VEC:$n, right_shift:$by), "usra $d.4s, $n.4s, #$by", VectorAlu>;

def : Pat<(shl VEC:$a, VEC:$by), (SSHL $a, $by)>;
def : Pat<(sra VEC:$a, VEC:$by), (SSHL $a, (NEGV $by))>;
def : Pat<(srl VEC:$a, VEC:$by), (USHL $a, (NEGV $by))>;
def : Pat<(shl VEC:$a, (splat shift32:$by)), (SHLV $a, $by)>;
def : Pat<(sra VEC:$a, (splat right_shift:$by)), (SSHR $a, $by)>;
def : Pat<(srl VEC:$a, (splat right_shift:$by)), (USHR $a, $by)>;
def : Pat<(add VEC:$sum, (sra VEC:$a, (splat right_shift:$by))), (SSRA $sum, $a, $by)>;
def : Pat<(add VEC:$sum, (srl VEC:$a, (splat right_shift:$by))), (USRA $sum, $a, $by)>;

// `sqdmulh` gives the high half of twice the product, and saturates only for the least int times itself.
def unsaturating : Immediate<-0x7fffffff, 0x7fffffff>;
defvar high_product = (mulhs VEC:$a, (splat unsaturating:$k));
def : Pat<high_product, (SSHR (SQDMULH $a, (CONSTANTV $k)), 1)>;
def : Pat<(sra high_product, (splat right_shift:$by)), (SSHR (SQDMULH $a, (CONSTANTV $k)), (Plus1 $by))>;
def : Pat<(add VEC:$sum, high_product), (SSRA $sum, (SQDMULH $a, (CONSTANTV $k)), 1)>;
def : Pat<(add VEC:$sum, (sra high_product, (splat right_shift:$by))),
          (SSRA $sum, (SQDMULH $a, (CONSTANTV $k)), (Plus1 $by))>;

// ---- Comparisons and selects ----

foreach mnemonic = ["cmeq", "cmgt", "cmge", "cmhi", "cmhs"] in def !toupper(mnemonic) : Vector2<mnemonic, VectorAlu>;
foreach mnemonic = ["fcmeq", "fcmgt", "fcmge"] in def !toupper(mnemonic) : Vector2<mnemonic, VectorFloat>;
def CMTST : Vector2<"cmtst", VectorAlu>;

multiclass Ordering<Node node, Constant greater, Constant less, Instruction compare> {
  def : Pat<(node greater, VEC:$a, VEC:$b), (v4i32 (compare $a, $b))>;
  def : Pat<(node less, VEC:$a, VEC:$b), (v4i32 (compare $b, $a))>;
}
defm : Ordering<icmp, SETGT, SETLT, CMGT>;
defm : Ordering<icmp, SETGE, SETLE, CMGE>;
defm : Ordering<icmp, SETUGT, SETULT, CMHI>;
defm : Ordering<icmp, SETUGE, SETULE, CMHS>;
defm : Ordering<fcmp, SETOGT, SETOLT, FCMGT>;
defm : Ordering<fcmp, SETOGE, SETOLE, FCMGE>;
def : Pat<(icmp SETEQ, VEC:$a, VEC:$b), (CMEQ $a, $b)>;
def : Pat<(icmp SETNE, VEC:$a, VEC:$b), (MVNV (CMEQ $a, $b))>;
def : Pat<(icmp SETNE, VEC:$a, (splat 0)), (CMTST $a, $a)>;
def : Pat<(icmp SETNE, (and VEC:$a, VEC:$b), (splat 0)), (CMTST $a, $b)>;
def : Pat<(fcmp SETOEQ, VEC:$a, VEC:$b), (FCMEQ $a, $b)>;
def : Pat<(fcmp SETUNE, VEC:$a, VEC:$b), (MVNV (FCMEQ $a, $b))>;

// `bsl` replaces the mask, and `bit` the value for false, which suits a mask that has other users.
def BSL : Accumulating<(ins VEC:$n, VEC:$m), "bsl $d.16b, $n.16b, $m.16b", VectorLogic>;
def BIT : Accumulating<(ins VEC:$n, VEC:$m), "bit $d.16b, $n.16b, $m.16b", VectorLogic>;
def : Pat<(select VEC:$mask, VEC:$a, VEC:$b), (BIT $b, $a, $mask)>;
def : Pat<(select (icmp SETNE, VEC:$x, VEC:$y), VEC:$a, VEC:$b), (BSL (CMEQ $x, $y), $b, $a)>;
def : Pat<(select VEC:$mask, VEC:$a, (splat 0)), (ANDV $a, $mask)>;
def : Pat<(select VEC:$mask, (splat 0), VEC:$b), (BICV $b, $mask)>;

// ---- Sixteen bytes or eight halfwords ----

multiclass Packed<string mnemonic, Node node, Sched sched = VectorAlu> {
  def B : Vector2<mnemonic, sched, "16b">;
  def H : Vector2<mnemonic, sched, "8h">;
  def : Pat<(node 8, VEC:$a, VEC:$b), (Own<NAME # "B">.I $a, $b)>;
  def : Pat<(node 16, VEC:$a, VEC:$b), (Own<NAME # "H">.I $a, $b)>;
}
defm ADDV_  : Packed<"add", packed_add>;
defm SUBV_  : Packed<"sub", packed_sub>;
defm MULV_  : Packed<"mul", packed_mul, VectorMul>;
defm SMINV_ : Packed<"smin", packed_min>;
defm SMAXV_ : Packed<"smax", packed_max>;
defm CMEQ_  : Packed<"cmeq", packed_eq>;
defm CMGT_  : Packed<"cmgt", packed_gt>;
defm SSHL_  : Packed<"sshl", packed_shift>;
defm UZP1_  : Packed<"uzp1", packed_narrow>;

// ---- Shuffles and reductions ----

def rotation : Immediate<4, 12, 4>;
def EXT   : Instruction<(outs VEC:$d), (ins VEC:$n, VEC:$m, rotation:$by),
                        "ext $d.16b, $n.16b, $m.16b, #$by", VectorAlu>;
def REV64 : Vector1<"rev64", VectorAlu>;
def ZIP1D : Vector2<"zip1", VectorAlu, "2d">;
def ZIP2D : Vector2<"zip2", VectorAlu, "2d">;

class Alternating<int lanes, Instruction i> : Pat<(shuffle lanes, VEC:$a, VEC:$b, VEC:$a, VEC:$b), (i $a, $b)>;
class Halves<int lanes, Instruction i> : Pat<(shuffle lanes, VEC:$a, VEC:$a, VEC:$b, VEC:$b), (i $a, $b)>;
class Within<int lanes, dag output> : Pat<(shuffle lanes, VEC:$a, VEC:$a, VEC:$a, VEC:$a), output>;
def : Alternating<0x0011, ZIP1>;
def : Alternating<0x2233, ZIP2>;
def : Alternating<0x0022, TRN1>;
def : Alternating<0x1133, TRN2>;
def : Halves<0x0202, UZP1>;
def : Halves<0x1313, UZP2>;
def : Halves<0x0101, ZIP1D>;
def : Halves<0x2323, ZIP2D>;
def : Within<0x1032, (REV64 $a)>;
def : Within<0x3210, (EXT (REV64 $a), (REV64 $a), 8)>;
foreach i = 0...3 in def : Within<!mul(i, 0x1111), (DUPlane $a, i)>;
def : Pat<(shuffle 0x1230, VEC:$a, VEC:$a, VEC:$a, VEC:$b), (EXT $a, $b, 4)>;
def : Pat<(shuffle 0x2301, VEC:$a, VEC:$a, VEC:$b, VEC:$b), (EXT $a, $b, 8)>;
def : Pat<(shuffle 0x3012, VEC:$a, VEC:$b, VEC:$b, VEC:$b), (EXT $a, $b, 12)>;

foreach i = 0...3 in def Digit # i : Transform<"(imm >> " # !mul(4, !sub(3, i)) # ") & 3">;
def : Pat<(shuffle uimm16:$lanes, VEC:$a, VEC:$b, VEC:$c, VEC:$d),
          (INSlane (INSlane (INSlane (DUPlane $a, (Digit0 $lanes)), 1, $b, (Digit1 $lanes)),
                            2, $c, (Digit2 $lanes)), 3, $d, (Digit3 $lanes))>;

multiclass Reduction<string mnemonic, Node node> {
  def "" : Instruction<(outs FPR32:$d), (ins VEC:$n), mnemonic # " $d, $n.4s", VectorFloat>;
  def : Pat<(node VEC:$a), (FMOVWS (Own<NAME>.I $a))>;
}
defm ADDV  : Reduction<"addv", reduce_add>;
defm SMINV : Reduction<"sminv", reduce_min>;
defm SMAXV : Reduction<"smaxv", reduce_max>;

def CNT      : Vector1<"cnt", VectorAlu, "16b">;
def UADDLP8  : Vector1<"uaddlp", VectorAlu, "8h", "16b">;
def UADDLP16 : Vector1<"uaddlp", VectorAlu, "4s", "8h">;
def : Pat<(ctpop VEC:$a), (UADDLP16 (UADDLP8 (CNT $a)))>;
def : Pat<(ctpop GPR32:$a), (GETW (UADDLP16 (UADDLP8 (CNT (DUPW $a)))), 0)>;
