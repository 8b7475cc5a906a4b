// ARMv8.0-A with NEON, under AAPCS64, tuned for the Cortex-A53.

include "../target.td"
include "registers.td"
include "cortex-a53.td"
include "integer.td"
include "conditions.td"
include "memory.td"
include "float.td"
include "vector.td"

def : StorageAccess<Int, MOVX, LDRX, STRX>;
def : StorageAccess<Float, FMOVS, LDRS, STRS>;
def : StorageAccess<Vector, MOVV, LDRQ, STRQ>;

def AAPCS64 : CallingConvention {
  let IntArguments = Xs<[0...7]>.All;
  let FloatArguments = Vs<[0...7]>.All;
  let CalleeSaved = Xs<[19...29]>.All # Vs<[8...15]>.All;
  let SaveFloat = STRD;
  let RestoreFloat = LDRD;
  let FloatsOverflowToInts = 0;
  let VariadicFloatsInInts = 0;
}

def AArch64 : Target {
  let StackPointer = SP;
  let Link = X30;
  let Scratch = X16;
  let Zero = XZR;
  let Flags = NZCV;
  let IntOrder = Xs<[8...15, 17, 18, 7...0, 19...29]>.All;
  let FloatOrder = Vs<[16...31, 7...0, 8...15]>.All;
  let Jump = B;
  let FarJump = B;
  let Call = BL;
  let TailCall = TAIL;
  let Ret = RET;
  let AddOffset = ADD_OFFSET;
  let NearFrameBytes = 12288;
  // One page, so that `adrp` alone gives its base.
  let SmallDataBytes = 4096;
  let SmallDataBias = 0;
  let SmallDataAlignment = 4096;
  let SmallDataSection = ".data";
  let Comment = "//";
  let Preamble = ".arch armv8-a";
}

include "prices.td"
