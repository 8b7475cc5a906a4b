// Comparisons, conditional selects and branches.

def cc : Immediate<0, 13> {
  let Printer = [{ CONDITION_NAMES[imm as usize] }];
  let isCondition = 1;
}
def nzcv : Immediate<0, 15>;
def uimm5 : Immediate<0, 31>;

def EQ : Constant<0>;
def NE : Constant<1>;
def MI : Constant<4>;
def PL : Constant<5>;
def GE : Constant<10>;
def LT : Constant<11>;
def GT : Constant<12>;

def Condition  : Transform<[{ condition_of(imm) }], predicate>;
def Inverted   : Transform<[{ imm ^ 1 }], cc>;
def Satisfying : Transform<[{ flags_satisfying(imm) }], cc>;

// A truth that is left in the flags. It yields the condition code under which it holds.
def Flags : Subtree<[i1], cc>;

class Compare<string mnemonic, RegisterClass reg, OperandKind other, string mark, Sched sched = Alu>
    : Instruction<(outs), (ins reg:$n, other:$m), mnemonic # " $n, " # mark # "$m", sched> {
  let Defs = [NZCV];
}

// Compares if the condition holds, and otherwise sets the flags to a constant.
class ConditionalCompare<string mnemonic, RegisterClass reg, OperandKind other, string mark, Sched sched = Alu>
    : Instruction<(outs), (ins reg:$n, other:$m, nzcv:$otherwise, cc:$cc),
                  mnemonic # " $n, " # mark # "$m, #$otherwise, $cc", sched> {
  let Uses = [NZCV];
  let Defs = [NZCV];
}

class ConditionalSelect<string mnemonic, RegisterClass reg, Sched sched = Alu>
    : Instruction<(outs reg:$d), (ins reg:$n, reg:$m, cc:$cc), mnemonic # " $d, $n, $m, $cc", sched> {
  let Uses = [NZCV];
}

let Uses = [NZCV] in {
  def CSET  : Instruction<(outs GPR32:$d), (ins cc:$cc), "cset $d, $cc", Alu>;
  def CSETM : Instruction<(outs GPR32:$d), (ins cc:$cc), "csetm $d, $cc", Alu>;
}

// `compare` leaves `source` in the flags, for a user that reads them or for `cset`. A lone comparison is cheaper to
// repeat for each user than to keep in a register.
multiclass Comparison<dag source, dag compare> {
  def : Rule<Flags, (shared source), (seq compare, (Condition $p))>;
  def : Pat<(i1 source), (seq compare, (CSET (Condition $p)))>;
}

multiclass ChainLink<dag source, dag compare> {
  def : Rule<Flags, source, (seq compare, (Condition $p))>;
  def : Pat<source, (seq compare, (CSET (Condition $p)))>;
}

// `first && comparison` and `first || comparison`, without a branch.
multiclass Chain<dag comparison, Instruction compare> {
  defm : ChainLink<(and Flags:$first, (shared comparison)),
                   (compare $a, $b, (Satisfying (Inverted (Condition $p))), $first)>;
  defm : ChainLink<(or Flags:$first, (shared comparison)),
                   (compare $a, $b, (Satisfying (Condition $p)), (Inverted $first))>;
}

class BranchOn<dag inputs, string syntax, string inverse, int reach = 0x100000>
    : Instruction<(outs), !con(inputs, (ins bb:$target)), syntax # " $target", Branch> {
  let isTerminator = 1;
  let Inverse = inverse;
  let Reach = reach;
}

def Bcc : BranchOn<(ins cc:$cc), "b.$cc", "Bcc"> { let Uses = [NZCV]; }
def : Pat<(brcond Flags:$c, bb:$target), (Bcc $c, $target)>;

