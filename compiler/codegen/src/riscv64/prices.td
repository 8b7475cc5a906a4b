// What the optimizer is told of RV64GC.

defvar scalar = ["Void", "I1", "I32", "I64", "Ptr", "F32"];

def : Price<["Div", "Rem"], ["I64"], [DIV]>;
def : Price<["MulHi", "UMulHi"], ["I64"], [MULH]>;
def : Price<["Bitcast"], ["I64", "Ptr"], []>;
def : Price<["ZExt"], ["I64"], [SLLI, SRLI]>;

def : Price<["Select"], ["F32"], [BEQ, FMV_S]>;
def : Price<["Load"], ["F32"], [FLW]>;
def : Price<["FAdd", "FSub", "FMul", "FCmp", "IntToFloat", "FloatToInt", "Bitcast"], scalar, [FADD_S]>;
def : Price<["FNeg", "FAbs"], scalar, [FNEG_S]>;
def : Price<["FDiv"], scalar, [FDIV_S]>;

def : Price<["Add", "Sub", "And", "Or", "Xor", "Shl", "LShr", "AShr", "Cmp", "Trunc", "PtrAdd"], scalar, [ADD]>;
def : Price<["SExt", "ZExt"], scalar, []>;
def : Price<["Mul"], scalar, [MULW]>;
def : Price<["Div", "Rem"], scalar, [DIVW]>;
def : Price<["MulHi"], scalar, [MUL, SRAI]>;
def : Price<["UMulHi"], scalar, [SLLI, MULHU, SRAI], [SLLI]>;
def : Price<["Min", "Max"], scalar, [SUB, SRAI, AND, ADD]>;
def : Price<["Abs"], scalar, [SRAI, XOR, SUBW]>;
def : Price<["Select"], scalar, [XOR, AND, XOR], [SUB]>;
def : Price<["Index"], scalar, [SLLI, ADD]>;
def : Price<["Load"], scalar, [LW]>;
def : Price<["Store"], scalar, [SW]>;
def : Price<["Branch", "Return"], scalar, [BEQ]>;
def : Price<["Switch"], scalar, [SLLI, ADD, LD, JR], [LLA]>;

def CallPrice : Price<["Call"], [], [MV, CALL, ADDI, SD, LD, RET, MV], [ADDI]>;

def : Abilities {
  let IntRegisters = !size(RISCV64.IntOrder);
  let FloatRegisters = !size(RISCV64.FloatOrder);
  let Vectors = 0;
  let Select = 0;
  let BitCounting = 0;
  let IndexedAddressing = 0;
  let PostIncrement = 0;
  let WideningMultiply = 0;
  let MaxOffset = simm12.Max;
  let Call = CallPrice;
}
