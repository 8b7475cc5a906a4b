// RV64GC, under LP64D and the medany code model, tuned for a two-wide BOOM.

include "../target.td"
include "registers.td"
include "boom.td"
include "integer.td"
include "conditions.td"
include "memory.td"
include "float.td"

def : StorageAccess<Int, MV, LD, SD>;
def : StorageAccess<Float, FMV_S, FLW, FSW>;

def LP64D : CallingConvention {
  let IntArguments = Named<"A", [0...7]>.All;
  let FloatArguments = Named<"FA", [0...7]>.All;
  let CalleeSaved = Named<"S", [0...11]>.All # Named<"FS", [0...11]>.All;
  let SaveFloat = FSD;
  let RestoreFloat = FLD;
  let FloatsOverflowToInts = 1;
  let VariadicFloatsInInts = 1;
}

def RISCV64 : Target {
  let StackPointer = SP;
  let Link = RA;
  let Scratch = T1;  // the one that `tail` overwrites
  let Zero = ZERO;
  // Compressed instructions reach a0 to a5, s0 and s1.
  let IntOrder = Named<"A", [5...0, 6, 7]>.All # Named<"T", [2...6, 0]>.All # Named<"S", [0...11]>.All;
  let FloatOrder = Named<"FA", [5...0, 6, 7]>.All # Named<"FT", [0...11]>.All # Named<"FS", [0...11]>.All;
  let Jump = J;
  let FarJump = JUMP;
  let Call = CALL;
  let TailCall = TAIL;
  let Ret = RET;
  let AddOffset = ADD_OFFSET;
  let NearFrameBytes = 1536;
  let SmallDataBytes = 4096;
  let SmallDataBias = 2048;
  let SmallDataAlignment = 64;
  // Near `gp`, so that a static link shortens `lla` to one instruction.
  let SmallDataSection = ".sdata";
  let Comment = "#";
  let Preamble = ".option nopic";
}

include "prices.td"
