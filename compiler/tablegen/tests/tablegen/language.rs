use crate::{assert_error, resolve};
use sysyc_tablegen::{dump_json, print_enums, print_records};

#[track_caller]
pub fn assert_prints(text: &str, expected: &[&str]) {
    let printed = print_records(&resolve(text).unwrap());
    for line in expected {
        assert!(printed.contains(line), "{line:?} is not in:\n{printed}");
    }
}

fn names(text: &str, class: &str) -> String {
    print_enums(&resolve(text).unwrap(), class).unwrap()
}

#[test]
fn classes_pass_arguments_and_defaults_to_their_parents() {
    let text = "class A<int x, int y = !add(x, 1)> { int X = x; int Y = y; }
                class B<int n> : A<!mul(n, 2)> { string S = NAME # n; }
                def D : B<5>;";
    assert_prints(
        text,
        &["class A<int x, int y> {", "def D { // A B\n  int X = 10;\n  int Y = 11;\n  string S = \"D5\";"],
    );
}

#[test]
fn a_field_sees_the_last_let_of_another() {
    let text = "class A { int X = 1; int Twice = !add(X, X); }
                def Plain : A;
                let X = 2 in { def Outer : A; def Inner : A { let X = 3; } }";
    let record = |name, x| format!("def {name} {{ // A\n  int X = {x};\n  int Twice = {};", 2 * x);
    assert_prints(text, &[&record("Plain", 1), &record("Outer", 2), &record("Inner", 3)]);
}

#[test]
fn multiclasses_nest_inherit_and_paste_names() {
    let text = "class I;
                multiclass Forms { def rr : I; def ri : I; }
                multiclass More : Forms { def \"\" : I; def Pre # NAME : I; defm w : Forms; }
                defm ADD : More;";
    assert_eq!(names(text, "I"), "ADDrr, ADDri, ADD, PreADD, ADDwrr, ADDwri\n");
}

#[test]
fn foreach_takes_ranges_and_lists() {
    let text = "class R; foreach i = 1...2 in foreach s = [\"a\", \"b\"] in def R # i # s : R;
                foreach i = [9...8, 0x10, 0b11] in def Q # i : R;";
    assert_eq!(names(text, "R"), "R1a, R1b, R2a, R2b, Q9, Q8, Q16, Q3\n");
}

#[test]
fn dags_lists_and_operators_resolve() {
    let text = "def op; class C<int n> { int N = n; } def K1 : C<7>; defvar d = (op K1:$a, $b);
                def D { dag X = !con(d, (op 3)); list<int> L = !foreach(i, [1, 2], !shl(i, 2)) # [C<4>.N];
                        C Ref = !cast<C>(\"K\" # 1); bits<3> B = !if(!eq(Ref.N, 7), 0b101, 0); code Code = [{ a < b }];
                        int Open; }";
    let fields = ["X = (op K1:$a, $b, 3);", "L = [4, 8, 4];", "Ref = K1;", "B = 5;", "Code = \"a < b\";", "Open = ?;"];
    assert_prints(text, &fields);
}

#[test]
fn bits_are_listed_sliced_and_set_in_ranges() {
    let text = "class I<bits<3> funct> { bits<4> Reg; bits<12> Word; bits<5> Both = { funct, 0b01 };
                    let Word{11-9} = funct; let Word{0, 8} = 0b10; let Word{7...4} = Reg; let Word{1-3} = { 1, 0, 0 }; }
                def Open : I<5>;
                def Closed : I<5> { let Reg = 9; int Top = Word{11-8}; }
                let Reg<3> = 1 in def Half : I<0> { let Word = 7; let Word{0} = 0; }";
    let open = ["Word = { 1, 0, 1, 0, ?, ?, ?, ?, 0, 0, 1, 1 };", "Reg = ?;", "Both = 21;"];
    assert_prints(text, &open);
    assert_prints(text, &[&format!("Word = {};", 0b1010_1001_0011), "Top = 10;", "Reg = { 1, ?, ?, ? };", "Word = 6;"]);
}

#[test]
fn subst_replaces_records_and_parts_of_strings() {
    let text = "def op; def A; def B;
                def D { string S = !subst(\"r\", \"xy\", \"r1r\"); dag X = !foreach(v, (op A:$a, (A B)), !subst(A, B, v)); }";
    assert_prints(text, &["S = \"xy1xy\";", "X = (op B:$a, (B B));"]);
}

#[test]
fn json_lists_records_and_instances() {
    let json = dump_json(&resolve("class C { list<int> L = [1]; } def A : C; def B { C Other = A; }").unwrap());
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["!instanceof"]["C"], serde_json::json!(["A"]));
    assert_eq!(json["A"]["L"][0], 1);
    assert_eq!(json["B"]["Other"]["def"], "A");
    assert_eq!(json["!version"], 1);
}

#[test]
fn an_unknown_class_has_no_enums() {
    assert_eq!(print_enums(&resolve("class C;").unwrap(), "D"), None);
}

#[test]
fn errors_name_their_line() {
    let cases = [
        ("def A\ndef B;", "expected `;`"),
        ("def A;\ndef A;", "already defined"),
        ("\ndef A : Missing;", "no class `Missing`"),
        ("\ndefm A : Missing;", "no multiclass"),
        ("class C<int n>;\ndef A : C;", "needs an argument `n`"),
        ("class C;\ndef A : C<1>;", "takes 0 argument"),
        ("class C<int n>;\ndef A : C<\"x\">;", "has type int"),
        ("\ndef A { bits<2> B = 4; }", "has type bits<2>"),
        ("\ndef A { bits<3> B = { 0, 1 }; }", "has type bits<3>"),
        ("\ndef A { bits<2> B = { 2, 1 }; }", "must be 0, 1"),
        ("\ndef A { bits<2> B; let B{2} = 1; }", "has no bit 2"),
        ("\ndef A { bits<2> B; let B{0} = 2; }", "does not fit"),
        ("\ndef A { bits<2> B; let B{0} = B{1}; }", "depends on itself"),
        ("\ndef A { bits<2> B; let B{99999999999-0} = 0; }", "must be below"),
        ("\ndef A { int X; let X{0} = 1; }", "no bits to set"),
        ("\ndef A { let X = 1; }", "no field `X`"),
        ("\ndef A { Thing X; }", "no type or class"),
        ("\ndef A { int X = Y; }", "`Y` is not defined"),
        ("\ndef A { int X = Y; int Y = X; }", "depends on itself"),
        ("\ndef A { int X = !div(1, 0); }", "no operator `!div`"),
        ("\ndef A { int X = 99999999999999999999; }", "64 bits"),
        ("\ninclude \"missing.td\"", "cannot read"),
        ("\n/* open", "never closed"),
    ];
    for (text, message) in cases {
        assert_error(resolve(text), 2, message);
    }
}

#[test]
fn runaway_descriptions_meet_a_limit() {
    let doubling: String = (0..60).map(|i| format!("defvar s{} = s{i} # s{i}; ", i + 1)).collect();
    let cases = [
        ("multiclass M { defm x : M; } defm A : M;".to_owned(), "nests too deeply"),
        ("class C { C Next = C<>; } def A : C;".to_owned(), "nests too deeply"),
        ("foreach i = 0...9999999999 in def;".to_owned(), "limit"),
        ("foreach i = 0...9999 in foreach j = 0...9999 in {}".to_owned(), "limit"),
        (format!("defvar s0 = \"ab\"; {doubling}"), "limit"),
        (format!("defvar v = {};", "[".repeat(100_000)), "nesting"),
        (format!("{}def A;", "let X = 1 in ".repeat(100_000)), "nesting"),
    ];
    for (text, message) in cases {
        assert_error(resolve(&text), 1, message);
    }
}
