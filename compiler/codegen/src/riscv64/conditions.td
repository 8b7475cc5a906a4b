// Comparisons, selects without a branch, and branches.

def SLT   : RType<"slt">;
def SLTU  : RType<"sltu">;
def SLTI  : IType<"slti">;
def SLTIU : IType<"sltiu">;
def SEQZ  : OneInput<"seqz", GPR, GPR, Alu>;
def SNEZ  : OneInput<"snez", GPR, GPR, Alu>;

def below_simm12 : Immediate<-2049, 2046>;
def below_uimm11 : Immediate<0, 2046>;

// All ones where a truth holds, and zero elsewhere.
def Mask : Subtree<[i1], GPR>;
def : Rule<Mask, (i1 GPR:$c), (SUB ZERO, $c)>;
def : Rule<Mask, (shared (icmp SETLT, GPR:$a, 0)), (SRAI $a, 63)>;

// A comparison that is cheapest to compute the other way round.
multiclass Opposite<dag source, dag opposite> {
  def : Pat<source, (XORI opposite, 1)>;
  def : Rule<Mask, (shared source), (ADDI opposite, -1)>;
}

multiclass Orderings<Constant lt, Constant ge, Constant gt, Constant le, Instruction less, Instruction less_imm,
                     Immediate below> {
  def : Pat<(icmp lt, GPR:$a, GPR:$b), (less $a, $b)>;
  def : Pat<(icmp gt, GPR:$a, GPR:$b), (less $b, $a)>;
  def : Pat<(icmp lt, GPR:$a, simm12:$imm), (less_imm $a, $imm)>;
  def : Pat<(icmp le, GPR:$a, below:$imm), (less_imm $a, (Plus1 $imm))>;
  defm : Opposite<(icmp ge, GPR:$a, GPR:$b), (less $a, $b)>;
  defm : Opposite<(icmp le, GPR:$a, GPR:$b), (less $b, $a)>;
  defm : Opposite<(icmp ge, GPR:$a, simm12:$imm), (less_imm $a, $imm)>;
}
defm : Orderings<SETLT, SETGE, SETGT, SETLE, SLT, SLTI, below_simm12>;
defm : Orderings<SETULT, SETUGE, SETUGT, SETULE, SLTU, SLTIU, below_uimm11>;

multiclass Equality<Constant condition, Instruction test> {
  def : Pat<(icmp condition, GPR:$a, GPR:$b), (test (XOR $a, $b))>;
  def : Pat<(icmp condition, GPR:$a, simm12:$imm), (test (XORI $a, $imm))>;
  def : Pat<(icmp condition, GPR:$a, 0), (test $a)>;
}
defm : Equality<SETEQ, SEQZ>;
defm : Equality<SETNE, SNEZ>;
def : Pat<(icmp SETNE, (shared (and GPR:$a, 1)), 0), (ANDI $a, 1)>;
def : Rule<Mask, (shared (icmp SETEQ, (shared (and GPR:$a, 1)), 0)), (ADDI (ANDI $a, 1), -1)>;

// Only zero is below a truth, and only if that holds.
defvar zero_and_truth = (and (icmp SETEQ, GPR:$a, 0), (i1 GPR:$c));
def : Pat<zero_and_truth, (SLTU $a, $c)>;

def : Pat<(select Mask:$c, GPR:$a, GPR:$b), (XOR (AND (XOR $a, $b), $c), $b)>;
let AddedComplexity = 5 in {
  def : Pat<(select Mask:$c, GPR:$a, 0), (AND $a, $c)>;
  def : Pat<(select GPR:$c, 0, GPR:$b), (AND $b, (ADDI $c, -1))>;
}

// The difference of two i32s is exact in 64 bits, so its sign is the mask. `machine-cse` merges the repeats.
defvar shortfall = (AND (SUB $a, $b), (SRAI (SUB $a, $b), 63));
multiclass Extremes<Constant condition, dag if_true, dag if_false> {
  defvar test = (shared (icmp condition, GPR32:$a, GPR32:$b));
  def : Pat<(select test, GPR32:$a, GPR32:$b), if_true>;
  def : Pat<(select test, GPR32:$b, GPR32:$a), if_false>;
}
foreach less = [SETLT, SETLE] in defm : Extremes<less, (ADD $b, shortfall), (SUB $a, shortfall)>;
foreach greater = [SETGT, SETGE] in defm : Extremes<greater, (SUB $a, shortfall), (ADD $b, shortfall)>;

