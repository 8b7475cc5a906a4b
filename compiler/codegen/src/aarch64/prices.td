// What the optimizer is told of AArch64.

defvar vector = ["V4I32", "V4F32"];
defvar wide = ["I64", "Ptr"];

def : Price<["Add", "Sub"], vector, [ADDV4]>;
def : Price<["Mul"], vector, [MULV4]>;
def : Price<["MulHi", "UMulHi"], vector, [SMULLV, UZP2], [SMULL2V]>;
def : Price<["And", "Or", "Xor"], vector, [ANDV]>;
def : Price<["Shl", "LShr", "AShr"], vector, [SHLV]>;
def : Price<["Min", "Max", "Abs", "Clz"], vector, [SMINV4]>;
def : Price<["PopCount"], vector, [CNT, UADDLP8, UADDLP16]>;
def : Price<["FAdd", "FSub", "FMul", "IntToFloat", "FloatToInt"], vector, [FADDV]>;
def : Price<["FDiv"], vector, [FDIVV]>;
def : Price<["FNeg", "FAbs"], vector, [FNEGV]>;
def : Price<["Cmp"], vector, [CMGT]>;
def : Price<["FCmp"], vector, [FCMGT]>;
def : Price<["Select"], vector, [BIT]>;
def : Price<["Bitcast"], vector, []>;
def : Price<["Load"], vector, [LDRQ]>;
def : Price<["Store"], vector, [STRQ]>;
def : Price<["Splat"], [], [DUPW]>;
def : Price<["Iota"], [], [LITERAL]>;
def : Price<["Extract"], [], [GETW]>;
def : Price<["Insert"], [], [INSW]>;
def : Price<["Shuffle", "Packed"], [], [ZIP1]>;
def : Price<["Reduce"], [], [ADDV, FMOVWS]>;

def : Price<["Mul"], wide, [MULX]>;
def : Price<["Div"], wide, [SDIVX]>;
def : Price<["Rem"], wide, [SDIVX, MSUBX]>;
def : Price<["MulHi", "UMulHi"], wide, [SMULH]>;
def : Price<["Bitcast"], wide, []>;

def : Price<["Select"], ["F32"], [FCSEL]>;
def : Price<["Load"], ["F32"], [LDRS]>;
def : Price<["FAdd", "FSub", "FMul", "IntToFloat", "FloatToInt"], [], [FADDS]>;
def : Price<["FDiv"], [], [FDIVS]>;
def : Price<["FNeg", "FAbs"], [], [FNEGS]>;
def : Price<["FCmp"], [], [FCMP]>;
def : Price<["Bitcast"], [], [FMOVSW]>;

def : Price<["Add", "Sub", "And", "Or", "Xor", "Shl", "LShr", "AShr", "Clz", "SExt", "ZExt", "PtrAdd"], [], [ADDWrr]>;
def : Price<["Trunc"], [], []>;
def : Price<["Mul"], [], [MULW]>;
def : Price<["Div"], [], [SDIVW]>;
def : Price<["Rem"], [], [SDIVW, MSUBW]>;
def : Price<["MulHi", "UMulHi"], [], [SMULL, ASRXri]>;
def : Price<["Min", "Max", "Abs"], [], [CMPWrr, CSELW]>;
def : Price<["PopCount"], [], [DUPW, CNT, UADDLP8, UADDLP16, GETW]>;
def : Price<["Cmp"], [], [CMPWrr]>;
def : Price<["Select"], [], [CSELW]>;
def : Price<["Index"], [], [ADDXsxtw]>;
def : Price<["Load"], [], [LDRW]>;
def : Price<["Store"], [], [STRW]>;
def : Price<["Branch", "Return"], [], [Bcc]>;
def : Price<["Switch"], [], [LDRXsxtw, BR], [ADDRESS]>;

def CallPrice : Price<["Call"], [], [MOVX, BL, STPXpre, LDPXpost, RET, MOVX]>;

def : Abilities {
  let IntRegisters = !sub(!size(AArch64.IntOrder), 1);  // one is left for the constants that selection builds
  let FloatRegisters = !size(AArch64.FloatOrder);
  let Vectors = 1;
  let Select = 1;
  let BitCounting = 1;
  let IndexedAddressing = 1;
  let PostIncrement = 1;
  let WideningMultiply = 1;
  let Prefetch = 1;
  let MaxOffset = !div(offset4.Max, 4);
  let Call = CallPrice;
}
