// Scalar floats. Nothing is fused: each operation rounds.

def FMV_S    : OneInput<"fmv.s", FPR, FPR, FloatArith>;
def FMV_W_X  : OneInput<"fmv.w.x", FPR, GPR32, FloatArith>;
def FMV_X_W  : OneInput<"fmv.x.w", GPR32, FPR, FloatArith>;
def FNEG_S   : OneInput<"fneg.s", FPR, FPR, FloatArith>;
def FABS_S   : OneInput<"fabs.s", FPR, FPR, FloatArith>;
def FCVT_S_W : OneInput<"fcvt.s.w", FPR, GPR32, FloatArith>;
def FCVT_W_S : Instruction<(outs GPR32:$rd), (ins FPR:$rs), "fcvt.w.s $rd, $rs, rtz", FloatArith>;
def FADD_S   : RType<"fadd.s", FloatArith, FPR>;
def FSUB_S   : RType<"fsub.s", FloatArith, FPR>;
def FMUL_S   : RType<"fmul.s", FloatArith, FPR>;
def FDIV_S   : RType<"fdiv.s", FloatDiv, FPR>;
def FEQ_S    : RType<"feq.s", FloatArith, GPR, FPR>;
def FLT_S    : RType<"flt.s", FloatArith, GPR, FPR>;
def FLE_S    : RType<"fle.s", FloatArith, GPR, FPR>;

let isPseudo = 1, isRematerializable = 1 in
  def FLOAT_CONSTANT : Instruction<(outs FPR:$rd), (ins simm32:$bits), "", FloatArith>;

// A double has no storage of its own, so this widens the float in place and then puts it back.
def PROMOTE : Instruction<(outs GPR64:$rd), (ins FPR:$rs),
                          "fmv.x.w t1, $rs\n\tfcvt.d.s $rs, $rs\n\tfmv.x.d $rd, $rs\n\tfmv.w.x $rs, t1", FloatArith> {
  let Defs = [T1];
  let Size = 16;
}

def : Pat<(f32 simm32:$bits), (FLOAT_CONSTANT $bits)>;
def : Pat<(bitcast GPR32:$a), (FMV_W_X $a)>;
def : Pat<(bitcast FPR:$a), (FMV_X_W $a)>;
def : Pat<(fneg FPR:$a), (FNEG_S $a)>;
def : Pat<(fabs FPR:$a), (FABS_S $a)>;
def : Pat<(sitofp Low:$a), (FCVT_S_W $a)>;
def : Pat<(fptosi FPR:$a), (FCVT_W_S $a)>;
def : Pat<(promote FPR:$a), (PROMOTE $a)>;
def : Pat<(fadd FPR:$a, FPR:$b), (FADD_S $a, $b)>;
def : Pat<(fsub FPR:$a, FPR:$b), (FSUB_S $a, $b)>;
def : Pat<(fmul FPR:$a, FPR:$b), (FMUL_S $a, $b)>;
def : Pat<(fdiv FPR:$a, FPR:$b), (FDIV_S $a, $b)>;

def : Pat<(fcmp SETOEQ, FPR:$a, FPR:$b), (FEQ_S $a, $b)>;
def : Pat<(fcmp SETUNE, FPR:$a, FPR:$b), (XORI (FEQ_S $a, $b), 1)>;
def : Pat<(fcmp SETOLT, FPR:$a, FPR:$b), (FLT_S $a, $b)>;
def : Pat<(fcmp SETOLE, FPR:$a, FPR:$b), (FLE_S $a, $b)>;
def : Pat<(fcmp SETOGT, FPR:$a, FPR:$b), (FLT_S $b, $a)>;
def : Pat<(fcmp SETOGE, FPR:$a, FPR:$b), (FLE_S $b, $a)>;
def : Pat<(brcond (fcmp SETUNE, FPR:$a, FPR:$b), bb:$t), (BEQ (FEQ_S $a, $b), ZERO, $t)>;
