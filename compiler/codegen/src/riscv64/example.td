// The example of docs/adding-an-instruction.md. These instructions are not in RV64GC, so only a test uses this file.

include "riscv64.td"

def simm8 : SignedImmediate<8>;

class BranchOnImmediate<string mnemonic, string inverse>
    : Instruction<(outs), (ins GPR:$rs, simm8:$imm, bb:$target), mnemonic # " $rs, $imm, $target", Branch> {
  let isTerminator = 1;
  let Inverse = inverse;
  let Reach = 0x200;
}
def BEQI : BranchOnImmediate<"beqi", "BNEI">;
def BNEI : BranchOnImmediate<"bnei", "BEQI">;

multiclass BranchOnImmediatePat<Constant condition, Instruction branch> {
  def : Pat<(brcond (shared (icmp condition, GPR:$a, simm8:$imm)), bb:$target), (branch $a, $imm, $target)>;
}
defm : BranchOnImmediatePat<SETEQ, BEQI>;
defm : BranchOnImmediatePat<SETNE, BNEI>;
