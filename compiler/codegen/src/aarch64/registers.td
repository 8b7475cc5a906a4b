// Registers, and the classes that choose among their views.

foreach n = 0...30 in def X # n : Register<IntBank, ["x" # n, "w" # n], n>;
def SP : Register<IntBank, ["sp", "wsp"], 31>;
foreach n = 0...31 in def V # n : Register<FloatBank, ["v" # n, "s" # n, "d" # n, "q" # n], !add(64, n)>;
def XZR  : Register<IntBank, ["xzr", "wzr"], 0>;
def NZCV : Register<IntBank, ["nzcv"], 0>;

class Xs<list<int> numbers> { list<Register> All = !foreach(n, numbers, !cast<Register>("X" # n)); }
class Vs<list<int> numbers> { list<Register> All = !foreach(n, numbers, !cast<Register>("V" # n)); }

// Register 31 is the zero register in most places, and the stack pointer in the `sp` classes.
let TakesZero = 1 in {
  def GPR64 : RegisterClass<[i64], Int, 0>;
  def GPR32 : RegisterClass<[i1, i32], Int, 1>;
}
def GPR64sp : RegisterClass<[i64], Int, 0>;
def GPR32sp : RegisterClass<[i1, i32], Int, 1>;
def Base    : RegisterClass<[i64], Int, 0> { let TakesSlot = 1; }

def FPR32  : RegisterClass<[f32], Float, 1>;
def FPR64  : RegisterClass<[f32], Float, 2>;
def Lane0  : RegisterClass<[f32], Float, 0>;  // a float, named as lane 0 of its vector register
def VEC    : RegisterClass<Vectors.Types, Vector, 0>;
def VEC32  : RegisterClass<Vectors.Types, Vector, 1>;
def VEC64  : RegisterClass<Vectors.Types, Vector, 2>;
def VEC128 : RegisterClass<Vectors.Types, Vector, 3>;