defvar magnitude = (SUBW (XOR $a, (SRAI $a, 63)), (SRAI $a, 63));
def : Pat<(select (shared (icmp SETLT, GPR32:$a, 0)), (sub 0, GPR32:$a), GPR32:$a), magnitude>;
foreach positive = [SETGT, SETGE] in
  def : Pat<(select (shared (icmp positive, GPR32:$a, 0)), GPR32:$a, (sub 0, GPR32:$a)), magnitude>;

// `b` or `b OP x`: mask only `x`.
multiclass ConditionalUpdate<Node node, RegisterClass reg, Instruction update> {
  def : Pat<(select Mask:$c, (node reg:$b, reg:$x), reg:$b), (update $b, (AND $x, $c))>;
  def : Pat<(select GPR:$c, reg:$b, (node reg:$b, reg:$x)), (update $b, (AND $x, (ADDI $c, -1)))>;
}
defm : ConditionalUpdate<add, GPR32, ADDW>;
defm : ConditionalUpdate<sub, GPR32, SUBW>;
defm : ConditionalUpdate<add, GPR64, ADD>;
defm : ConditionalUpdate<or, GPR, OR>;
defm : ConditionalUpdate<xor, GPR, XOR>;
def : Pat<(select GPR:$c, (add GPR32:$b, 1), GPR32:$b), (ADDW $b, $c)>;

// The assembler would lengthen a branch by itself; knowing the reach keeps sizes exact.
class BranchOn<string mnemonic, string inverse>
    : Instruction<(outs), (ins GPR:$rs1, GPR:$rs2, bb:$target), mnemonic # " $rs1, $rs2, $target", Branch> {
  let isTerminator = 1;
  let Inverse = inverse;
  let Reach = 0x1000;
}
def BEQ  : BranchOn<"beq", "BNE">;
def BNE  : BranchOn<"bne", "BEQ">;
def BLT  : BranchOn<"blt", "BGE">;
def BGE  : BranchOn<"bge", "BLT">;
def BLTU : BranchOn<"bltu", "BGEU">;
def BGEU : BranchOn<"bgeu", "BLTU">;

class BranchPat<Constant condition, dag output>
    : Pat<(brcond (shared (icmp condition, GPR:$a, GPR:$b)), bb:$t), output>;
def : BranchPat<SETEQ, (BEQ $a, $b, $t)>;
def : BranchPat<SETNE, (BNE $a, $b, $t)>;
def : BranchPat<SETLT, (BLT $a, $b, $t)>;
def : BranchPat<SETGE, (BGE $a, $b, $t)>;
def : BranchPat<SETGT, (BLT $b, $a, $t)>;
def : BranchPat<SETLE, (BGE $b, $a, $t)>;
def : BranchPat<SETULT, (BLTU $a, $b, $t)>;
def : BranchPat<SETUGE, (BGEU $a, $b, $t)>;
def : BranchPat<SETUGT, (BLTU $b, $a, $t)>;
def : BranchPat<SETULE, (BGEU $b, $a, $t)>;
def : Pat<(brcond (shared (icmp SETGT, GPR:$a, -1)), bb:$t), (BGE $a, ZERO, $t)>;
def : Pat<(brcond (shared (icmp SETLT, GPR:$a, 1)), bb:$t), (BGE ZERO, $a, $t)>;
def : Pat<(brcond (shared (icmp SETGE, GPR:$a, 1)), bb:$t), (BLT ZERO, $a, $t)>;
def : Pat<(brcond zero_and_truth, bb:$t), (BLTU $a, $c, $t)>;
def : Pat<(brcond (xor GPR:$c, 1), bb:$t), (BEQ $c, ZERO, $t)>;
def : Pat<(brcond GPR:$c, bb:$t), (BNE $c, ZERO, $t)>;

let isTerminator = 1 in {
  def J    : Instruction<(outs), (ins bb:$target), "j $target", Branch> { let Reach = 0x100000; }
  def JUMP : Instruction<(outs), (ins bb:$target), "jump $target, t1", Branch> {
    let Defs = [T1];
    let Reach = 0x7ffff000;
    let Size = 8;
  }
  def JR   : Instruction<(outs), (ins GPR:$rs), "jr $rs", Branch>;
  let isVariadic = 1 in {
    def RET  : Instruction<(outs), (ins), "ret", Branch>;
    def TAIL : Instruction<(outs), (ins symbol:$callee), "tail $callee", Branch> { let isCall = 1; let Size = 8; }
  }
}
let isCall = 1, isVariadic = 1, Size = 8 in
  def CALL : Instruction<(outs), (ins symbol:$callee), "call $callee", Branch>;
def : Pat<(brind GPR:$address), (JR $address)>;
