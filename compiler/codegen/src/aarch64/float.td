// Scalar floats. Nothing is fused: each operation rounds.

def float_imm : SignedImmediate<32> {
  let Predicate = [{ is_float_immediate(imm) }];
  let Printer = [{ format!("{:?}", f64::from(f32::from_bits(imm as u32))) }];
}

def FMOVS  : OneInput<"fmov", FPR32, FPR32, FloatMove>;
def FMOVSW : OneInput<"fmov", FPR32, GPR32, FloatMove>;
def FMOVWS : OneInput<"fmov", GPR32, FPR32, FloatMove>;
def FMOVSi : Instruction<(outs FPR32:$d), (ins float_imm:$imm), "fmov $d, #$imm", FloatMove>;
def FZERO  : Instruction<(outs FPR64:$d), (ins), "movi $d, #0", FloatMove>;
let isPseudo = 1, isRematerializable = 1 in
  def CONSTANTS : Instruction<(outs FPR32:$d), (ins simm32:$bits), "", FloatMove>;
def : Pat<(f32 simm32:$bits), (CONSTANTS $bits)>;
def : Pat<(bitcast GPR32:$a), (FMOVSW $a)>;
def : Pat<(bitcast FPR32:$a), (FMOVWS $a)>;

multiclass FloatBinary<string mnemonic, Node node, Sched sched = FloatArith> {
  def "" : TwoInputs<mnemonic, FPR32, FPR32, sched>;
  def : Pat<(node FPR32:$a, FPR32:$b), (Own<NAME>.I $a, $b)>;
}
defm FADDS : FloatBinary<"fadd", fadd>;
defm FSUBS : FloatBinary<"fsub", fsub>;
defm FMULS : FloatBinary<"fmul", fmul>;
defm FDIVS : FloatBinary<"fdiv", fdiv, FloatDiv>;

def FNMULS : TwoInputs<"fnmul", FPR32, FPR32, FloatArith>;
def FNEGS  : OneInput<"fneg", FPR32, FPR32, FloatMove>;
def FABSS  : OneInput<"fabs", FPR32, FPR32, FloatMove>;
def SCVTF  : OneInput<"scvtf", FPR32, GPR32, FloatArith>;
def FCVTZS : OneInput<"fcvtzs", GPR32, FPR32, FloatArith>;
def : Pat<(fneg (fmul FPR32:$a, FPR32:$b)), (FNMULS $a, $b)>;
def : Pat<(fneg FPR32:$a), (FNEGS $a)>;
def : Pat<(fabs FPR32:$a), (FABSS $a)>;
def : Pat<(sitofp GPR32:$a), (SCVTF $a)>;
def : Pat<(fptosi FPR32:$a), (FCVTZS $a)>;

// A double passes through vector storage, which is spilled whole.
def FCVTDS : OneInput<"fcvt", VEC64, FPR32, FloatArith>;
def FMOVXD : OneInput<"fmov", GPR64, VEC64, FloatMove>;
def : Pat<(promote FPR32:$a), (FMOVXD (FCVTDS $a))>;
def : Pat<(bitcast (promote FPR32:$a)), (FCVTDS $a)>;

def FCMP  : Compare<"fcmp", FPR32, FPR32, "", FloatMove>;
def FCMP0 : Instruction<(outs), (ins FPR32:$n), "fcmp $n, #0.0", FloatMove> { let Defs = [NZCV]; }
def FCCMP : ConditionalCompare<"fccmp", FPR32, FPR32, "", FloatMove>;
def FCSEL : ConditionalSelect<"fcsel", FPR32, FloatMove>;
defm : Comparison<(fcmp predicate:$p, FPR32:$a, FPR32:$b), (FCMP $a, $b)>;
defm : Comparison<(fcmp predicate:$p, FPR32:$a, 0), (FCMP0 $a)>;
defm : Chain<(fcmp predicate:$p, FPR32:$a, FPR32:$b), FCCMP>;
def : Pat<(select Flags:$c, FPR32:$a, FPR32:$b), (FCSEL $a, $b, $c)>;
