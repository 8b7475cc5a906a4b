// Registers, by their ABI names, in the order of their numbers.

class IntRegister<int number> : Register<IntBank, [!tolower(NAME)], number>;
class FloatRegister<int number> : Register<FloatBank, [!tolower(NAME)], !add(32, number)>;

def ZERO : IntRegister<0>;
def RA : IntRegister<1>;
def SP : IntRegister<2>;
def GP : IntRegister<3>;
def TP : IntRegister<4>;
foreach n = 0...2 in def T # n : IntRegister<!add(n, 5)>;
foreach n = 0...1 in def S # n : IntRegister<!add(n, 8)>;
foreach n = 0...7 in def A # n : IntRegister<!add(n, 10)>;
foreach n = 2...11 in def S # n : IntRegister<!add(n, 16)>;
foreach n = 3...6 in def T # n : IntRegister<!add(n, 25)>;

foreach n = 0...7 in def FT # n : FloatRegister<n>;
foreach n = 0...1 in def FS # n : FloatRegister<!add(n, 8)>;
foreach n = 0...7 in def FA # n : FloatRegister<!add(n, 10)>;
foreach n = 2...11 in def FS # n : FloatRegister<!add(n, 16)>;
foreach n = 8...11 in def FT # n : FloatRegister<!add(n, 20)>;

class Named<string prefix, list<int> numbers> {
  list<Register> All = !foreach(n, numbers, !cast<Register>(prefix # n));
}

// An i32 is always held sign-extended, so most instructions serve every width.
let TakesZero = 1 in {
  def GPR   : RegisterClass<[i1, i32, i64], Int>;
  def GPR32 : RegisterClass<[i32], Int>;
  def Word  : RegisterClass<[i1, i32], Int>;
  def GPR64 : RegisterClass<[i64], Int>;
}
def Base : RegisterClass<[i64], Int> { let TakesSlot = 1; }
def FPR  : RegisterClass<[f32], Float>;
