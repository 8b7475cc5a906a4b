// Loads and stores.

class Load<string mnemonic, RegisterClass reg, int bytes, Sched sched>
    : Instruction<(outs reg:$rd), (ins Base:$base, simm12:$offset), mnemonic # " $rd, $offset($base)", sched> {
  let mayLoad = 1;
  let AccessBytes = bytes;
}

class Store<string mnemonic, RegisterClass reg, int bytes>
    : Instruction<(outs), (ins reg:$rs, Base:$base, simm12:$offset), mnemonic # " $rs, $offset($base)", Store> {
  let mayStore = 1;
  let AccessBytes = bytes;
}

def LW  : Load<"lw", Word, 4, Load>;
def LD  : Load<"ld", GPR64, 8, Load>;
def FLW : Load<"flw", FPR, 4, FloatLoad>;
def FLD : Load<"fld", FPR, 8, FloatLoad>;
def SW  : Store<"sw", Word, 4>;
def SD  : Store<"sd", GPR64, 8>;
def FSW : Store<"fsw", FPR, 4>;
def FSD : Store<"fsd", FPR, 8>;

// A far offset is split, so that neighbouring accesses share the sum of the base and the high part.
def LowPart  : Transform<[{ low_part(imm) }], simm32>;
def HighPart : Transform<[{ imm - low_part(imm) }], simm32>;

multiclass Mode<dag value, Instruction loader, Instruction storer, dag place, dag base, dag offset> {
  def : Pat<(load place), (loader base, offset)>;
  def : Pat<(store value, place), (storer $value, base, offset)>;
}

multiclass Modes<dag value, Instruction loader, Instruction storer> {
  defm : Mode<value, loader, storer, (i64 GPR:$base), (i64 $base), (i64 0)>;
  let AddedComplexity = 2 in
    defm : Mode<value, loader, storer, (anywhere (add GPR:$base, simm12:$offset)), (i64 $base), (i64 $offset)>;
  defm : Mode<value, loader, storer, (address (add GPR:$base, simm32:$offset)),
              (ADD $base, (CONSTANT (HighPart $offset))), (LowPart $offset)>;
  defm : Mode<value, loader, storer, (add symbol:$s, symbol_offset:$offset),
              (LLA $s, (HighPart $offset)), (LowPart $offset)>;
  // Indexed globals keep their displacement in the access, and so share the base, and often the sum.
  defm : Mode<value, loader, storer, (address (add (add small_data:$s, simm12:$offset), GPR:$index)),
              (ADD (LLA $s, 0), $index), (i64 $offset)>;
  defm : Mode<value, loader, storer, (address (add (add symbol:$s, simm12:$offset), GPR:$index)),
              (ADD (LLA $s, 0), $index), (i64 $offset)>;
  defm : Mode<value, loader, storer, (add slot:$s, simm32:$offset),
              (ADD_OFFSET $s, (HighPart $offset)), (LowPart $offset)>;
}
defm : Modes<(i32 Low:$value), LW, SW>;
defm : Modes<(i64 GPR:$value), LD, SD>;
defm : Modes<(f32 FPR:$value), FLW, FSW>;

// ---- Bytes and halfwords ----

def LB  : Load<"lb", Word, 1, Load>;
def LBU : Load<"lbu", Word, 1, Load>;
def LH  : Load<"lh", Word, 2, Load>;
def LHU : Load<"lhu", Word, 2, Load>;
def SB  : Store<"sb", Word, 1>;
def SH  : Store<"sh", Word, 2>;

// There is no prefetch, but the core goes on past a load that nothing waits for.
def TOUCH : Instruction<(outs), (ins GPR64:$base, simm12:$offset), "lb zero, $offset($base)", Load> {
  let mayLoad = 1;
  let AccessBytes = 1;
}

multiclass NarrowMode<dag place, dag offset> {
  def : Pat<(load_narrow 1, place), (LBU $base, offset)>;
  def : Pat<(load_narrow -1, place), (LB $base, offset)>;
  def : Pat<(load_narrow 2, place), (LHU $base, offset)>;
  def : Pat<(load_narrow -2, place), (LH $base, offset)>;
  def : Pat<(store_narrow 1, (i32 Low:$value), place), (SB $value, $base, offset)>;
  def : Pat<(store_narrow 2, (i32 Low:$value), place), (SH $value, $base, offset)>;
  def : Pat<(prefetch place), (TOUCH $base, offset)>;
}
defm : NarrowMode<(i64 GPR:$base), (i64 0)>;
defm : NarrowMode<(anywhere (add GPR:$base, simm12:$offset)), (i64 $offset)>;