foreach w = [W, X] in {
  defvar R = w.Reg;

  def CMP # w # rr : Compare<"cmp", R, R, "">;
  def CMP # w # ri : Compare<"cmp", w.RegSp, add_imm, "#">;
  def CMN # w # rr : Compare<"cmn", R, R, "">;
  def CMN # w # ri : Compare<"cmn", w.RegSp, add_imm, "#">;
  def TST # w # rr : Compare<"tst", R, R, "">;
  def TST # w # ri : Compare<"tst", R, w.Logical, "#">;
  defm : Comparison<(icmp predicate:$p, R:$a, R:$b), (Own<"CMP" # w # "rr">.I $a, $b)>;
  defm : Comparison<(icmp predicate:$p, R:$a, add_imm:$b), (Own<"CMP" # w # "ri">.I $a, $b)>;
  defm : Comparison<(icmp predicate:$p, R:$a, neg_add_imm:$b), (Own<"CMN" # w # "ri">.I $a, (Negated $b))>;
  defm : Comparison<(icmp equality:$p, (and R:$a, R:$b), 0), (Own<"TST" # w # "rr">.I $a, $b)>;
  defm : Comparison<(icmp equality:$p, (shared (and R:$a, w.Logical:$b)), 0), (Own<"TST" # w # "ri">.I $a, $b)>;

  def CCMP # w # rr : ConditionalCompare<"ccmp", R, R, "">;
  def CCMP # w # ri : ConditionalCompare<"ccmp", R, uimm5, "#">;
  defm : Chain<(icmp predicate:$p, R:$a, R:$b), Own<"CCMP" # w # "rr">.I>;
  defm : Chain<(icmp predicate:$p, R:$a, uimm5:$b), Own<"CCMP" # w # "ri">.I>;

  def CSEL # w  : ConditionalSelect<"csel", R>;
  def CSINC # w : ConditionalSelect<"csinc", R>;
  def CSINV # w : ConditionalSelect<"csinv", R>;
  def CSNEG # w : ConditionalSelect<"csneg", R>;
  defvar csel = Own<"CSEL" # w>.I;
  defvar csinc = Own<"CSINC" # w>.I;
  defvar csinv = Own<"CSINV" # w>.I;
  defvar csneg = Own<"CSNEG" # w>.I;
  def : Pat<(select Flags:$c, R:$a, R:$b), (csel $a, $b, $c)>;
  def : Pat<(select Flags:$c, R:$a, 1), (csinc $a, XZR, $c)>;
  def : Pat<(select Flags:$c, 1, R:$b), (csinc $b, XZR, (Inverted $c))>;
  def : Pat<(select Flags:$c, R:$a, -1), (csinv $a, XZR, $c)>;
  def : Pat<(select Flags:$c, -1, R:$b), (csinv $b, XZR, (Inverted $c))>;
  def : Pat<(select Flags:$c, R:$a, (add R:$b, 1)), (csinc $a, $b, $c)>;
  def : Pat<(select Flags:$c, (add R:$a, 1), R:$b), (csinc $b, $a, (Inverted $c))>;
  def : Pat<(select Flags:$c, R:$a, (sub 0, R:$b)), (csneg $a, $b, $c)>;
  def : Pat<(select Flags:$c, (sub 0, R:$a), R:$b), (csneg $b, $a, (Inverted $c))>;
  def : Pat<(add R:$a, (zext Flags:$c)), (csinc $a, $a, (Inverted $c))>;

  defvar cmp = Own<"CMP" # w # "rr">.I;
  defvar cmpi = Own<"CMP" # w # "ri">.I;
  def : Pat<(smin R:$a, R:$b), (seq (cmp $a, $b), (csel $a, $b, LT))>;
  def : Pat<(smax R:$a, R:$b), (seq (cmp $a, $b), (csel $a, $b, GT))>;
  def : Pat<(smax R:$a, 0), (Own<"BIC" # w>.I $a, (Own<"ASR" # w # "ri">.I $a, !sub(w.Bits, 1)))>;
  def : Pat<(abs R:$a), (seq (cmpi $a, 0), (csneg $a, $a, GE))>;

  def CBZ # w  : BranchOn<(ins R:$n), "cbz $n,", "CBNZ" # w>;
  def CBNZ # w : BranchOn<(ins R:$n), "cbnz $n,", "CBZ" # w>;
  def TBZ # w  : BranchOn<(ins R:$n, w.Shift:$bit), "tbz $n, #$bit,", "TBNZ" # w, 0x8000>;
  def TBNZ # w : BranchOn<(ins R:$n, w.Shift:$bit), "tbnz $n, #$bit,", "TBZ" # w, 0x8000>;
  defvar tbz = Own<"TBZ" # w>.I;
  defvar tbnz = Own<"TBNZ" # w>.I;
  defvar bit_of_a = (shared (and R:$a, power_of_2:$bit));
  def : Pat<(brcond (shared (icmp SETEQ, R:$a, 0)), bb:$t), (Own<"CBZ" # w>.I $a, $t)>;
  def : Pat<(brcond (shared (icmp SETNE, R:$a, 0)), bb:$t), (Own<"CBNZ" # w>.I $a, $t)>;
  def : Pat<(brcond (shared (icmp SETEQ, bit_of_a, 0)), bb:$t), (tbz $a, (Log2 $bit), $t)>;
  def : Pat<(brcond (shared (icmp SETNE, bit_of_a, 0)), bb:$t), (tbnz $a, (Log2 $bit), $t)>;
  def : Pat<(brcond (shared (icmp SETLT, (w.Type R:$a), 0)), bb:$t), (tbnz $a, !sub(w.Bits, 1), $t)>;
  def : Pat<(brcond (shared (icmp SETGE, (w.Type R:$a), 0)), bb:$t), (tbz $a, !sub(w.Bits, 1), $t)>;
  def : Pat<(brcond (shared (icmp SETGT, (w.Type R:$a), -1)), bb:$t), (tbz $a, !sub(w.Bits, 1), $t)>;
}

let Defs = [NZCV] in foreach mnemonic = ["adds", "subs"] in {
  def !toupper(mnemonic) # Wrr : TwoInputs<mnemonic, GPR32, GPR32, Alu>;
  def !toupper(mnemonic) # Wri : WithImmediate<mnemonic, GPR32sp, add_imm>;
}
def : FlagForm<SUBWrr, SUBSWrr, CMPWrr>;
def : FlagForm<SUBWri, SUBSWri, CMPWri>;
def : FlagForm<ADDWrr, ADDSWrr, CMNWrr>;
def : FlagForm<ADDWri, ADDSWri, CMNWri>;

// Arithmetic may overflow, which a comparison with zero never does. So only the sign and the zero flag carry over.
def : ZeroTest<CMPWri, EQ, EQ>;
def : ZeroTest<CMPWri, NE, NE>;
def : ZeroTest<CMPWri, LT, MI>;
def : ZeroTest<CMPWri, GE, PL>;

def : Pat<(i32 (sub 0, (zext Flags:$c))), (CSETM $c)>;
def : Rule<Flags, (shared (xor Flags:$c, 1)), (Inverted $c)>;
def : Rule<Flags, (i1 GPR32:$a), (seq (CMPWri $a, 0), NE)>;

let isTerminator = 1 in {
  def B  : Instruction<(outs), (ins bb:$target), "b $target", Branch> { let Reach = 0x8000000; }
  def BR : Instruction<(outs), (ins GPR64sp:$n), "br $n", Branch>;
  let isVariadic = 1 in {
    def RET  : Instruction<(outs), (ins), "ret", Branch>;
    def TAIL : Instruction<(outs), (ins symbol:$callee), "b $callee", Branch> { let isCall = 1; }
  }
}
let isCall = 1, isVariadic = 1, Defs = [NZCV] in
  def BL : Instruction<(outs), (ins symbol:$callee), "bl $callee", Branch>;
def : Pat<(brind GPR64:$address), (BR $address)>;
